"""Search problems whose values are small dyadic numbers, exact in any float type."""

import functools
import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from algorithm1 import Oracle

import mcts

GROUPS = 4


def pad(sets, places):
    return jnp.array([[*items, *[mcts.EMPTY] * (places - len(items))] for items in sets], jnp.int32)


def members(row):
    return [item for item in np.asarray(row).tolist() if item != mcts.EMPTY]


def pairwise_model(affinity, questions, sets, _context):
    held = jax.nn.one_hot(sets, len(affinity)).sum(1)
    return ((held @ affinity) * held).sum(1), held @ questions


class Toy(NamedTuple):
    affinity: np.ndarray
    questions: np.ndarray
    latents: np.ndarray
    group: np.ndarray
    kind: np.ndarray
    rules: mcts.QuotaRules

    @classmethod
    def draw(cls, rng, items):
        group = rng.integers(GROUPS, size=items)
        mixes = np.ones((GROUPS, GROUPS), bool)
        mixes[0, 1] = mixes[1, 0] = False
        most = rng.integers(1, 4, GROUPS) * np.isin(np.arange(GROUPS), group)
        return cls(
            affinity=rng.integers(-8, 10, (items, items)).astype(np.float32) / 16,
            questions=rng.integers(-2, 3, (items, 4)).astype(np.float32) / 2,
            latents=rng.integers(-2, 3, (items, 4)).astype(np.float32) / 2,
            group=group,
            kind=group * 3 + rng.integers(3, size=items),
            rules=mcts.QuotaRules(most, np.array([[1, 0, 1, 0], [0, 1, 1, 1]]), mixes),
        )

    @property
    def model(self):
        return jax.tree_util.Partial(pairwise_model, self.affinity, self.questions)

    def solve(self, method, seeds, places, config, constrained=False, chunks=None, **context):
        rules = jax.tree.map(lambda rule: np.stack([rule] * len(seeds)), self.rules)
        return method(
            self.model,
            mcts.Library.build(self.latents),
            mcts.Seeds(pad(seeds, places), rules=rules, **context),
            config,
            constraint=mcts.Quotas(self.group, self.kind) if constrained else None,
            chunks=chunks,
        )

    def evaluate(self, items):
        return float(self.affinity[np.ix_(items, items)].sum()), self.questions[items].sum(0)

    def finished(self, items):
        counts = np.bincount(self.group[items], minlength=GROUPS)
        return bool((counts >= self.rules.templates).all(1).any())

    def oracle(self, config, limit, constrained=False):
        def fits(groups, group):
            mixes = all(self.rules.mixes[group, held] for held in groups)
            return mixes and groups.count(group) < self.rules.most[group]

        @functools.cache
        def can_finish(groups):  # by brute force, so that it shares no idea with Quotas
            counts = np.bincount(groups, minlength=GROUPS)
            if len(groups) <= limit and (counts >= self.rules.templates).all(1).any():
                return True
            options = itertools.compress(range(GROUPS), (fits(groups, g) for g in range(GROUPS)))
            return len(groups) < limit and any(can_finish((*groups, g)) for g in options)

        def allowed(items, item):
            groups, group = tuple(self.group[items]), self.group[item]
            is_new = self.kind[item] not in self.kind[items]
            return is_new and fits(groups, group) and can_finish((*groups, group))

        rules = (allowed, self.finished) if constrained else ()
        return Oracle(self.evaluate, self.latents, config, limit, *rules)
