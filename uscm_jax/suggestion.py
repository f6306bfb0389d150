"""Ranking the items that could join an outfit."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

import mcts
from data_pipeline.outfits import EMPTY, MAX_ITEMS, padded
from uscm_jax.index import Index, in_blocks
from uscm_jax.rules import Wearability

Wish = Sequence[int] | int | None  # given candidates, a category, or anything wearable

OUTFITS_AT_ONCE = 256


class Ranking(NamedTuple):
    items: np.ndarray  # best first
    scores: np.ndarray


@dataclass(frozen=True)
class Suggester:
    """The policy retrieves, and the value has the last word on given or reranked candidates.

    When the whole catalogue competes, a model's guess at how often stylists use an item counts
    too. Among given candidates only the match does.
    """

    index: Index
    wearability: Wearability
    rerank: int

    def rank(
        self, outfits: Sequence[Sequence[int]], wishes: Sequence[Wish], top: int
    ) -> list[Ranking]:
        """At least the `top` best candidates of each outfit, where it has that many."""
        rankings: list[Ranking] = []
        for start in range(0, len(outfits), OUTFITS_AT_ONCE):
            part = slice(start, start + OUTFITS_AT_ONCE)
            rankings += self._rank(padded(outfits[part], MAX_ITEMS), wishes[part], top)
        return rankings

    def _rank(self, sets: np.ndarray, wishes: Sequence[Wish], top: int) -> list[Ranking]:
        given = np.array([isinstance(wish, Sequence) for wish in wishes])
        candidates = [np.array(wish if isinstance(wish, Sequence) else [], int) for wish in wishes]
        intent = self.index.read(sets).intent
        if not given.all():
            category = np.array([wish if isinstance(wish, int) else EMPTY for wish in wishes])
            for at, found in enumerate(self._shortlists(sets, intent, category, top)):
                candidates[at] = candidates[at] if given[at] else found
        candidates = [
            items[~np.isin(items, held)] for items, held in zip(candidates, sets, strict=True)
        ]

        row = np.repeat(np.arange(len(sets)), [len(items) for items in candidates])
        items, scores = np.concatenate(candidates), np.zeros(len(row))
        embedding = self.index.embedding
        if intent is not None:
            scores += (intent[row] * embedding.latents[items]).sum(1) / self.index.model.temperature
        valued = given[row] | (intent is None or self.rerank > 0)
        if valued.any():
            value = self.index.read(np.column_stack([items, sets[row, :-1]])[valued]).value
            scores[valued] = value if intent is None else (scores[valued] + value) / 2
        if embedding.popularity is not None:
            scores += np.where(given[row], 0, embedding.popularity[items])

        ends = np.cumsum([len(items) for items in candidates])[:-1]
        order = np.lexsort((items, -scores, row))
        return list(map(Ranking, np.split(items[order], ends), np.split(scores[order], ends)))

    def _shortlists(
        self, sets: np.ndarray, intent: np.ndarray | None, category: np.ndarray, top: int
    ) -> list[np.ndarray]:
        """The policy's best among the allowed items; without a policy, all of those."""
        quotas, block = self.wearability.constraint, 1 if len(sets) == 1 else 64
        states = functools.partial(_states, quotas, self.wearability.values)
        if intent is None:
            everything = np.arange(len(quotas.group))
            allowed = in_blocks(
                lambda rows: _allowed(quotas, states(*rows), everything), (sets, category), block
            )
            return [np.flatnonzero(row) for row in allowed]

        def retrieve(rows: tuple[np.ndarray, ...]) -> jax.Array:
            queries, sets, category = rows
            allows, k = Partial(mcts.Quotas.allows, quotas), max(top, self.rerank)
            return mcts.top_k(self._library, queries, k, sets, allows, states(sets, category))[1]

        queries = np.column_stack(
            [intent / self.index.model.temperature, np.ones(len(sets), np.float32)]
        )
        return [row[row != EMPTY] for row in in_blocks(retrieve, (queries, sets, category), block)]

    @functools.cached_property
    def _library(self) -> mcts.Library:
        _, latents, popularity = self.index.embedding
        prior = np.zeros(len(latents), np.float32) if popularity is None else popularity
        return mcts.Library.build(np.column_stack([latents, prior]))


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, None, 0, 0))
def _states(
    quotas: mcts.Quotas, rules: mcts.QuotaRules, items: jax.Array, category: jax.Array
) -> tuple:
    """A category that is asked for is open whatever the outfit holds: the user wants options."""
    no_core = rules._replace(recipes=jnp.zeros_like(rules.recipes))
    open_groups, kinds = quotas.state(items, jnp.int32(1), no_core)
    asked = category != EMPTY
    return jnp.where(asked, 1 << category, open_groups), jnp.where(asked, EMPTY, kinds)


_allowed = jax.jit(jax.vmap(mcts.Quotas.allows, in_axes=(None, 0, None)))
