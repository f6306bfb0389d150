"""Attempts at looks, each searched under every plan that suits its seed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

import mcts
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.outfits.sets import EMPTY, padded
from uscm_jax.generation.generator import Generator, seed_keys
from uscm_jax.generation.looks import Look
from uscm_jax.generation.options import Options
from uscm_jax.rules.rulebook import Plan, Rulebook

SHAKE = 0.5  # the length of the noise on a first retry's intents, which have length 1
NO_PLAN = Plan((), 0, 0)


class Attempt(NamedTuple):
    seed: Sequence[str]
    number: int = 0  # 0 is the search's best, and the others are sampled
    kept: tuple[int, ...] = ()  # in a repair: the added pieces that stay,
    size: int = 0  # how large the look was,
    emptied: tuple[int, ...] = ()  # and the places of those that left


@dataclass(frozen=True, kw_only=True)
class Grower:
    generator: Generator
    catalog: Catalog
    config: mcts.Config
    options: Options
    pass_mark: float = -math.inf
    samples: bool = False  # whether any attempt may be, since that is another program
    clusters: mcts.Clusters | None = None  # in place of exact retrieval

    def grow(self, attempts: Sequence[Attempt], book: Rulebook | None, batch: int) -> list[Look]:
        plans, seeds = self.seeds(attempts, book)
        quotas = book.quotas if book else None
        ranked = self.clusters.ranked(quotas.rank()) if quotas and self.clusters else None
        result = self.generator.compose(seeds, self.config, quotas, batch, retriever=ranked)
        best: dict[int, tuple[tuple[bool, bool, float], list[int], Plan]] = {}
        for (at, plan), items, value, finished in zip(
            plans, *(x.tolist() for x in result[:3]), strict=True
        ):
            rank = finished and items[1] != EMPTY, bool(plan.wanted), value
            if at not in best or rank > best[at][0]:
                best[at] = rank, [item for item in items if item != EMPTY], plan
        looks = []
        for (seed, *_), ((finished, _, value), items, plan) in zip(
            attempts, best.values(), strict=True
        ):
            if finished or not book:
                looks.append(Look.of(self.catalog, seed, items, value, self.pass_mark))
            else:
                looks.append(
                    Look.none(seed, *book.why_not(items[: len(seed)], plan, self.options.max_items))
                )
        return looks

    def seeds(
        self, attempts: Sequence[Attempt], book: Rulebook | None
    ) -> tuple[list[tuple[int, Plan]], mcts.Seeds]:
        """Each search's attempt and plan, and what it starts from."""
        options, known = self.options, self.catalog.rows
        starts = [[*(known[item] for item in each.seed), *each.kept] for each in attempts]
        plans = [
            (at, plan)
            for at, start in enumerate(starts)
            for plan in (book.plans(start) if book else [NO_PLAN])
        ]
        plans += [
            (at, plan._replace(wanted=attempts[at].emptied))
            for at, plan in plans
            if attempts[at].emptied
        ]
        chosen, rows = [attempts[at] for at, _ in plans], [starts[at] for at, _ in plans]
        limit = np.array([each.size or options.max_items for each in chosen], np.int32)
        seeds = mcts.Seeds(
            padded(rows, options.max_items), limit, bias=self.generator.bias(len(rows))
        )
        if book:
            own = [plan for _, plan in plans]
            seeds = seeds._replace(rules=book.for_seeds(own), context=book.scarcity(own))
        if self.samples:
            numbers = [each.number for each in chosen]
            heat = np.float32(options.temperature * self.config.simulations)
            keys = seed_keys(options.random_seed, list(map(self.catalog.ids_of, rows)), numbers)
            seeds = seeds._replace(
                temperature=heat * (np.array(numbers) > 0),
                key=keys,
                bias=self._shaken(seeds.bias, numbers, keys),
            )
        return plans, seeds

    def _shaken(
        self, bias: mcts.Query | None, numbers: Sequence[int], keys: Int[np.ndarray, "B 2"]
    ) -> mcts.Query:
        """Sampling only chooses among a few candidates. Later attempts are offered other ones."""
        width = self.generator.index.embedding.latents.shape[1]
        noise = np.zeros((len(numbers), width), np.float32)
        for row, number in enumerate(numbers):
            if (retries := number - self.options.looks + 1) > 0:
                noise[row] = np.random.default_rng(keys[row]).normal(
                    0, SHAKE * (retries / width) ** 0.5, width
                )
        return (bias or mcts.Query())._replace(vector=noise)
