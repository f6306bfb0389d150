"""The cap on how often one product may be added in a whole job."""

import collections
import copy
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from jaxtyping import Int

from data_pipeline.catalog.catalog import Catalog
from uscm_jax.generation.looks import Look
from uscm_jax.generation.options import Options
from uscm_jax.rules.options import Rules


@dataclass(frozen=True)
class Cap:
    """What one pass through a job has left. Earlier looks choose first."""

    catalog: Catalog
    uses_left: Int[np.ndarray, "N"] | None  # None without a cap
    reserved: collections.Counter[tuple[str, ...]] = field(default_factory=collections.Counter)

    @classmethod
    def start(cls, catalog: Catalog, options: Options) -> Self:
        """One shard's part of the cap. What does not divide is dealt out by turns."""
        if not isinstance(options.rules, Rules) or not options.rules.max_uses:
            return cls(catalog, None)
        each, spare = divmod(options.rules.max_uses, options.shards)
        return cls(
            catalog, each + ((np.arange(len(catalog)) + options.shard) % options.shards < spare)
        )

    def copy(self) -> "Cap":
        return Cap(self.catalog, copy.copy(self.uses_left), self.reserved.copy())

    def charge(self, look: Look) -> None:
        if self.uses_left is not None:
            self.uses_left[self._added(look)] -= 1

    def reserve(self, look: Look) -> None:
        """Charges a look ahead of its turn."""
        if self.uses_left is not None:
            self.charge(look)
            self.reserved[tuple(look.items)] += 1

    def recharge(self, look: Look) -> None:
        """Charges a look of a batch that an earlier try finished, unless it is reserved."""
        if self.reserved[tuple(look.items)]:
            self.reserved[tuple(look.items)] -= 1
        else:
            self.charge(look)

    def is_overdrawn_by(self, look: Look) -> bool:
        return self.uses_left is not None and bool((self.uses_left[self._added(look)] <= 0).any())

    def _added(self, look: Look) -> Int[np.ndarray, "_"]:
        return np.array([self.catalog.rows[x] for x in look.items[len(look.seed) :]], int)
