"""Why an item does not suit its outfit, in words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Shaped

from uscm_jax.models.pairs import members
from uscm_jax.taste.attributes import CLASHES, VALUES
from uscm_jax.taste.likeness import unmatched

LEAST_CHANCE = 0.4  # that both items really have the values that clash
LEAST_SHARE = 1 / 3  # of the suspect's blame


class Reason(NamedTuple):
    attribute: str
    partner: int  # a place in the outfit
    sentence: str


class Evidence(NamedTuple):
    chances: Float[np.ndarray, "N K"]  # of each attribute's values
    taste: Shaped[Any, "N P"]


def reason_for(suspect: int, blame: float, pieces: Evidence, names: Sequence[str]) -> Reason | None:
    """The suspect's costliest clash, if it is likely to be real and accounts for its blame."""
    chances = pieces.chances
    vectors = members(pieces.taste, np.arange(len(names)))
    costs = np.array([chances @ (clash.costs @ chances[suspect]) for clash in CLASHES])
    costs *= unmatched(vectors @ vectors[suspect])[None]
    costs[:, suspect] = 0
    kind = int(costs.sum(1).argmax())
    clash, partner = CLASHES[kind], int(costs[kind].argmax())
    if (
        costs[kind, partner] < LEAST_CHANCE * clash.costs.max()
        or costs[kind].sum() < LEAST_SHARE * blame
    ):
        return None
    own, theirs = divmod(
        int((np.outer(chances[suspect], chances[partner]) * clash.costs).argmax()), len(VALUES)
    )
    words = clash.says.format(
        one=names[suspect], other=names[partner], own=VALUES[own][1], theirs=VALUES[theirs][1]
    )
    return Reason(clash.attribute, partner, f"{words}.")
