"""When two looks count as different, and when one is too like a look that was rejected."""

import collections
import functools
from collections.abc import Iterable, Sequence

from data_pipeline.catalog import roles
from data_pipeline.catalog.catalog import Catalog
from uscm_jax.generation.looks import Look


class Resemblance:
    def __init__(self, catalog: Catalog, rejected: Iterable[Sequence[str]] = ()) -> None:
        self._catalog = catalog
        self._rejected_with = collections.defaultdict(list)
        for items in rejected:
            for row in (rows := self._rows(items)):
                self._rejected_with[row].append((rows, len(items)))

    def differ(self, one: Look, other: Look) -> bool:
        """Two looks of one seed must share little, and swap a main garment or the shoes.

        A seed that is dressed already leaves only the accessories to differ in.
        """
        added = [self._rows(look.items) - self._rows(look.seed) for look in (one, other)]
        first, second = map(self._mains, added)
        swaps = bool(first - second and second - first) or not first | second
        return (
            swaps and added[0] != added[1] and 2 * len(added[0] & added[1]) <= min(map(len, added))
        )

    def is_rejected(self, look: Look) -> bool:
        """Whether it has most pieces of a rejected look, or the same garments and shoes."""
        if not self._rejected_with:
            return False
        rows, seed = self._rows(look.items), self._rows(look.seed)

        def is_like(other: frozenset[int], size: int) -> bool:
            shared = len(rows & other)
            return (
                3 * shared > len(rows) + size
                or (seed <= other and 2 * (shared - len(seed)) > min(len(rows), size) - len(seed))
                or (
                    len(other) == size
                    and not self._mains(rows) <= seed
                    and self._mains(rows) == self._mains(other)
                )
            )

        return any(is_like(*each) for row in rows for each in self._rejected_with.get(row, ()))

    def _mains(self, rows: frozenset[int]) -> set[int]:
        return {row for row in rows if self._is_main[row]}

    @functools.cached_property
    def _is_main(self) -> list[int]:
        return roles.of_each(
            lambda x: roles.place_of(x) in roles.MAIN, self._catalog.garments
        ).tolist()

    def _rows(self, items: Sequence[str]) -> frozenset[int]:
        known = self._catalog.rows
        return frozenset(known[item] for item in items if item in known)
