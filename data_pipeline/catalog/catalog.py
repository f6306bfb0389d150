"""A shop's products."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Bool, Int

from data_pipeline.catalog.categories import CODE
from data_pipeline.catalog.columns import (
    ALIASES,
    EXTERNAL,
    FLAW,
    GARMENT,
    PHOTO_DIGEST,
    PRODUCT,
    WEAR,
)
from data_pipeline.catalog.garments import NOT_WORN, OF_CATEGORY, Garment
from data_pipeline.catalog.labels import first_alike, first_rows
from data_pipeline.catalog.vocabulary import kind_of
from data_pipeline.io.errors import InputError
from data_pipeline.io.tables import plain

SELLABLE = "ok"


def held_name(image: str) -> str | None:
    """Where the prepared folder keeps a photo that has no file of its own."""
    if not image[:8].lower().startswith(("http://", "https://", "held:")):
        return None
    name = hashlib.sha256(image.encode()).hexdigest()
    return f"{name[:2]}/{name[2:32]}"


@dataclass(frozen=True, eq=False)
class Catalog:
    """N products, each one colourway.

    Every column is text; `id`, `image` and `category` are there.
    """

    table: pa.Table
    photo_root: Path
    held_root: Path  # for photos that came by address or inside another file
    where: Callable[[int], str] = "catalogue row {}".format  # names a row in messages
    variants: pa.Table | None = None  # a row for each size, if any product has several

    def __len__(self) -> int:
        return self.table.num_rows

    def take(self, rows: np.ndarray) -> Self:
        table = self.table.take(rows)
        return dataclasses.replace(self, table=table, where=lambda row: self.where(rows[row]))

    def column(self, name: str) -> list[str]:
        """A column's cells; empty ones if the catalogue lacks it."""
        if name in self.table.column_names:
            return self.table[name].to_pylist()
        return [garment.role for garment in self.garments] if name == "role" else [""] * len(self)

    def cell(self, name: str, row: int) -> str:
        return self.table[name][row].as_py() if name in self.table.column_names else ""

    def title(self, row: int) -> str:
        return (
            self.cell("title", row) or self.cell("subcategory", row) or self.cell("category", row)
        )

    def named(self, column: str) -> str:
        """Our name for a column that a user names, which must exist."""
        if plain(column) not in (*self.table.column_names, "role"):
            names = ", ".join(name for name in self.table.column_names if " " not in name)
            raise InputError(column, "the catalogue has no such column", f"use one of {names}")
        return plain(column)

    def labels(self, *names: str) -> np.ndarray:
        """[N] int32, equal where these columns are, whatever their case."""
        cells = zip(*(map(str.casefold, self.column(self.named(n))) for n in names), strict=True)
        codes: dict[tuple[str, ...], int] = {}
        return np.array([codes.setdefault(row, len(codes)) for row in cells], np.int32)

    def rows_of(self, ids: Sequence[str], where: str) -> list[int]:
        is_list = isinstance(ids, list | tuple | np.ndarray)
        if not is_list or not all(isinstance(item, str) for item in ids):
            problem = f"{ids!r:.60} is not a list of ids"
            raise InputError(where, problem, 'write them as text: ["007", "A1"]')
        if unknown := [item for item in ids if item not in self.rows]:
            problem = f"unknown item id {unknown[0]!r:.80}"
            raise InputError(where, problem, "use an id of the prepared catalogue")
        return [self.rows[item] for item in ids]

    def ids_of(self, rows: Sequence[int] | np.ndarray, given: Sequence[str] = ()) -> list[str]:
        """Of a set that may be padded with negative rows.

        A product keeps the id that it was `given` by.
        """
        called = {self.rows[item]: item for item in given}
        return [called.get(row) or self.ids[row] for row in np.asarray(rows).tolist() if row >= 0]

    def photo(self, row: int) -> Path:
        return self.path_of(self.cell("image", row))

    def path_of(self, image: str) -> Path:
        # Tables saved on Windows part their paths with backslashes.
        name = held_name(image)
        return self.held_root / name if name else self.photo_root / image.replace("\\", "/")

    @functools.cached_property
    def ids(self) -> list[str]:
        return self.column("id")

    @functools.cached_property
    def rows(self) -> dict[str, int]:
        """By a product's own id, that of any of its variants, or one that it has had."""
        aliases = enumerate(self.column(ALIASES))
        rows = {item: row for row, cell in aliases if cell for item in cell.split("\n")}
        if self.variants is not None:
            variants, products = self.by_variant
            rows |= zip(variants.ids, products.tolist(), strict=True)
        return rows | {item: row for row, item in enumerate(self.ids) if item}

    @functools.cached_property
    def by_variant(self) -> tuple["Catalog", Int[np.ndarray, "V"]]:
        """A catalogue with a row for each variant, and each one's product."""
        if self.variants is None:
            return self, np.arange(len(self))
        products = pc.index_in(self.variants[PRODUCT], self.table["id"].combine_chunks())
        table = self.variants.filter(products.is_valid())
        return dataclasses.replace(
            self, table=table, variants=None
        ), products.drop_null().to_numpy()

    @functools.cached_property
    def garments(self) -> list[Garment]:
        return list(map(functools.cache(_garment), *map(self.column, (GARMENT, WEAR, "category"))))

    @functools.cached_property
    def statuses(self) -> list[str]:
        """`ok`, or why each product cannot stand in a look."""
        flaws = zip(self.column(FLAW), self.garments, self.in_stock.tolist(), strict=True)
        return [
            flaw
            or (NOT_WORN if garment.slot == NOT_WORN else "")
            or (SELLABLE if in_stock else "out of stock")
            for flaw, garment, in_stock in flaws
        ]

    @functools.cached_property
    def sellable(self) -> Bool[np.ndarray, "N"]:
        return np.array([status == SELLABLE for status in self.statuses], bool)

    @functools.cached_property
    def flawed(self) -> Bool[np.ndarray, "N"]:
        """Which products are hidden, or have no photo of their own."""
        return np.array(list(map(bool, self.column(FLAW))), bool)

    @functools.cached_property
    def categories(self) -> np.ndarray:
        """[N] int32 places in CATEGORIES."""
        return np.array([CODE[name] for name in self.column("category")], np.int32)

    @functools.cached_property
    def prices(self) -> np.ndarray:
        """[N] NaN where there is none."""
        return np.array([cell or "nan" for cell in self.column("price")], float)

    @functools.cached_property
    def in_stock(self) -> np.ndarray:
        """[N]."""
        return np.array([cell != "false" for cell in self.column("in_stock")])

    @functools.cached_property
    def is_external(self) -> np.ndarray:
        """[N] which rows are photos from outside the catalogue."""
        return np.array(list(map(bool, self.column(EXTERNAL))))

    def codes(self, name: str, *neutral: str) -> Int[np.ndarray, "N"]:
        """Labels of a column's cells; -1 for an empty or a `neutral` one."""
        codes = dict.fromkeys(["", *neutral], -1)
        return np.array([codes.setdefault(x, len(codes)) for x in self.column(name)], np.int32)

    @functools.cached_property
    def kinds(self) -> Int[np.ndarray, "N"]:
        """Equal within a subcategory, and among the colours or cuts of one design."""
        named = first_alike(list(map(functools.cache(kind_of), self.column("subcategory"))))
        designs = (first_alike(self.column(name)) for name in ("group_id", PHOTO_DIGEST))
        return first_rows(self.categories, named)[first_rows(self.categories, *designs)]


def _garment(name: str, wear: str, category: str) -> Garment:
    return Garment(name, wear) if name else OF_CATEGORY[category]
