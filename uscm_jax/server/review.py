"""The night's file of looks, as a queue to judge and as each product's history."""

import collections
import functools
from collections.abc import Iterator
from pathlib import Path

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.outfits.verdicts import StoredLook, Verdicts, products
from uscm_jax.publishing.history import History, Line, read_looks


class LooksFile:
    """Read again whenever it has been replaced."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._read = functools.lru_cache(1)(self._arranged)

    def queue(self, catalog: Catalog) -> list[Line]:
        """The most doubtful first."""
        return self._current(catalog)[0]

    def waiting(self, catalog: Catalog, verdicts: Verdicts) -> Iterator[Line]:
        """Those without a verdict whose products are all still known."""
        known = catalog.rows
        rejected = {products(x.items, known) for x in verdicts.rejected}
        approved = {(products(x.seed, known), products(x.items, known)) for x in verdicts.approved}
        for line in self.queue(catalog):
            seed, items = products(line.look.seed, known), products(line.look.items, known)
            is_judged = items in rejected or (seed, items) in approved
            if not is_judged and all(item in known for item in line.look.items):
                yield line

    def history(self, item: str, catalog: Catalog, verdicts: Verdicts) -> History:
        return History(self._current(catalog)[1].get(products([item], catalog.rows), {}), verdicts)

    def _current(self, catalog: Catalog) -> tuple[list[Line], dict]:
        return self._read(catalog, self.path and self.path.stat().st_mtime_ns)

    def _arranged(self, catalog: Catalog, _: object) -> tuple[list[Line], dict]:
        lines = list(read_looks(self.path)) if self.path else []
        by_seed = collections.defaultdict[frozenset, dict[StoredLook, float]](dict)
        for line in (x for x in lines if x.is_ok):
            by_seed[products(line.look.seed, catalog.rows)][line.look] = line.score
        return sorted(lines, key=lambda x: (x.is_ok, x.approval or 0, x.score)), by_seed
