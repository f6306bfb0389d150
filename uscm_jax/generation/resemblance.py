"""When two looks count as different, and when one is too like a look that was rejected."""

import collections
import functools
from collections.abc import Iterable, Sequence

from data_pipeline.catalog.catalog import Catalog
from uscm_jax.generation.looks import Look
from uscm_jax.rules import roles


class Resemblance:
    def __init__(self, catalog: Catalog, rejected: Iterable[Sequence[str]] = ()) -> None:
        self._catalog = catalog
        self._rejected_with = collections.defaultdict(list)
        for items in rejected:
            for row in (rows := self._rows(items)):
                self._rejected_with[row].append((rows, len(items)))

    def differ(self, one: Look, other: Look) -> bool:
        """Of two looks of one seed."""
        return self._differ(self._rows(one.items), self._rows(other.items), self._rows(one.seed))

    def is_rejected(self, look: Look) -> bool:
        """Whether it shares most of its pieces with a rejected look, or is no variation of one."""
        if not self._rejected_with:
            return False
        rows, seed = self._rows(look.items), self._rows(look.seed)
        return any(
            3 * len(rows & other) > len(rows) + size
            or (seed <= other and not self._differ(rows, other, seed))
            for row in rows
            for other, size in self._rejected_with.get(row, ())
        )

    def _differ(self, one: frozenset[int], other: frozenset[int], seed: frozenset[int]) -> bool:
        """They share at most half of the smaller's added pieces, and swap a garment or the shoes.

        A seed that is dressed already leaves only the accessories to differ in.
        """
        one, other = one - seed, other - seed
        mains = [{row for row in rows if self._is_main[row]} for rows in (one, other)]
        swaps = not (mains[0] <= mains[1] or mains[1] <= mains[0]) or not any(mains)
        return swaps and one != other and 2 * len(one & other) <= min(len(one), len(other))

    @functools.cached_property
    def _is_main(self) -> list[int]:
        return roles.of_each(
            lambda x: roles.place_of(x) in roles.MAIN, self._catalog.garments
        ).tolist()

    def _rows(self, items: Sequence[str]) -> frozenset[int]:
        known = self._catalog.rows
        return frozenset(known[item] for item in items if item in known)
