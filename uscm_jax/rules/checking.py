"""The rules, applied to outfits that exist already: what may stay, join or take a piece's place."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Int

import mcts
from data_pipeline.catalog.categories import CATEGORIES, category_code
from data_pipeline.compute.blocks import in_blocks
from data_pipeline.outfits.sets import EMPTY, padded
from mcts.quotas import QuotaState
from uscm_jax.rules import roles
from uscm_jax.rules.roles import PLACE
from uscm_jax.rules.rulebook import Plan, Rulebook

ANYWHERE = -1
_BITS = 1 << np.arange(len(PLACE), dtype=np.int32)
_OF_CATEGORY = np.array([_BITS[name == roles.CATEGORY_OF].sum() for name in CATEGORIES], np.int32)
_UPPERS = sum(1 << PLACE[name] for name in roles.UPPERS)


def additions(
    book: Rulebook, sets: Int[np.ndarray, "R S"], categories: Int[np.ndarray, "R"]
) -> mcts.Mask:
    """Items of each set's category or, where that is EMPTY, any that can be worn with it."""
    places = np.where(categories == EMPTY, ANYWHERE, _OF_CATEGORY[categories])
    return _mask(book, sets, places, np.full(len(sets), EMPTY, np.int32))


def replacements(
    book: Rulebook, rest: Int[np.ndarray, "R S"], leaving: Int[np.ndarray, "R"]
) -> mcts.Mask:
    """What may take the place of the item that has left each set. A lone upper may be any other."""
    own = _BITS[book.places[leaving]]
    held = np.where(rest != EMPTY, book.places[rest], PLACE["not worn"])
    is_layered = np.isin(held, [PLACE[x] for x in (*roles.UPPERS, "cardigan", "tie")]).any(1)
    places = np.where((own & _UPPERS > 0) & ~is_layered, _UPPERS, own) & ~_BITS[PLACE["not worn"]]
    return _mask(book, rest, places, leaving)


def admits(
    book: Rulebook, items: Sequence[int], choices: Int[np.ndarray, "K"]
) -> Bool[np.ndarray, "K"]:
    """Which of the user's own choices the shop's rules let join the items."""
    quotas, plan = book.quotas, book.plan_of(items)
    allowed = quotas.fits(plan.tags, plan.barred ^ 1 << plan.kind, choices)
    if quotas.cost is None:
        return allowed
    return allowed & (quotas.cost[choices] + quotas.cost[list(items)].sum() <= book.budget)


def breaches(book: Rulebook, sets: Int[np.ndarray, "R S"]) -> Bool[np.ndarray, "R S"]:
    """The members that the shop's rules bar. Of two that may not meet, it is the later."""
    quotas, found = book.quotas, np.zeros(sets.shape, bool)
    for at, items in enumerate(sets):
        found[at] = ~quotas.fits(book.plan_of(items.tolist()).tags, None, items)
    if quotas.bars is not None:
        barred = np.bitwise_or.accumulate(quotas.bars[sets], axis=1)
        found[:, 1:] |= quotas.marks[sets[:, 1:]] & barred[:, :-1] != 0
    return found & (sets != EMPTY) & ~book.catalog.is_external[sets]


def can_be_sold(book: Rulebook, look: list[int], seed: int, most: int) -> bool:
    """Whether a look, whose first `seed` pieces are given, meets all rules but wearability."""
    held, rules = book.catalog.categories[look], book.rules
    return bool(
        (book.budget is None or book.quotas.cost[look].sum() <= book.budget)
        and rules.min_items <= len(look) <= most
        and all(category_code(name, "require") in held for name in rules.require)
        and book.quotas.fits(book.plan_of(look[:seed]).tags, None, np.array(look[seed:])).all()
        and not breaches(book, padded([look]))[0, seed:].any()
    )


def survivors(
    book: Rulebook,
    looks: Int[np.ndarray, "R S"],
    seeds: Int[np.ndarray, "R"],
    plans: Sequence[Plan],
    most: int,
) -> tuple[Int[np.ndarray, "R S"], Bool[np.ndarray, "R"]]:
    """What is left of each look when its seed gains its pieces again, and whether it is finished.

    `seeds` holds the seeds' sizes. No look keeps over `most` pieces.
    """
    rows = book.for_seeds(plans), looks, seeds
    return in_blocks(lambda block: _replayed(book.on_device, most, *block), rows, 512)


def _mask(
    book: Rulebook,
    sets: Int[np.ndarray, "R S"],
    places: Int[np.ndarray, "R"],
    leaving: Int[np.ndarray, "R"],
) -> mcts.Mask:
    rules = book.for_seeds(list(map(book.plan_of, np.column_stack([sets, leaving]).tolist())))
    rows = rules, sets, places, leaving
    states = in_blocks(lambda block: _state(book.on_device, *block), rows, 64)
    return mcts.Mask(Partial(mcts.Quotas.allows, book.on_device), states)


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, None, 0, 0, 0))
def _replayed(
    quotas: mcts.Quotas,
    most: Int[Array, ""],
    rules: mcts.QuotaRules,
    look: Int[Array, "S"],
    seed: Int[Array, ""],
) -> tuple[Int[Array, "S"], Bool[Array, ""]]:
    def add(at: Int[Array, ""], kept: Int[Array, "S"]) -> Int[Array, "S"]:
        size = (kept != EMPTY).sum()
        allowed = quotas.allows(quotas.state(kept, most - size, rules), look[at, None])[0]
        return kept.at[jnp.where(allowed & (at >= seed), size, len(look))].set(
            look[at], mode="drop"
        )

    kept = jax.lax.fori_loop(
        1, len(look), add, jnp.where(jnp.arange(len(look)) < seed, look, EMPTY)
    )
    return kept, quotas.satisfied(kept, rules)


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, 0, 0, 0, 0))
def _state(
    quotas: mcts.Quotas,
    rules: mcts.QuotaRules,
    items: Int[Array, "S"],
    places: Int[Array, ""],
    leaving: Int[Array, ""],
) -> QuotaState:
    """Places that are asked for are open whatever the outfit holds: the user wants options.

    A replacement keeps the kinds apart too, and may always cost what the item that left did.
    """
    anything = rules._replace(templates=jnp.zeros_like(rules.templates), least=None)
    state, asked, swaps = (
        quotas.state(items, jnp.int32(1), anything),
        places != ANYWHERE,
        leaving != EMPTY,
    )
    state = state._replace(
        groups=jnp.where(asked, places, state.groups),
        kinds=jnp.where(asked & ~swaps, EMPTY, state.kinds),
    )
    if state.ceilings is None:
        return state
    freed = jnp.where(swaps & jnp.isfinite(quotas.cost[leaving]), quotas.cost[leaving], -1)
    ceiling = jnp.maximum(quotas.spare(items, rules), freed)
    return state._replace(
        ceilings=state.ceilings._replace(cost=jnp.full_like(state.ceilings.cost, ceiling))
    )
