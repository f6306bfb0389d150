"""One generation job: its seeds in fixed groups, and the looks of each group."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

import mcts
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.outfits.sets import padded
from uscm_jax.generation import variations
from uscm_jax.generation.cap import Cap
from uscm_jax.generation.generator import Generator, seed_keys
from uscm_jax.generation.looks import Look
from uscm_jax.generation.options import Options
from uscm_jax.generation.variations import Attempt
from uscm_jax.rules.rulebook import Rulebook
from uscm_jax.rules.status import Status

RETRIES_AT_ONCE = 32


@dataclass(frozen=True, kw_only=True)
class Job:
    """Iterating over it yields the shard's looks in the seeds' order, the same every time."""

    generator: Generator
    catalog: Catalog
    rulebook: Rulebook | None
    seeds: Sequence[Sequence[str]]  # of all shards; their looks keep these ids
    config: mcts.Config
    options: Options = field(default_factory=Options)
    inputs: str = ""  # a fingerprint of the run and the data

    @property
    def batch(self) -> int:
        """The same in every shard."""
        return self.generator.batch_size(len(self.seeds) * self.options.looks, self.config)

    @property
    def groups(self) -> list[range]:
        own = range(len(self.seeds))[self.options.part(len(self.seeds))]
        return [own[start : start + self.batch] for start in range(0, len(own), self.batch)]

    def __iter__(self) -> Iterator[Look]:
        return itertools.chain.from_iterable(self.by_seed())

    def rows_of(self, seed: int) -> list[int]:
        return [self.catalog.rows[item] for item in self.seeds[seed]]

    def by_seed(self) -> Iterator[list[Look]]:
        cap = Cap.start(self.catalog, self.options)
        return (looks for group in self.groups for looks in self.looks_of(group, cap))

    def looks_of(self, group: range, cap: Cap) -> Iterator[list[Look]]:
        """Each seed's looks. The cap must have been charged with every earlier group."""
        wanted, attempt = self.options.looks, functools.partial(self._attempts, cap)
        for found in variations.different_looks(attempt, group, wanted, cap.charge):
            if len(found) < wanted and found[0].is_ok:
                seed = found[0].seed
                rows = padded([self.catalog.rows_of(seed, "seed")])
                score = float(self.generator.index.evaluate(rows).value[0])
                status = Status.TOO_FEW_LOOKS.told(found=len(found), wanted=wanted)
                found.append(Look(seed, seed, score, *status))
            yield found

    def _attempts(self, cap: Cap, attempts: Sequence[Attempt]) -> Iterator[Look]:
        """In order. One that needs an item which earlier looks have used up is made again."""
        found = self._search(attempts, cap, self.batch)
        batch = min(self.batch, self.generator.batch_size(RETRIES_AT_ONCE, self.config))
        for place in range(len(found)):
            if cap.is_overdrawn_by(found[place]):
                later = (at for at in range(place, len(found)) if cap.is_overdrawn_by(found[at]))
                again = list(itertools.islice(later, RETRIES_AT_ONCE))
                remade = self._search([attempts[at] for at in again], cap, batch)
                for at, look in zip(again, remade, strict=True):
                    found[at] = look
            yield found[place]

    def _search(self, attempts: Sequence[Attempt], cap: Cap, batch: int) -> list[Look]:
        book, options, ids = self.rulebook, self.options, self.catalog.ids_of
        if book and cap.uses_left is not None:
            book = book.without(cap.uses_left <= 0)
        plans = [
            (place, tags)
            for place, (seed, _) in enumerate(attempts)
            for tags in (book.plans(self.rows_of(seed)) if book else [()])
        ]
        chosen, tries = zip(*(attempts[place] for place, _ in plans), strict=True)
        rows = [self.rows_of(seed) for seed in chosen]
        grown = mcts.Seeds(padded(rows, options.max_items), bias=self.generator.bias(len(rows)))
        if book:
            tagged = [tags for _, tags in plans]
            grown = grown._replace(rules=book.for_seeds(tagged), context=book.scarcity(tagged))
        if options.looks > 1:
            heat = np.float32(variations.TEMPERATURE * self.config.simulations)
            keys = seed_keys(options.random_seed, list(map(ids, rows)), tries)
            grown = grown._replace(temperature=heat * (np.array(tries) > 0), key=keys)
        result = self.generator.compose(grown, self.config, book.quotas if book else None, batch)

        best: dict[int, Look] = {}
        for (place, tags), seed, items, value, finished in zip(
            plans, rows, *result[:3], strict=True
        ):
            status = (
                Status.OK.told()
                if finished or not book
                else book.why_not(seed, tags, options.max_items)
            )
            given = list(self.seeds[attempts[place][0]])
            look = Look(given + ids(items[len(given) :]), given, float(value), *status)
            best[place] = max(best.get(place, look), look, key=lambda x: (x.is_ok, x.score))
        return list(best.values())
