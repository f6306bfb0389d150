"""Generated looks."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypedDict

from data_pipeline.catalog.catalog import Catalog
from uscm_jax.rules.status import Status
from uscm_jax.scoring.standard import Rating, rounded


class LookLine(TypedDict):
    items: list[str]
    seed: list[str]
    score: float
    status: str
    look_id: str | None
    price: float | None
    approval: float | None


@dataclass(frozen=True)
class Look:
    items: list[str]  # starts with the seed
    seed: list[str]
    score: float  # the model's logit; higher is better
    code: Status = Status.OK
    status: str = Status.OK.value  # the code's message: `ok`, `weak`, or why there is no look
    look_id: str | None = None  # the same whenever the products are
    price: float | None = None  # None if any is unknown
    approval: float | None = None  # the chance that a reviewer would publish it

    @classmethod
    def of(
        cls,
        catalog: Catalog,
        seed: Sequence[str],
        rows: Sequence[int],
        rating: Rating,
    ) -> Self:
        """A whole look, whose `rows` start with those of the seed."""
        ids = [catalog.ids[row] for row in rows]
        price = total_price(catalog, rows)
        items = [*seed, *ids[len(seed) :]]
        code = Status.OK if rating.passes else Status.WEAK
        return cls(
            items, list(seed), rating.score, code, code.value, look_id(ids), price, rating.approval
        )

    @classmethod
    def none(cls, seed: Sequence[str], code: Status, status: str) -> Self:
        """The seed alone, not yet scored."""
        return cls(list(seed), list(seed), math.nan, code, status)

    @property
    def is_ok(self) -> bool:
        return self.code is Status.OK

    @property
    def is_whole(self) -> bool:
        return self.code in (Status.OK, Status.WEAK)

    def to_json(self) -> LookLine:
        return LookLine(
            items=self.items,
            seed=self.seed,
            score=round(self.score, 4),
            status=self.status,
            look_id=self.look_id,
            price=self.price,
            approval=rounded(self.approval),
        )


def look_id(products: Sequence[str]) -> str:
    return "L" + hashlib.sha256("\n".join(sorted(products)).encode()).hexdigest()[:15]


def total_price(catalog: Catalog, rows: Sequence[int]) -> float | None:
    total = sum(map(catalog.prices.item, rows))
    return None if math.isnan(total) else round(total, 3)
