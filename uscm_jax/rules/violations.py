"""The one list of what is wrong with a look. A caller chooses which violations to forgive.

The search's constraints make only looks that have none. Axes: R looks, S places in a look.
"""

import enum

import numpy as np
from jaxtyping import Bool, Int

from data_pipeline.catalog import roles
from data_pipeline.catalog.categories import category_code
from data_pipeline.outfits.sets import EMPTY, sizes
from mcts.quotas import ANY
from uscm_jax.rules.rulebook import Rulebook


class Violation(enum.IntFlag):
    INELIGIBLE = enum.auto()  # a piece is hidden, sold out, banned, excluded or filtered out
    MISMATCHED = enum.auto()  # its gender, age or a matched column is not the look's
    APART = enum.auto()  # it may not meet an earlier piece
    OVER_BUDGET = enum.auto()
    INCOMPLETE = enum.auto()  # the look is too small, or lacks a required category
    UNWEARABLE = enum.auto()  # nobody could wear it
    UNUSUAL = enum.auto()  # somebody could, but the roles do not let the search make it

    OF_PIECES = INELIGIBLE | MISMATCHED | APART
    OF_ROLES = UNWEARABLE | UNUSUAL


def violations(
    book: Rulebook, looks: Int[np.ndarray, "R S"], given: Int[np.ndarray, "R"], forgiven: int = 0
) -> Int[np.ndarray, "R S"]:
    """Each piece's flags. Those of a whole look stand on its last piece.

    The first `given` pieces of a look are the user's choice, so they break no rule of their own.
    """
    quotas, rules = book.quotas, book.rules
    present = looks != EMPTY
    is_given = np.arange(looks.shape[1]) < given[:, None]
    is_added = present & ~is_given & ~book.catalog.is_external[looks]
    barred = np.zeros_like(looks)
    barred[:, 1:] = np.bitwise_or.accumulate(book.bars[looks], axis=1)[:, :-1]
    found = is_added * (
        Violation.INELIGIBLE * ~quotas.available[looks]
        + Violation.MISMATCHED * _mismatched(book, looks, is_given)
        + Violation.APART * (quotas.marks[looks] & barred != 0)
    )

    held = np.where(present, book.catalog.categories[looks], EMPTY)
    lacks = [(held != category_code(name, "require")).all(1) for name in rules.require]
    whole = Violation.INCOMPLETE * np.any([sizes(looks) < rules.min_items, *lacks], axis=0)
    if book.budget is not None:
        whole += Violation.OVER_BUDGET * (quotas.cost[looks].sum(1, where=present) > book.budget)
    if Violation.OF_ROLES & ~forgiven:
        whole += _of_roles(book, looks, given, is_added)
    found[np.arange(len(looks)), sizes(looks) - 1] += whole
    return found & ~forgiven


def _mismatched(
    book: Rulebook, looks: Int[np.ndarray, "R S"], is_given: Bool[np.ndarray, "R S"]
) -> Bool[np.ndarray, "R S"]:
    """A look's tag is the commonest among its given pieces.

    All pieces settle it if none is given, and they settle the audience of a unisex seed too.
    """
    tags = book.quotas.tags[looks]
    is_matched = np.arange(tags.shape[2])[::-1] < len(book.rules.match)
    has_say = (looks != EMPTY)[..., None] & ~(is_matched & is_given[:, :1, None])
    votes = np.where(is_given[..., None], looks.shape[1], has_say) * (tags != ANY)
    support = ((tags[:, :, None] == tags[:, None]) * votes[:, None]).sum(2)
    wanted = np.take_along_axis(tags, support.argmax(1, keepdims=True), axis=1)
    return ((tags != wanted) & (tags != ANY) & votes.any(1, keepdims=True)).any(2)


def _of_roles(
    book: Rulebook,
    looks: Int[np.ndarray, "R S"],
    given: Int[np.ndarray, "R"],
    is_added: Bool[np.ndarray, "R S"],
) -> Int[np.ndarray, "R"]:
    labels = (x[looks] for x in (book.quotas.kind, book.quotas.identity) if x is not None)
    is_same = np.any([x[:, :, None] == x[:, None] for x in labels], axis=0)
    is_twin = np.tril(is_same, -1).any(2) & is_added
    garments = book.catalog.garments
    found = np.zeros(len(looks), int)
    for at, (rows, size) in enumerate(zip(looks.tolist(), given.tolist(), strict=True)):
        look = tuple(garments[row] for row in rows if row != EMPTY)
        if roles.fault(look) and not roles.fault(look[:size]):
            found[at] = Violation.UNWEARABLE
        if not roles.is_usual(look, size, book.wants_shoes):
            found[at] |= Violation.UNUSUAL
    return found | Violation.UNUSUAL * is_twin.any(1)
