"""One job, from seeds to looks. The methods stand in the order in which a look meets them."""

import copy
import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

import mcts
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.garments import NOT_WORN
from data_pipeline.outfits.sets import EMPTY, padded
from uscm_jax.core.terms import AIMED_APPROVAL, MENDS
from uscm_jax.generation.attempts import Attempt, intent_noise, seed_keys
from uscm_jax.generation.cap import Cap
from uscm_jax.generation.looks import Look
from uscm_jax.generation.options import Options
from uscm_jax.generation.resemblance import Resemblance
from uscm_jax.generation.search import Search, batch_size
from uscm_jax.generation.variations import Variations
from uscm_jax.rules.rulebook import Plan, Rulebook
from uscm_jax.rules.status import Status
from uscm_jax.scoring.standard import Standard

RETRIES_AT_ONCE = 32
NO_PLAN = Plan((), 0, 0)


@dataclass(frozen=True, kw_only=True)
class Job:
    """Iterating over it yields the shard's looks in the seeds' order, the same every time."""

    search: Search
    standard: Standard
    seeds: Sequence[Sequence[str]]  # of all shards; their looks keep these ids
    config: mcts.Config
    options: Options = field(default_factory=Options)
    rejected: Sequence[Sequence[str]] = ()  # looks to keep away from

    @property
    def catalog(self) -> Catalog:
        return self.standard.catalog

    def __iter__(self) -> Iterator[Look]:
        return itertools.chain.from_iterable(self.by_seed())

    def by_seed(self) -> Iterator[list[Look]]:
        cap = self.start[1].copy()
        return (looks for group in self.groups for looks in self.looks_of(group, cap))

    @functools.cached_property
    def start(self) -> tuple[list[Variations], Cap]:
        """What each of the shard's seeds has before any search, and what that leaves of the cap."""
        shard = self.options.shard
        shards = self.options.shards
        count = len(self.seeds)
        own = self.seeds[count * shard // shards : count * (shard + 1) // shards]
        found = [Variations(x, self.options.looks, failure=self._refusal(x)) for x in own]
        cap = Cap.start(self.catalog, self.options)
        self.carry_over(found, cap)
        return found, cap

    def _refusal(self, seed: Sequence[str]) -> Look | None:
        """Of a seed that gets no look, whatever the search could find."""
        catalog, book = self.catalog, self.search.book
        if book is None:
            return None
        rows = [catalog.rows[item] for item in seed]
        if all(catalog.garments[x].slot == NOT_WORN and not catalog.is_external[x] for x in rows):
            return Look.none(seed, *Status.NOT_WORN.told())
        for row in rows if self.options.for_sale_only else ():
            if catalog.flawed[row] or not (
                catalog.in_stock[row] or book.rules.include_out_of_stock
            ):
                return Look.none(seed, *Status.NOT_FOR_SALE.told(why=catalog.statuses[row]))
        return None

    def carry_over(self, seeds: Sequence[Variations], cap: Cap) -> None:
        """Gives seeds the looks that they have from elsewhere. A plain job has none."""

    @functools.cached_property
    def due(self) -> list[int]:
        """The shard's seeds that need a search, by their places in it."""
        return [at for at, seed in enumerate(self.start[0]) if seed.is_open]

    @property
    def batch(self) -> int:
        return batch_size(len(self.due) * self.options.looks, self.config)

    @property
    def groups(self) -> list[range]:
        """Of the shard's seeds. Each has a batch to search, so a night costs what has changed."""
        bounds = [0, *self.due[self.batch :: self.batch], len(self.start[0])]
        return [range(*pair) for pair in itertools.pairwise(bounds) if pair[1]]

    @functools.cached_property
    def resemblance(self) -> Resemblance:
        return Resemblance(self.catalog, self.rejected)

    def looks_of(self, group: range, cap: Cap) -> list[list[Look]]:
        """Each seed gets the first different looks among its attempts, whatever its neighbours do.

        The cap must have been charged with every earlier group.
        """
        seeds = list(map(copy.copy, self.start[0][group.start : group.stop]))
        while due := [(x, each) for x in seeds if x.is_open for each in x.next_attempts()]:
            found = self._within_cap([attempt for _, attempt in due], cap)
            for (seed, attempt), look in zip(due, found, strict=True):
                if seed.takes(attempt, look, self.resemblance):
                    cap.charge(look)
        lines = [seed.lines() for seed in seeds]
        bare = [looks for looks in lines if not looks[-1].is_whole]
        rows = [self.catalog.rows_of(looks[0].seed, "seed") for looks in bare]
        for looks, score in zip(bare, self.search.index.scores(rows), strict=True):
            looks[-1] = dataclasses.replace(looks[-1], score=score)
        return lines

    def _within_cap(self, attempts: Sequence[Attempt], cap: Cap) -> Iterator[Look]:
        """In order. One that needs an item which earlier looks have used up is made again."""
        found = self._mended(attempts, cap)
        for place in range(len(found)):
            if cap.is_overdrawn_by(found[place]):
                later = (at for at in range(place, len(found)) if cap.is_overdrawn_by(found[at]))
                again = list(itertools.islice(later, RETRIES_AT_ONCE))
                remade = self._mended([attempts[at] for at in again], cap)
                for at, look in zip(again, remade, strict=True):
                    found[at] = look
            yield found[place]

    def _mended(self, attempts: Sequence[Attempt], cap: Cap) -> list[Look]:
        """A doubtful first look is grown again, each time without one more of its worst pieces.

        Those were chosen before the rest were known. The look with the most approval stays.
        """
        aim = max(AIMED_APPROVAL, self.standard.mark)
        found = self._grow(attempts, cap)
        firsts = [at for at, x in enumerate(attempts) if not (x.number or x.kept)]
        for retry in range(1, MENDS + 1) if self.search.steering.critic else ():
            if not (weak := [at for at in firsts if (found[at].approval or 1) < aim]):
                break
            sets = [self.catalog.rows_of(found[at].items, "look") for at in weak]
            again = []
            for at, rows, blame in zip(
                weak, sets, self.standard.blame(padded(sets, self.options.max_items)), strict=True
            ):
                given = len(attempts[at].seed)
                spared = given + np.sort(np.argsort(-blame[given : len(rows)])[retry:])
                again.append(
                    attempts[at]._replace(kept=tuple(rows[x] for x in spared), retry=retry)
                )
            for at, look in zip(weak, self._grow(again, cap), strict=True):
                found[at] = max(found[at], look, key=lambda x: x.approval or 0)
        return found

    def _grow(self, attempts: Sequence[Attempt], cap: Cap) -> list[Look]:
        """Each attempt's look is the best among those of its plans."""
        book, left = self.search.book, cap.uses_left
        if book and left is not None:
            book = book.without(left <= 0)
            attempts = [x._replace(kept=tuple(y for y in x.kept if left[y] > 0)) for x in attempts]
        plans, seeds = self.seeds_of(attempts, book)
        batch = self.batch
        if 4 * len(attempts) < batch:  # a few retries would leave it nearly empty, turn after turn
            batch = min(batch, batch_size(RETRIES_AT_ONCE, self.config))
        found = self.search.compose(seeds, self.config, batch, book=book)
        sets = [[row for row in items if row != EMPTY] for items in found.items.tolist()]
        each = zip(plans, sets, self.standard.ratings(sets), found.satisfied.tolist(), strict=True)
        best: dict[int, tuple[tuple[bool, bool, float], Look]] = {}
        for (at, plan), rows, rating, is_finished in each:
            seed = attempts[at].seed
            rank = is_finished and len(rows) > 1, bool(plan.wanted), rating.merit
            if at in best and rank <= best[at][0]:
                continue
            if book and not rank[0]:
                why = book.why_not(rows[: len(seed)], plan, self.options.max_items)
                best[at] = rank, Look.none(seed, *why)
            else:
                best[at] = rank, Look.of(self.catalog, seed, rows, rating)
        return [look for _, look in best.values()]

    def seeds_of(
        self, attempts: Sequence[Attempt], book: Rulebook | None
    ) -> tuple[list[tuple[int, Plan]], mcts.Seeds]:
        """A search for each plan of each attempt: which those are, and what each starts from."""
        options, known = self.options, self.catalog.rows
        starts = [[*(known[item] for item in each.seed), *each.kept] for each in attempts]
        plans = [
            (at, plan)
            for at, start in enumerate(starts)
            for plan in (book.plans(start) if book else [NO_PLAN])
        ]
        emptied = [(at, x._replace(wanted=attempts[at].emptied)) for at, x in plans]
        plans += [(at, plan) for at, plan in emptied if plan.wanted]
        rows = [starts[at] for at, _ in plans]
        limit = np.array([attempts[at].size or options.max_items for at, _ in plans], np.int32)
        seeds = mcts.Seeds(padded(rows, options.max_items), limit)
        if book:
            seeds = seeds._replace(rules=book.for_seeds([plan for _, plan in plans]))
        samples = options.looks > 1 or bool(self.rejected)  # that is another program
        if samples or self.search.steering.critic:
            numbers = np.array([attempts[at].number for at, _ in plans])
            ids = list(map(self.catalog.ids_of, rows))
            keys = seed_keys(options.random_seed, ids, numbers.tolist())
            retries = np.maximum(
                numbers - options.looks + 1, [attempts[at].retry for at, _ in plans]
            )
            width = self.search.index.embedding.latents.shape[1]
            noise = intent_noise(self.search.steering.whim, retries, keys, width)
            seeds = seeds._replace(bias=noise)
        if samples:
            heat = options.temperature * self.config.simulations * (numbers > 0)
            seeds = seeds._replace(temperature=np.float32(heat), key=keys)
        return plans, seeds

    def scored(self, seeds: Sequence[Sequence[str]], sets: Sequence[list[int]]) -> list[Look]:
        """Sets of rows, each of which starts with its seed's, as looks."""
        each = zip(seeds, sets, self.standard.ratings(sets), strict=True)
        return [Look.of(self.catalog, *look) for look in each]
