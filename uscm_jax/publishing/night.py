"""A job with a memory. It alone decides which looks a shop shows, for the night and for the API."""

import collections
import dataclasses
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from data_pipeline.io.errors import InputError
from data_pipeline.outfits.sets import MAX_ITEMS, padded, sizes
from data_pipeline.outfits.verdicts import StoredLook
from uscm_jax.generation.attempts import Attempt
from uscm_jax.generation.cap import Cap
from uscm_jax.generation.job import Job
from uscm_jax.generation.looks import Look
from uscm_jax.generation.variations import Variations
from uscm_jax.publishing.history import History
from uscm_jax.rules import masks
from uscm_jax.rules.status import Status
from uscm_jax.rules.violations import Violation, violations

log = logging.getLogger(__name__)


class Earlier(NamedTuple):
    """A stored look of one of tonight's seeds."""

    owner: Variations
    rows: list[int]  # of the seed, and of the added products that are still known
    size: int  # as it was stored


@dataclass(frozen=True, kw_only=True)
class Night(Job):
    history: History = field(default_factory=History)
    inputs: str = ""  # a fingerprint of the run and the data
    repairs: bool = True  # false where the looks are only shown, and no search follows

    def __iter__(self) -> Iterator[Look]:
        return self.guarded(super().__iter__())

    def carry_over(self, seeds: Sequence[Variations], cap: Cap) -> None:
        """Approved looks come first, and then the published. All are charged before any new one."""
        # A merchandiser overrules taste and the usual shape of a look, and nothing else.
        approved, broken = self._checked(seeds, self.history.verdicts.approved, Violation.UNUSUAL)
        if broken and self.repairs:
            log.info("%d approved looks are not served, for their stock or the rules", len(broken))
        for (owner, *_), look in zip(approved, self._looks(approved), strict=True):
            if owner.is_open and not cap.is_overdrawn_by(look):
                owner.looks += (dataclasses.replace(look, code=Status.OK, status=Status.OK.value),)
                cap.reserve(look)

        lasting = [x for x in seeds if not self.history.is_refreshed(x.seed)]
        published, broken = self._checked(lasting, self.history.published)
        broken += [x for x in published if x.size > self.options.max_items]
        published = [x for x in published if x.size <= self.options.max_items]
        self._plan_repairs(broken if self.repairs else [])
        for (owner, rows, size), look in zip(published, self._looks(published), strict=True):
            if not (owner.is_open and look.is_ok):
                continue
            if cap.is_overdrawn_by(look):  # the search leaves out the pieces that are used up
                owner.repairs += (Attempt(owner.seed, 0, tuple(rows[len(owner.seed) :]), size),)
            elif owner.takes(Attempt(owner.seed), self.history.steadied(look), self.resemblance):
                cap.reserve(look)

    def guarded(self, looks: Iterable[Look]) -> Iterator[Look]:
        """The same looks, but the end of a night that has lost most of them is an error."""
        has_look: dict[tuple[str, ...], bool] = {}  # of the seeds for sale
        for look in looks:
            if look.code is not Status.NOT_FOR_SALE:
                has_look[tuple(look.seed)] = look.is_ok or has_look.get(tuple(look.seed), False)
            yield look
        published = {look.seed for look in self.history.published}
        have = sum(has_look.values())
        # One shard may have nothing for sale, but a whole shop's night is never left empty.
        had = len(published & has_look.keys() if have or self.options.shards > 1 else published)
        if self.options.for_sale_only and self.seeds and 2 * have < had:
            remedy = "check the feed and the rules, or leave --previous out to accept this"
            raise InputError("generate", f"{have} seeds have a fit look, where {had} had", remedy)

    def _checked(
        self, seeds: Sequence[Variations], stored: Iterable[StoredLook], forgiven: int = 0
    ) -> tuple[list[Earlier], list[Earlier]]:
        """The seeds' stored looks that are whole and within the rules, and the others."""
        known = self.catalog.rows
        by_seed = collections.defaultdict(list)
        for look in stored:
            if look.added and len(look.items) <= MAX_ITEMS:
                by_seed[frozenset(map(known.get, look.seed))].append(look)
        found = []
        for owner in (x for x in seeds if by_seed and x.failure is None):
            seed = [known[item] for item in owner.seed]
            for look in by_seed.get(frozenset(seed), ()):
                added = (known[item] for item in look.added if item in known)
                found.append(Earlier(owner, list(dict.fromkeys([*seed, *added])), len(look.items)))
        is_broken = np.array([len(x.rows) < x.size for x in found], bool)
        if found and self.search.book:
            looks = padded([x.rows for x in found])
            given = np.array([len(x.owner.seed) for x in found])
            is_broken |= violations(self.search.book, looks, given, forgiven).any(1)
        sound, broken = np.flatnonzero(~is_broken), np.flatnonzero(is_broken)
        return [found[at] for at in sound], [found[at] for at in broken]

    def _looks(self, earlier: Sequence[Earlier]) -> list[Look]:
        return self.scored([x.owner.seed for x in earlier], [x.rows for x in earlier])

    def _plan_repairs(self, broken: Sequence[Earlier]) -> None:
        """A look keeps all that the search could have added, under the plan that suits it best."""
        book, most = self.search.book, self.options.max_items
        kept = [x.rows[:most] for x in broken]
        if book and broken:
            given = np.array([len(x.owner.seed) for x in broken], np.int32)
            survivors = masks.survivors(book, padded([x.rows for x in broken]), given, most)
            kept = [rows[:n] for rows, n in zip(survivors.tolist(), sizes(survivors), strict=True)]
        for (owner, rows, size), stay in zip(broken, kept, strict=True):
            if added := tuple(stay[len(owner.seed) :]):
                emptied = tuple(int(book.places[x]) for x in rows if x not in stay) if book else ()
                limit = min(size, most) if len(stay) < size else most
                owner.repairs += (Attempt(owner.seed, 0, added, limit, emptied),)
