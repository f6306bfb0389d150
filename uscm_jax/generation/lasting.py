"""What each seed starts tonight with: the looks that last, and those that need a repair."""

import collections
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from data_pipeline.catalog.garments import NOT_WORN
from data_pipeline.outfits.sets import MAX_ITEMS, padded, sizes
from data_pipeline.outfits.verdicts import Stated
from uscm_jax.generation.cap import Cap
from uscm_jax.generation.growing import Attempt, Grower
from uscm_jax.generation.history import History
from uscm_jax.generation.looks import Look
from uscm_jax.generation.resemblance import Resemblance
from uscm_jax.generation.variations import Slate
from uscm_jax.rules import checking
from uscm_jax.rules.rulebook import Rulebook
from uscm_jax.rules.status import Status

Candidate = tuple[Slate, list[int], int]  # its seed's slate, the rows still known, its former size

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inheritance:
    grower: Grower
    book: Rulebook | None
    history: History
    resemblance: Resemblance

    def slates(self, seeds: Sequence[Sequence[str]], cap: Cap) -> list[Slate]:
        """The looks that last are charged to the cap before any new one is."""
        slates, wanted = (
            [Slate(seed, failure=self._refusal(seed)) for seed in seeds],
            self.grower.options.looks,
        )
        for slate, look in self._approved(self._matched(slates, self.history.verdicts.approved)):
            if slate.is_open(wanted) and not cap.is_overdrawn_by(look):
                slate.looks.append(look)
                cap.reserve(look)
        lasting = (
            [x for x in slates if not self.history.is_refreshed(x.seed)]
            if self.history.refresh
            else slates
        )
        for slate, look in self._published(self._matched(lasting, self.history.published)):
            if not (slate.is_open(wanted) and look.is_ok):
                continue
            if cap.is_overdrawn_by(look):  # the search leaves out the pieces that are used up
                added = self.grower.catalog.rows_of(look.items[len(look.seed) :], "previous")
                slate.repairs.append(Attempt(slate.seed, 0, tuple(added), len(look.items)))
            elif slate.takes(Attempt(slate.seed), self.history.steadied(look), self.resemblance):
                cap.reserve(look)
        return slates

    def _refusal(self, seed: Sequence[str]) -> Look | None:
        """Of a seed that gets no look, whatever the search could find."""
        catalog, book = self.grower.catalog, self.book
        rows = [catalog.rows[item] for item in seed]
        if book and all(
            catalog.garments[row].slot == NOT_WORN and not catalog.is_external[row] for row in rows
        ):
            return Look.none(seed, *Status.NOT_WORN.told())
        if book and self.grower.options.for_sale_only:
            for row in rows:
                if catalog.flawed[row] or not (
                    catalog.in_stock[row] or book.rules.include_out_of_stock
                ):
                    return Look.none(seed, *Status.NOT_FOR_SALE.told(why=catalog.statuses[row]))
        return None

    def _matched(self, slates: Sequence[Slate], stated: Iterable[Stated]) -> list[Candidate]:
        known, by_seed = self.grower.catalog.rows, collections.defaultdict(list)
        for look in stated:
            if look.added and len(look.items) <= MAX_ITEMS:
                by_seed[frozenset(map(known.get, look.seed))].append(look)
        found = []
        for slate in slates if by_seed else []:
            seed = [known[item] for item in slate.seed]
            for look in by_seed.get(frozenset(seed), ()) if slate.failure is None else ():
                rows = dict.fromkeys(
                    [*seed, *(known[item] for item in look.added if item in known)]
                )
                found.append((slate, list(rows), len(look.items)))
        return found

    def _approved(self, candidates: Sequence[Candidate]) -> Iterator[tuple[Slate, Look]]:
        """A merchandiser overrules taste and wearability, but not stock or the shop's rules."""
        book, most = self.book, self.grower.options.max_items
        sold = [
            (x, rows)
            for x, rows, size in candidates
            if len(rows) == size
            and (not book or checking.can_be_sold(book, rows, len(x.seed), most))
        ]
        if unserved := len(candidates) - len(sold):
            log.info("%d approved looks are not served, for their stock or the rules", unserved)
        return self._scored(sold, -math.inf)

    def _published(self, candidates: Sequence[Candidate]) -> Iterator[tuple[Slate, Look]]:
        """Yields those that still meet the rules. The others become their slates' repairs."""
        book, whole, most = self.book, [], self.grower.options.max_items
        for (slate, rows, size), (kept, finished) in zip(
            candidates, self._survivors(candidates), strict=True
        ):
            if finished and len(kept) == size:
                whole.append((slate, rows))
            elif added := tuple(kept[len(slate.seed) :]):
                emptied = tuple(int(book.places[x]) for x in rows if x not in kept) if book else ()
                slate.repairs.append(
                    Attempt(
                        slate.seed, 0, added, min(size, most) if len(kept) < size else most, emptied
                    )
                )
        return self._scored(whole, self.grower.pass_mark)

    def _survivors(self, candidates: Sequence[Candidate]) -> list[tuple[list[int], bool]]:
        """Each under the plan of its seed that lets most of it stay."""
        book, most = self.book, self.grower.options.max_items
        if book is None or not candidates:
            return [(rows[:most], True) for _, rows, _ in candidates]
        tries = [
            (at, plan)
            for at, (x, rows, _) in enumerate(candidates)
            for plan in book.plans(rows[: len(x.seed)])
        ]
        places, plans = zip(*tries, strict=True)
        looks = padded([rows for _, rows, _ in candidates])[list(places)]
        seeds = np.array([len(candidates[at][0].seed) for at in places], np.int32)
        kept, finished = checking.survivors(book, looks, seeds, plans, most)
        counts, order = sizes(kept), np.lexsort((~finished, -sizes(kept), places))
        best = order[np.unique(np.take(places, order), return_index=True)[1]]
        return [
            (rows[:count], done)
            for rows, count, done in zip(
                *(x[best].tolist() for x in (kept, counts, finished)), strict=True
            )
        ]

    def _scored(
        self, looks: Sequence[tuple[Slate, list[int]]], pass_mark: float
    ) -> Iterator[tuple[Slate, Look]]:
        index, catalog = self.grower.generator.index, self.grower.catalog
        scores = index.values(padded([rows for _, rows in looks])).tolist() if looks else []
        for (slate, rows), score in zip(looks, scores, strict=True):
            yield slate, Look.of(catalog, slate.seed, rows, score, pass_mark)
