"""Negative outfits, for training and for drawn questions. Sets are [B, S], padded with EMPTY."""

import numpy as np
from jaxtyping import Int

from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.outfits.sets import EMPTY, sizes

REDRAWS = 8  # a tiny group may have nothing else to offer


class ReplacementPool:
    """Draws replacements: for an item, another of its group."""

    def __init__(self, rows: np.ndarray, groups: np.ndarray) -> None:
        """`rows` [M] are on offer, each as often as it is listed; `groups` [N] labels all items."""
        self._groups = groups
        self._rows = rows[np.argsort(groups[rows], kind="stable")]
        self._count = np.bincount(groups[rows], minlength=max(groups.max() + 1, len(CATEGORIES)))
        self._start = np.cumsum(self._count) - self._count

    def replacements(
        self, items: np.ndarray, avoid: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """One for each of `items` [B, K], and where possible none of its row of `avoid` [B, S]."""
        drawn, again = items.copy(), items != EMPTY
        for _ in range(REDRAWS):
            row, place = np.nonzero(again)
            groups = self._groups[items[row, place]]
            drawn[row, place] = self._rows[self._start[groups] + rng.integers(self._count[groups])]
            new = drawn[row, place, None]
            earlier = np.arange(items.shape[1]) < place[:, None]
            again[row, place] = (new == avoid[row]).any(1) | ((new == drawn[row]) & earlier).any(1)
        return drawn


def shuffled(sets: Int[np.ndarray, "R S"], rng: np.random.Generator) -> np.ndarray:
    """Each set's members in a random order."""
    order = np.argsort(np.where(sets != EMPTY, rng.random(sets.shape), 2), axis=1)
    return np.take_along_axis(sets, order, axis=1)


def first(sets: Int[np.ndarray, "R S"], counts: np.ndarray) -> np.ndarray:
    """Each set's first `counts` [B] members."""
    return np.where(np.arange(sets.shape[1]) < counts[:, None], sets, EMPTY)


def swapped(
    sets: Int[np.ndarray, "R S"],
    counts: np.ndarray,
    pool: ReplacementPool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each set with its first `counts` [B] members replaced within their groups."""
    replacements = pool.replacements(first(sets, counts), sets, rng)
    return np.where(replacements != EMPTY, replacements, sets)


def look_alike_groups(
    anchors: np.ndarray, like: np.ndarray, look_alikes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Sets of the sizes of `like`, each drawn from the `look_alikes` [N, K] of an anchor [B]."""
    groups = shuffled(look_alikes[anchors], rng)
    return first(groups[:, : like.shape[1]], sizes(like))
