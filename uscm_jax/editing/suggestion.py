"""Ranking the items that could join an outfit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

import mcts
from data_pipeline.compute.blocks import in_blocks
from data_pipeline.outfits.sets import EMPTY, evenly_padded
from uscm_jax.rules import masks
from uscm_jax.rules.rulebook import Rulebook
from uscm_jax.rules.violations import Violation, violations
from uscm_jax.scoring.index import Index

OUTFITS_AT_ONCE = 256


class Ranking(NamedTuple):
    items: np.ndarray  # best first
    scores: np.ndarray


class Question(NamedTuple):
    """An outfit's rows, and what narrows the candidates that may join it."""

    items: list[int]
    category: int  # EMPTY for any
    choices: list[int] | None


def retrieve(
    retriever: mcts.Retriever, intent: PyTree, k: int, sets: Int[np.ndarray, "R S"], mask: mcts.Mask
) -> Int[np.ndarray, "R K"]:
    """The k best items that the mask allows each set, then EMPTY."""

    def of_block(rows: PyTree) -> Int[Array, "_ K"]:
        intent, held, states = rows
        return retriever.top_k(intent, k, held, mask._replace(states=states))[1]

    return in_blocks(of_block, (intent, sets, mask.states), 1 if len(sets) == 1 else 64)


@dataclass(frozen=True)
class Suggester:
    """The policy retrieves, and the value has the last word on given or reranked candidates.

    When the whole catalogue competes, a model's guess at how often stylists use an item counts
    too. Among given candidates only the match does.
    """

    index: Index
    rerank: int

    def within_rules(
        self, questions: Sequence[Question], book: Rulebook, top: int
    ) -> list[Ranking]:
        sets = evenly_padded([each.items for each in questions])
        given: dict[int, np.ndarray] = {}
        for at, (items, category, choices) in enumerate(questions):
            if choices is not None:
                offered = np.unique(np.array(choices, int))
                fits = (book.catalog.categories[offered] == category) | (category == EMPTY)
                joined = np.column_stack([np.tile(items, (len(offered), 1)), offered])
                forgiven = Violation.OF_ROLES | Violation.INCOMPLETE  # the user chose them
                broken = violations(book, joined, np.full(len(offered), len(items)), forgiven)
                given[at] = offered[fits & ~broken.any(1)]
        found: dict[int, Ranking] = {}
        if given:
            rankings = self.among(sets[list(given)], list(given.values()))
            found.update(zip(given, rankings, strict=True))
        if free := [at for at in range(len(questions)) if at not in given]:
            categories = np.array([questions[at].category for at in free], np.int32)
            mask = masks.additions(book, sets[free], categories)
            found.update(zip(free, self.best(sets[free], mask, top), strict=True))
        return [found[at] for at in range(len(questions))]

    def among(
        self, sets: Int[np.ndarray, "R S"], candidates: Sequence[np.ndarray]
    ) -> list[Ranking]:
        """Each set's [R, S] own candidates, but for those that it holds."""
        return self._ranked(sets, self.index.evaluate(sets).intent, candidates, given=True)

    def best(self, sets: Int[np.ndarray, "R S"], mask: mcts.Mask, top: int) -> list[Ranking]:
        """At least the `top` best of the allowed items for each set [R, S], if it has that many."""
        rankings = []
        for start in range(0, len(sets), OUTFITS_AT_ONCE):
            part = slice(start, start + OUTFITS_AT_ONCE)
            states = jax.tree.map(lambda state: state[part], mask.states)  # noqa: B023
            intent = self.index.evaluate(sets[part]).intent
            found = self._shortlists(sets[part], intent, mask._replace(states=states), top)
            rankings += self._ranked(sets[part], intent, found, given=False)
        return rankings

    def _ranked(
        self,
        sets: Int[np.ndarray, "R S"],
        intent: Float[Any, "R D"],
        candidates: Sequence[np.ndarray],
        given: bool,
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
            opinions.append(self.index.values(np.column_stack([items, sets[row]])))
        scores = np.mean(opinions, axis=0) if len(items) else np.zeros(0)
        if embedding.popularity is not None and not given:
            scores += embedding.popularity[items]

        ends = np.cumsum(np.bincount(row, minlength=len(sets)))[:-1]
        order = np.lexsort((items, -scores, row))
        return list(map(Ranking, np.split(items[order], ends), np.split(scores[order], ends)))

    def _shortlists(
        self, sets: Int[np.ndarray, "R S"], intent: Float[Any, "R D"], mask: mcts.Mask, top: int
    ) -> list[np.ndarray]:
        """The policy's best among the allowed items; without a policy, all of those."""
        if intent is None:
            allowed = _allowed(*mask, np.arange(self.index.size))
            return [np.flatnonzero(row) for row in np.asarray(allowed)]
        query = mcts.Query(intent / self.index.model.temperature)
        if self.index.embedding.popularity is not None:
            query = query._replace(scores=np.ones((len(sets), 1), np.float32))
        found = retrieve(self.index.library, query, max(top, self.rerank), sets, mask)
        return [row[row != EMPTY] for row in found]


@jax.jit
def _allowed(allows: Callable[[Any, jax.Array], jax.Array], states: PyTree, ids: jax.Array) -> Any:
    return jax.vmap(allows, (0, None))(states, ids)
