"""A shop's products."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from data_pipeline.catalog import products
from data_pipeline.catalog.categories import CODE
from data_pipeline.catalog.vocabulary import kind_of
from data_pipeline.io.errors import InputError
from data_pipeline.io.tables import plain

# No header can give these names, since reading a table turns spaces into underscores.
PHOTO_DIGEST, EXTERNAL = "photo digest", "from outside"


def held_name(image: str) -> str | None:
    """Where the prepared folder keeps a photo that has no file of its own."""
    if not image[:8].lower().startswith(("http://", "https://", "held:")):
        return None
    name = hashlib.sha256(image.encode()).hexdigest()
    return f"{name[:2]}/{name[2:32]}"


@dataclass(frozen=True)
class Catalog:
    """N products. Every column is text; `id`, `image` and `category` are always there."""

    table: pa.Table
    photo_root: Path
    held_root: Path  # for photos that came by address or inside another file
    where: Callable[[int], str] = "catalogue row {}".format  # names a row in messages

    def __len__(self) -> int:
        return self.table.num_rows

    def take(self, rows: np.ndarray) -> "Catalog":
        table = self.table.take(rows)
        return dataclasses.replace(self, table=table, where=lambda row: self.where(rows[row]))

    def column(self, name: str) -> list[str]:
        """A column's cells; empty ones if the catalogue lacks it."""
        return self.table[name].to_pylist() if name in self.table.column_names else [""] * len(self)

    def cell(self, name: str, row: int) -> str:
        return self.table[name][row].as_py() if name in self.table.column_names else ""

    def title(self, row: int) -> str:
        return (
            self.cell("title", row) or self.cell("subcategory", row) or self.cell("category", row)
        )

    def named(self, column: str) -> str:
        """Our name for a column that a user names, which must exist."""
        if plain(column) not in self.table.column_names:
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

    def ids_of(self, rows: Sequence[int] | np.ndarray) -> list[str]:
        """Of a set that may be padded with negative rows."""
        return [self.ids[row] for row in np.asarray(rows).tolist() if row >= 0]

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
        return {item: row for row, item in enumerate(self.ids) if item}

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

    @functools.cached_property
    def genders(self) -> np.ndarray:
        """[N] int32 labels; -1 for an item that anyone wears."""
        codes = {"": -1, "unisex": -1}
        return np.array([codes.setdefault(x, len(codes)) for x in self.column("gender")], np.int32)

    @functools.cached_property
    def placeholders(self) -> np.ndarray:
        """[N] whether the photo is shared by too many products to be of any of them."""
        photos, groups = self._shared(PHOTO_DIGEST), self._shared("group_id")
        grouped = np.array(list(map(bool, self.column("group_id"))))
        return products.placeholders(photos, groups, grouped, self.categories)

    @functools.cached_property
    def products(self) -> np.ndarray:
        """[N] int32: the first row with the same `group_id` or photo, and the same category."""
        photos = np.where(self.placeholders, np.arange(len(self)), self._shared(PHOTO_DIGEST))
        return products.first_rows(self.categories, photos, self._shared("group_id"))

    @functools.cached_property
    def kinds(self) -> np.ndarray:
        """[N] int32, equal within a kind of a category, and within a product."""
        named = self._shared("subcategory", functools.cache(kind_of))
        return products.first_rows(self.categories, named)[self.products]

    def _shared(self, name: str, key: Callable[[str], str] = str) -> np.ndarray:
        """[N] the first row with the same cell. A row with an empty one stands alone."""
        first: dict[str, int] = {}
        cells = enumerate(self.column(name))
        return np.array([first.setdefault(key(cell), row) if cell else row for row, cell in cells])
