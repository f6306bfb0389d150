"""The night's looks, as a queue to judge and as what a shop's back end shows."""

import collections
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.io.errors import InputError
from data_pipeline.io.results import read_results
from data_pipeline.outfits.verdicts import Stated, Verdicts, products
from uscm_jax.generation.looks import Look
from uscm_jax.generation.options import Options
from uscm_jax.generation.resemblance import Resemblance
from uscm_jax.rules.checking import can_be_sold
from uscm_jax.rules.rulebook import Rulebook


class Entry(NamedTuple):
    look: Stated
    score: float
    status: str


class Night:
    """A file of looks, read again whenever it has been replaced."""

    def __init__(self, path: Path | None) -> None:
        self.path, self._read = path, functools.lru_cache(1)(self._entries)

    def entries(self) -> tuple[list[Entry], dict[str, list[Entry]]]:
        """The most doubtful first; and in the file's order, by their seed's id."""
        return self._read(self.path.stat().st_mtime_ns) if self.path else ([], {})

    def waiting(self, catalog: Catalog, verdicts: Verdicts) -> Iterator[Entry]:
        """Those without a verdict whose products are all still known."""
        known = catalog.rows
        rejected = {products(x.items, known) for x in verdicts.rejected}
        approved = {(products(x.seed, known), products(x.items, known)) for x in verdicts.approved}
        for entry in self.entries()[0]:
            seed, items = products(entry.look.seed, known), products(entry.look.items, known)
            is_judged = items in rejected or (seed, items) in approved
            if not is_judged and all(item in known for item in entry.look.items):
                yield entry

    def published(self, item: str, book: Rulebook, verdicts: Verdicts) -> list[Stated]:
        """A product's approved looks that meet the rules, then its fit ones; all are in stock."""
        catalog = book.catalog
        known, (row,) = catalog.rows, catalog.rows_of([item], "id")
        approved = [
            x
            for x in verdicts.approved
            if [known.get(seed) for seed in x.seed] == [row] and _meets(book, x)
        ]
        variants, owners = catalog.by_variant
        names = dict.fromkeys(
            [catalog.ids[row], *(variants.ids[at] for at in (owners == row).nonzero()[0])]
        )
        fit = [
            x.look for name in names for x in self.entries()[1].get(name, ()) if x.status == "ok"
        ]
        resemblance = Resemblance(catalog, (x.items for x in verdicts.rejected))
        fit = [x for x in fit if not resemblance.is_rejected(Look(list(x.items), list(x.seed), 0))]
        looks = {products(x.added, known): x for x in [*approved, *fit]}.values()
        return [x for x in looks if all(y in known and catalog.sellable[known[y]] for y in x.items)]

    def _entries(self, _: int) -> tuple[list[Entry], dict[str, list[Entry]]]:
        assert self.path is not None
        entries, by_seed = [], collections.defaultdict(list)
        for where, line in read_results(self.path):
            if (look := Stated.of(line, where)).added:
                try:
                    entries.append(
                        Entry(look, float(line.get("score") or 0), str(line.get("status", "ok")))
                    )
                except (TypeError, ValueError):
                    raise InputError(
                        where, "the score is no number", "give a file of `uscm generate`"
                    ) from None
                if len(look.seed) == 1:
                    by_seed[look.seed[0]].append(entries[-1])
        return sorted(entries, key=lambda x: (x.status == "ok", x.score)), by_seed


def _meets(book: Rulebook, look: Stated) -> bool:
    rows = [book.catalog.rows[item] for item in look.items if item in book.catalog.rows]
    return len(rows) == len(look.items) and can_be_sold(
        book, rows, len(look.seed), Options.max_items
    )
