"""The settings of one job, for Python and the command line. Light enough for `uscm --help`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from tyro.conf import Suppress

from data_pipeline.io.errors import InputError
from uscm_jax.core.bounds import Positive, Share, check_fields, checked, within
from uscm_jax.rules.options import USUAL, Rules

MOST_LOOKS, MOST_ITEMS = 100, 12


@dataclass(frozen=True, kw_only=True)
class Options:
    """How looks are made."""

    looks: Annotated[int, Field(ge=1, le=MOST_LOOKS)] = 1
    """Up to this many different looks for each seed: the search's best, and then sampled ones."""
    max_items: Annotated[int, Field(ge=2, le=MOST_ITEMS)] = 6
    """The largest look to make."""
    prompt: str = ""
    """Words that steer the choice of items, such as "summer wedding"."""
    simulations: Annotated[int | None, Field(ge=1, le=5000)] = None
    """The search's simulations for each added item; the run's own when absent."""
    random_seed: int = 0
    """Changes the sampled looks."""
    temperature: Positive = 0.25
    """Of the sampled looks, as a share of the simulations."""
    shard: int = 0
    """Which of the seeds' `shards` consecutive parts to grow, from 0."""
    shards: Annotated[int, Field(ge=1, le=10_000)] = 1
    """How many machines share the job, and its cap on uses."""
    previous: Path | None = None
    """Last night's looks, which stay while they meet the rules. It may be missing, or --out."""
    verdicts: Path | None = None
    """A file of approved looks, which are served, and rejected ones, which never return."""
    refresh: Share = 0.0
    """The share of the seeds, in daily turns, whose previous looks are made anew."""

    rules: Suppress[Rules | Literal["none"]] = USUAL
    """The shop's own. `none` is the paper's search: no wearability, and no term of ours."""
    for_sale_only: Suppress[bool] = False
    """Gives no look to a seed that is hidden or out of stock."""
    search: Suppress[Mapping[str, Any]] = field(default_factory=dict)
    """Other values for the run's fields of `mcts.Config`, such as `c_puct`."""

    def __post_init__(self) -> None:
        if self.rules != "none" and not isinstance(self.rules, Rules):
            raise InputError("rules", f"{self.rules!r} is unknown", "give a Rules, or 'none'")
        check_fields(self)
        checked("shard", self.shard, within(0, self.shards - 1))
        if isinstance(self.rules, Rules) and self.rules.min_items > self.max_items:
            raise InputError("min_items", "this is above the largest look", "raise --max-items")
