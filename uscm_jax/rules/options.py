"""A shop's rules, as the user states them. This module is light enough for `uscm --help`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from data_pipeline.catalog.categories import CODE, category_code
from data_pipeline.io.errors import InputError

MOST_APART = 11  # each takes two of an item's 31 marks


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What may be added to an outfit, beside wearability. What it holds already stays."""

    include_out_of_stock: bool = False
    """Also add items whose in_stock is false."""
    mix_genders: bool = False
    """Let a look hold items of different genders."""
    mix_ages: bool = False
    """Let a look hold children's and adults' items."""
    filters: Sequence[str] = ()
    """Conditions on added items, such as colour=red,blue or brand!=Acme or price<=50."""
    match: Sequence[str] = ()
    """Columns in which added items must equal the seed."""
    apart: Sequence[str] = ()
    """Products that may not meet, as two conditions, such as "brand=Acme vs brand=Zenith"."""
    budget: float | None = None
    """The most that a look may cost, seed included."""
    require: Sequence[str] = ()
    """Categories that every look must have."""
    ban: Sequence[str] = ()
    """Categories that are never added."""
    exclude: Sequence[str] = ()
    """Ids of products that are never added."""
    min_items: int = 2
    """The smallest look."""
    max_uses: int | None = None
    """How often one product may be added in the whole job."""

    def __post_init__(self) -> None:
        for name in ("filters", "match", "apart", "require", "ban", "exclude"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        if len(self.apart) > MOST_APART or any(x.count(" vs ") != 1 for x in self.apart):
            remedy = f'give up to {MOST_APART}, each like "brand=Acme vs brand=Zenith"'
            raise InputError("apart", "these rules cannot be read", remedy)
        banned = {CODE["other"], *(category_code(name, "ban") for name in self.ban)}
        if both := [name for name in self.require if category_code(name, "require") in banned]:
            raise InputError("require", f"{both[0]} is never added", "do not require it")
        for name in ("budget", "min_items", "max_uses"):
            if (number := getattr(self, name)) is not None and not 0 < number < math.inf:
                raise InputError(name, f"{number} cannot be used", "give a positive number")

    @property
    def sides(self) -> list[str]:
        """The conditions of `apart`, in pairs."""
        return [side.strip() for rule in self.apart for side in rule.split(" vs ")]

    def refuse_cap(self) -> None:
        if self.max_uses:
            raise InputError(
                "max_uses", "a cap is for a whole job of `generate`", "leave it out here"
            )


USUAL = Rules()
