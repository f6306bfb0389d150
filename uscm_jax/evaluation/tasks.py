"""Compatibility, fill-in-the-blank and retrieval, for a model and for two shortcuts."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Float, Int

import mcts
from data_pipeline.outfits.questions import with_each
from data_pipeline.outfits.sets import EMPTY, sizes
from data_pipeline.store.centres import unit_rows
from uscm_jax.core.metrics import Row, auc, estimate, hits, mean
from uscm_jax.editing.suggestion import Ranking
from uscm_jax.evaluation.evaluation_set import EvaluationSet
from uscm_jax.stylist import Stylist

TOPS = (10, 30, 50)
QUERIES_AT_ONCE = 512


class TaskScores(NamedTuple):
    scores: Float[np.ndarray, "C"]  # for the compatibility questions
    hits: dict[str, np.ndarray]  # [Q] for each measure of the blanks; NaN where one is not asked

    def row(self, eval_set: EvaluationSet, unseen_only: bool = False) -> Row:
        """`unseen_only` keeps the outfits with an item, and the answers, that training lacked."""
        asked = eval_set.questions
        has_unseen = eval_set.unseen[asked.outfits].any(1, where=asked.outfits != EMPTY)
        judged = has_unseen | (not unseen_only)
        blanks = eval_set.unseen[asked.choice()] | (not unseen_only)
        scores, labels = self.scores[judged], asked.labels[judged]
        row: Row = {"auc": None}
        if len(np.unique(labels)) == 2:
            row["auc"] = estimate(lambda drawn: auc(scores[drawn], labels[drawn]), len(labels))
        outfit = asked.sources()
        for name, found in self.hits.items():
            counted = blanks & ~np.isnan(found)
            row[name] = mean(found[counted], outfit[counted])
        return row


def model_scores(stylist: Stylist, eval_set: EvaluationSet, popularity: bool = True) -> TaskScores:
    """Without `popularity`, the policy's match alone retrieves, as in the paper's models."""
    index, asked = stylist.index, eval_set.questions
    scores = index.values(asked.outfits)
    if not len(asked.blanks):
        return TaskScores(scores, {})
    values = index.values(with_each(asked.blanks, asked.choices))
    found = {"fitb_value": hits(values.reshape(asked.choices.shape), asked.answers)}
    if index.model.has_policy:
        intent = index.evaluate(asked.blanks).intent
        latents = index.embedding.latents[asked.choices]
        found["fitb_policy"] = hits(np.einsum("qd,qkd->qk", intent, latents), asked.answers)
        right, suggester = asked.choice(), stylist.suggester
        if not popularity:
            plain = dataclasses.replace(index, embedding=index.embedding._replace(popularity=None))
            suggester = dataclasses.replace(suggester, index=plain, rerank=0)
        found["fitb_suggest"] = _hits(suggester.among(asked.blanks, list(asked.choices)), right, 1)
        in_pool = mcts.Mask(
            Partial(_in_pool, jax.device_put(eval_set.pools)), eval_set.pools[right]
        )
        rankings = suggester.best(asked.blanks, in_pool, 2 * max(TOPS))  # spare places show ties
        for top in TOPS:
            found[f"recall_{top}"] = _pooled(_hits(rankings, right, top), eval_set)
    return TaskScores(scores, found)


def popularity_scores(eval_set: EvaluationSet) -> TaskScores:
    """Items count by their use in training, whatever they are worn with."""
    fame = np.log1p(eval_set.uses)
    outfits = eval_set.questions.outfits
    scores = fame[outfits].mean(1, where=outfits != EMPTY)
    return _by_product(
        scores, np.ones((len(eval_set.questions.blanks), 1)), fame[:, None], eval_set
    )


def cosine_scores(features: Float[np.ndarray, "N F"], eval_set: EvaluationSet) -> TaskScores:
    """Items go together as much as their raw features [N, F] are alike."""
    vectors = unit_rows(features)

    def summed(sets: Int[np.ndarray, "R S"]) -> np.ndarray:
        return np.sum([vectors[items] * (items != EMPTY)[:, None] for items in sets.T], axis=0)

    asked = eval_set.questions
    size = sizes(asked.outfits)
    scores = (np.square(summed(asked.outfits)).sum(1) - size) / np.maximum(size * (size - 1), 1)
    return _by_product(scores, summed(asked.blanks), vectors, eval_set)


def _by_product(
    scores: np.ndarray, queries: np.ndarray, keys: np.ndarray, eval_set: EvaluationSet
) -> TaskScores:
    """The scores of ranking items' keys [N, D] by their product with each blank's query [Q, D]."""
    asked = eval_set.questions
    right = eval_set.questions.choice()
    choices = np.einsum("qd,qkd->qk", queries, keys[asked.choices])
    recall = np.zeros((len(TOPS), len(right)))
    for pool in set(eval_set.pools[right]) - {EMPTY}:
        items = np.flatnonzero(eval_set.pools == pool)
        mine = np.flatnonzero(eval_set.pools[right] == pool)
        for some in np.split(mine, range(QUERIES_AT_ONCE, len(mine), QUERIES_AT_ONCE)):
            held = (asked.blanks[some, :, None] == items).any(1) & (right[some, None] != items)
            products = np.where(held, -np.inf, queries[some] @ keys[items].T)
            places = np.searchsorted(items, right[some])
            recall[:, some] = [hits(products, places, top) for top in TOPS]
    found = {f"recall_{top}": _pooled(row, eval_set) for top, row in zip(TOPS, recall, strict=True)}
    return TaskScores(scores, {"fitb_value": hits(choices, asked.answers)} | found)


def _hits(rankings: Sequence[Ranking], right: np.ndarray, top: int) -> np.ndarray:
    pairs = zip(rankings, right, strict=True)
    return np.array(
        [
            hits(s[None], np.flatnonzero(i == item)[:1], top)[0] if item in i else 0
            for (i, s), item in pairs
        ],
        float,
    )


def _pooled(found: np.ndarray, eval_set: EvaluationSet) -> np.ndarray:
    return np.where(eval_set.pools[eval_set.questions.choice()] == EMPTY, np.nan, found)


def _in_pool(pools: jax.Array, pool: jax.Array, ids: jax.Array) -> jax.Array:
    return pools[ids] == pool
