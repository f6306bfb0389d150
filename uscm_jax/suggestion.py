"""Ranking the items that could join an outfit."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np

import mcts
from data_pipeline.outfits import EMPTY
from uscm_jax.index import Index, in_blocks

OUTFITS_AT_ONCE = 256


class Ranking(NamedTuple):
    items: np.ndarray  # best first
    scores: np.ndarray


class Openings(NamedTuple):
    """Which items may join each of R sets, as `mcts.top_k` takes it."""

    allows: Callable[[Any, jax.Array], jax.Array]  # a `jax.tree_util.Partial`
    states: Any  # pytree of [R, ...]

    def retrieve(
        self, library: mcts.Library, queries: np.ndarray, sets: np.ndarray, k: int
    ) -> np.ndarray:
        """[R, k] the allowed items nearest to queries [R, D], then EMPTY."""

        def nearest(rows: tuple[Any, ...]) -> jax.Array:
            return mcts.top_k(library, rows[0], k, rows[1], self.allows, rows[2])[1]

        return in_blocks(nearest, (queries, sets, self.states), 1 if len(sets) == 1 else 64)


@dataclass(frozen=True)
class Suggester:
    """The policy retrieves, and the value has the last word on given or reranked candidates.

    When the whole catalogue competes, a model's guess at how often stylists use an item counts
    too. Among given candidates only the match does.
    """

    index: Index
    rerank: int

    def among(self, sets: np.ndarray, candidates: Sequence[np.ndarray]) -> list[Ranking]:
        """Each set's [R, S] own candidates, but for those that it holds."""
        return self._ranked(sets, self.index.read(sets).intent, candidates, given=True)

    def best(self, sets: np.ndarray, openings: Openings, top: int) -> list[Ranking]:
        """At least the `top` best of the allowed items for each set [R, S], if it has that many."""
        rankings = []
        for start in range(0, len(sets), OUTFITS_AT_ONCE):
            part = slice(start, start + OUTFITS_AT_ONCE)
            states = jax.tree.map(lambda state: state[part], openings.states)  # noqa: B023
            intent = self.index.read(sets[part]).intent
            found = self._shortlists(sets[part], intent, openings._replace(states=states), top)
            rankings += self._ranked(sets[part], intent, found, given=False)
        return rankings

    def _ranked(
        self, sets: np.ndarray, intent: Any, candidates: Sequence[np.ndarray], given: bool
    ) -> list[Ranking]:
        row = np.repeat(np.arange(len(sets)), [len(items) for items in candidates])
        items = np.concatenate(candidates)
        is_new = (items[:, None] != sets[row]).all(1)
        row, items = row[is_new], items[is_new]

        embedding, opinions = self.index.embedding, []
        if intent is not None:
            cosines = np.einsum("rd,rd->r", intent[row], embedding.latents[items])
            opinions.append(cosines / self.index.model.temperature)
        if len(items) and (given or intent is None or self.rerank):
            opinions.append(self.index.read(np.column_stack([items, sets[row]])).value)
        scores = np.mean(opinions, axis=0) if len(items) else np.zeros(0)
        if embedding.popularity is not None and not given:
            scores += embedding.popularity[items]

        ends = np.cumsum(np.bincount(row, minlength=len(sets)))[:-1]
        order = np.lexsort((items, -scores, row))
        return list(map(Ranking, np.split(items[order], ends), np.split(scores[order], ends)))

    def _shortlists(
        self, sets: np.ndarray, intent: Any, openings: Openings, top: int
    ) -> list[np.ndarray]:
        """The policy's best among the allowed items; without a policy, all of those."""
        if intent is None:
            allowed = _allowed(*openings, np.arange(self.index.size))
            return [np.flatnonzero(row) for row in np.asarray(allowed)]
        scaled = intent / self.index.model.temperature
        queries = np.column_stack([scaled, np.ones(len(sets), np.float32)])
        found = openings.retrieve(self._library, queries, sets, max(top, self.rerank))
        return [row[row != EMPTY] for row in found]

    @functools.cached_property
    def _library(self) -> mcts.Library:
        _, latents, popularity = self.index.embedding
        prior = np.zeros(len(latents), np.float32) if popularity is None else popularity
        return mcts.Library.build(np.column_stack([latents, prior]))


@jax.jit
def _allowed(allows: Callable[[Any, jax.Array], jax.Array], states: Any, ids: jax.Array) -> Any:
    return jax.vmap(allows, (0, None))(states, ids)
