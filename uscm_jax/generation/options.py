"""The settings of one generation job."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from data_pipeline.io.errors import InputError
from uscm_jax.core.bounds import Positive, check_fields, checked, within
from uscm_jax.rules.options import USUAL, Rules

TEMPERATURE = 0.25  # of the variations' softmax over visits, as a share of the simulations


@dataclass(frozen=True, kw_only=True)
class Options:
    """`Stylist.generate` describes each."""

    looks: Annotated[int, Field(ge=1, le=100)] = 1
    rules: Rules | Literal["none"] = USUAL
    max_items: Annotated[int, Field(ge=2, le=12)] = 6
    prompt: str = ""
    random_seed: int = 0
    shard: int = 0
    shards: Annotated[int, Field(ge=1, le=10_000)] = 1
    for_sale_only: bool = False
    temperature: Positive = TEMPERATURE

    def __post_init__(self) -> None:
        if self.rules != "none" and not isinstance(self.rules, Rules):
            raise InputError("rules", f"{self.rules!r} is unknown", "give a Rules, or 'none'")
        check_fields(self)
        checked("shard", self.shard, within(0, self.shards - 1))
        if isinstance(self.rules, Rules) and self.rules.min_items > self.max_items:
            raise InputError("min_items", "this is above the largest look", "raise --max-items")

    def part(self, seeds: int) -> slice:
        """The shard's own seeds."""
        return slice(seeds * self.shard // self.shards, seeds * (self.shard + 1) // self.shards)
