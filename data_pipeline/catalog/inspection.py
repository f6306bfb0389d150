"""How each product was understood."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.classifying import Doubt
from data_pipeline.catalog.columns import DOUBT


class ProductLine(TypedDict):
    id: str
    variants: list[str]
    title: str
    category: str
    role: str
    gender: str
    age_group: str
    price: float | None
    in_stock: bool
    status: str
    doubt: str


@dataclass(frozen=True)
class Product:
    line: ProductLine
    words: str  # the shop's own for its category
    flawed: bool

    @property
    def rank(self) -> tuple[int, bool]:
        """Sorts the doubtful first, and then those that are hidden or lack a photo."""
        return list(Doubt).index(Doubt(self.line["doubt"])), not self.flawed


def products_of(catalog: Catalog) -> Iterator[Product]:
    sizes: list[list[str]] = [[] for _ in range(len(catalog))]
    variants, owners = catalog.by_variant
    for item, row in zip(variants.ids, owners.tolist(), strict=True):
        sizes[row].append(item)
    names = "title", "category", "role", "gender", "age_group", DOUBT, "shop_category"
    for row, (title, category, role, gender, age_group, doubt, words) in enumerate(
        zip(*map(catalog.column, names), strict=True)
    ):
        price = float(catalog.prices[row])
        line = ProductLine(
            id=catalog.ids[row],
            variants=sizes[row],
            title=title,
            category=category,
            role=role,
            gender=gender,
            age_group=age_group,
            price=None if math.isnan(price) else price,
            in_stock=bool(catalog.in_stock[row]),
            status=catalog.statuses[row],
            doubt=doubt,
        )
        yield Product(line, words, bool(catalog.flawed[row]))
