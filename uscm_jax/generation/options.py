"""The settings of one generation job."""

from dataclasses import dataclass
from typing import Literal

from data_pipeline.io.errors import InputError
from uscm_jax.core.limits import check_limits
from uscm_jax.rules.options import USUAL, Rules

TEMPERATURE = 0.25  # of the variations' softmax over visits, as a share of the simulations


@dataclass(frozen=True, kw_only=True)
class Options:
    """`Stylist.generate` describes each."""

    looks: int = 1
    rules: Rules | Literal["none"] = USUAL
    max_items: int = 6
    prompt: str = ""
    random_seed: int = 0
    shard: int = 0
    shards: int = 1
    for_sale_only: bool = False
    temperature: float = TEMPERATURE

    def __post_init__(self) -> None:
        if self.rules != "none" and not isinstance(self.rules, Rules):
            raise InputError("rules", f"{self.rules!r} is unknown", "give a Rules, or 'none'")
        check_limits(looks=self.looks, max_items=self.max_items, shards=self.shards)
        if not 0 < self.temperature < 1e6:
            raise InputError(
                "temperature", f"{self.temperature} cannot be used", "give a positive number"
            )
        if not 0 <= self.shard < self.shards:
            raise InputError(
                "shard", f"{self.shard} is out of range", f"give 0 to {self.shards - 1}"
            )
        if isinstance(self.rules, Rules) and self.rules.min_items > self.max_items:
            raise InputError("min_items", "this is above the largest look", "raise --max-items")

    def part(self, seeds: int) -> slice:
        """The shard's own seeds."""
        return slice(seeds * self.shard // self.shards, seeds * (self.shard + 1) // self.shards)
