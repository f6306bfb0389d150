"""One generation job: its seeds in fixed groups, and the looks of each group."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import mcts
from data_pipeline.catalog import Catalog
from data_pipeline.outfits import EMPTY, padded
from uscm_jax import variations
from uscm_jax.generation import Generator, seed_keys
from uscm_jax.looks import OK, Look
from uscm_jax.rulebook import Rulebook
from uscm_jax.variations import Attempt

RETRIES_AT_ONCE = 32


@dataclass
class Job:
    """Iterating over it yields the looks in the seeds' order."""

    generator: Generator
    catalog: Catalog
    seeds: Sequence[list[int]]  # catalogue rows
    rulebook: Rulebook | None
    config: mcts.Config
    looks: int
    max_items: int
    random_seed: int
    batch: int
    uses_left: np.ndarray | None  # [N] by product, under a cap
    inputs: Any  # JSON values that tell this job's run, data and options from another's

    @property
    def groups(self) -> list[range]:
        every = range(len(self.seeds))
        return [every[start : start + self.batch] for start in every[:: self.batch]]

    def __iter__(self) -> Iterator[Look]:
        return itertools.chain.from_iterable(map(self.looks_of, self.groups))

    def looks_of(self, group: range) -> Iterator[Look]:
        """Under a cap, every earlier group must have been made or `count`ed."""
        return itertools.chain.from_iterable(self.by_seed(group))

    def by_seed(self, group: range) -> Iterator[list[Look]]:
        for found in variations.different_looks(self._attempts, group, self.looks, self.count):
            if len(found) < self.looks and found[0].status == OK:
                seed, status = (
                    found[0].seed,
                    f"only {len(found)} of {self.looks} different looks found",
                )
                score = self.generator.index.read(padded([self._rows(seed)])).value[0]
                found.append(Look(seed, seed, float(score), status))
            yield found

    def count(self, look: Look) -> None:
        """Charges a look's added items to the cap."""
        if self.uses_left is not None:
            self.uses_left[self._added(look)] -= 1

    def _attempts(self, attempts: Sequence[Attempt]) -> Iterator[Look]:
        """In order. One that needs an item which earlier looks have used up is made again."""
        found = self._search(attempts, self.batch)
        for place in range(len(found)):
            if self._overdraws(found[place]):
                later = (at for at in range(place, len(found)) if self._overdraws(found[at]))
                again = list(itertools.islice(later, RETRIES_AT_ONCE))
                batch = min(self.batch, self.generator.batch_size(RETRIES_AT_ONCE, self.config))
                for at, look in zip(
                    again, self._search([attempts[at] for at in again], batch), strict=True
                ):
                    found[at] = look
            yield found[place]

    def _search(self, attempts: Sequence[Attempt], batch: int) -> list[Look]:
        book = self.rulebook
        if book and self.uses_left is not None:
            book = book.without(self.uses_left <= 0)
        plans = [
            (place, tags)
            for place, (seed, _) in enumerate(attempts)
            for tags in (book.plans(self.seeds[seed]) if book else [()])
        ]
        chosen, tries = zip(*(attempts[place] for place, _ in plans), strict=True)
        rows = [self.seeds[seed] for seed in chosen]
        grown = mcts.Seeds(padded(rows, self.max_items))
        if book:
            grown = grown._replace(rules=book.for_seeds([tags for _, tags in plans]))
        if self.looks > 1:
            heat = np.float32(variations.TEMPERATURE * self.config.simulations) * (
                np.array(tries) > 0
            )
            keys = seed_keys(self.random_seed, list(map(self._ids, rows)), tries)
            grown = grown._replace(temperature=heat, key=keys)
        result = self.generator.compose(grown, self.config, book.quotas if book else None, batch)

        best: dict[int, Look] = {}
        for (place, tags), seed, items, value, finished in zip(
            plans, rows, *result[:3], strict=True
        ):
            status = OK if finished or not book else book.why_not(seed, tags, self.max_items)
            look = Look(self._ids(items.tolist()), self._ids(seed), float(value), status)
            best[place] = max(best.get(place, look), look, key=lambda x: (x.status == OK, x.score))
        return list(best.values())

    def _overdraws(self, look: Look) -> bool:
        return self.uses_left is not None and bool((self.uses_left[self._added(look)] <= 0).any())

    def _added(self, look: Look) -> np.ndarray:
        return self.catalog.products[self._rows(look.items[len(look.seed) :])]

    def _rows(self, ids: Sequence[str]) -> list[int]:
        return [self.catalog.rows[item] for item in ids]

    def _ids(self, rows: Sequence[int]) -> list[str]:
        return [self.catalog.ids[row] for row in rows if row != EMPTY]


def quotas(max_uses: int, items: int, shard: int, shards: int) -> np.ndarray:
    """[N] one shard's part of the cap. What does not divide is dealt out by turns."""
    return max_uses // shards + ((np.arange(items) + shard) % shards < max_uses % shards)
