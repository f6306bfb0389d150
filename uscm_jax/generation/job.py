"""One generation job: its seeds in fixed groups, and the looks of each group."""

import copy
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import mcts
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.outfits.sets import padded
from uscm_jax.generation import variations
from uscm_jax.generation.cap import Cap
from uscm_jax.generation.generator import Generator
from uscm_jax.generation.growing import Attempt, Grower
from uscm_jax.generation.history import History
from uscm_jax.generation.lasting import Inheritance
from uscm_jax.generation.looks import Look
from uscm_jax.generation.options import Options
from uscm_jax.generation.resemblance import Resemblance
from uscm_jax.generation.variations import Slate
from uscm_jax.rules.rulebook import Rulebook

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
    history: History = field(default_factory=History)
    pass_mark: float = -math.inf
    clusters: Callable[[], mcts.Clusters | None] = lambda: None
    inputs: str = ""  # a fingerprint of the run and the data

    @functools.cached_property
    def grower(self) -> Grower:
        return Grower(
            generator=self.generator,
            catalog=self.catalog,
            config=self.config,
            options=self.options,
            pass_mark=self.pass_mark,
            samples=self.options.looks > 1 or bool(self.history.verdicts.rejected),
            clusters=self.clusters(),
        )

    @functools.cached_property
    def due(self) -> list[int]:
        """The shard's seeds that need a search, by their places in it."""
        return [at for at, slate in enumerate(self._start[0]) if slate.is_open(self.options.looks)]

    @property
    def batch(self) -> int:
        return self.generator.batch_size(len(self.due) * self.options.looks, self.config)

    @property
    def groups(self) -> list[range]:
        """Of the shard's seeds. Each has a batch to search, so a night costs what has changed."""
        bounds = [0, *self.due[self.batch :: self.batch], len(self._start[0])]
        return [range(*pair) for pair in itertools.pairwise(bounds) if pair[1]]

    def __iter__(self) -> Iterator[Look]:
        return itertools.chain.from_iterable(self.by_seed())

    def by_seed(self) -> Iterator[list[Look]]:
        cap = self.fresh_cap()
        return (looks for group in self.groups for looks in self.looks_of(group, cap))

    def fresh_cap(self) -> Cap:
        cap = self._start[1]
        return Cap(cap.catalog, copy.copy(cap.uses_left), cap.reserved.copy())

    def looks_of(self, group: range, cap: Cap) -> Iterator[list[Look]]:
        """Each seed's looks. The cap must have been charged with every earlier group."""
        wanted, attempt = self.options.looks, functools.partial(self._attempts, cap)
        slates = [
            Slate(x.seed, x.looks[:], x.repairs[:], x.failure, 0, x.spare)
            for x in self._start[0][group.start : group.stop]
        ]
        variations.fill(slates, wanted, attempt, self._resemblance, cap.charge)
        lines = [slate.lines(wanted) for slate in slates]
        if bare := [looks for looks in lines if not looks[-1].is_whole]:
            rows = padded([self.catalog.rows_of(looks[0].seed, "seed") for looks in bare])
            for looks, score in zip(bare, self.generator.index.values(rows).tolist(), strict=True):
                looks[-1] = dataclasses.replace(looks[-1], score=score)
        return iter(lines)

    @functools.cached_property
    def _resemblance(self) -> Resemblance:
        return Resemblance(self.catalog, (look.items for look in self.history.verdicts.rejected))

    @functools.cached_property
    def _start(self) -> tuple[list[Slate], Cap]:
        own, cap = (
            self.seeds[self.options.part(len(self.seeds))],
            Cap.start(self.catalog, self.options),
        )
        return Inheritance(self.grower, self.rulebook, self.history, self._resemblance).slates(
            own, cap
        ), cap

    def _attempts(self, cap: Cap, attempts: Sequence[Attempt]) -> Iterator[Look]:
        """In order. One that needs an item which earlier looks have used up is made again."""
        batch = min(self.batch, self.generator.batch_size(RETRIES_AT_ONCE, self.config))
        # The last few variations would leave a large batch nearly empty, turn after turn.
        is_tail = self.options.looks > 1 and 4 * len(attempts) < self.batch
        found = self._search(attempts, cap, batch if is_tail else self.batch)
        for place in range(len(found)):
            if cap.is_overdrawn_by(found[place]):
                later = (at for at in range(place, len(found)) if cap.is_overdrawn_by(found[at]))
                again = list(itertools.islice(later, RETRIES_AT_ONCE))
                remade = self._search([attempts[at] for at in again], cap, batch)
                for at, look in zip(again, remade, strict=True):
                    found[at] = look
            yield found[place]

    def _search(self, attempts: Sequence[Attempt], cap: Cap, batch: int) -> list[Look]:
        book, left = self.rulebook, cap.uses_left
        if book and left is not None:
            book = book.without(left <= 0)
            attempts = [
                x._replace(kept=tuple(row for row in x.kept if left[row] > 0)) for x in attempts
            ]
        return self.grower.grow(attempts, book, batch)
