"""A shop's products."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from data_pipeline.categories import CODE
from data_pipeline.errors import InputError


@dataclass(frozen=True)
class Catalog:
    """N products. Every column is text; `id`, `image` and `category` are always there."""

    table: pa.Table
    photo_root: Path
    where: Callable[[int], str] = "catalogue row {}".format  # names a row in messages

    def __len__(self) -> int:
        return self.table.num_rows

    def column(self, name: str) -> list[str]:
        """A column's cells; empty ones if the catalogue lacks it."""
        return self.table[name].to_pylist() if name in self.table.column_names else [""] * len(self)

    def cell(self, name: str, row: int) -> str:
        return self.table[name][row].as_py() if name in self.table.column_names else ""

    def title(self, row: int) -> str:
        return (
            self.cell("title", row) or self.cell("subcategory", row) or self.cell("category", row)
        )

    def labels(self, *names: str) -> np.ndarray:
        """[N] int32, equal where these columns are, whatever their case."""
        if absent := [name for name in names if name not in self.table.column_names]:
            remedy = f"use one of {', '.join(self.table.column_names)}"
            raise InputError(absent[0], "the catalogue has no such column", remedy)
        cells = zip(*(map(str.casefold, self.column(name)) for name in names), strict=True)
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

    def photo(self, row: int) -> Path:
        # Tables saved on Windows part their paths with backslashes.
        return self.photo_root / self.cell("image", row).replace("\\", "/")

    @functools.cached_property
    def ids(self) -> list[str]:
        return self.column("id")

    @functools.cached_property
    def rows(self) -> dict[str, int]:
        return {item: row for row, item in enumerate(self.ids)}

    @functools.cached_property
    def categories(self) -> np.ndarray:
        """[N] int32 places in CATEGORIES."""
        return np.array([CODE[name] for name in self.column("category")], np.int32)

    @functools.cached_property
    def kinds(self) -> np.ndarray:
        """[N] int32, equal within a subcategory of a category. An item with none stands alone."""
        first: dict[tuple[int, str], int] = {}
        labels = zip(self.categories.tolist(), self.column("subcategory"), strict=True)
        kinds = [
            first.setdefault((category, name.casefold()), row) if name else row
            for row, (category, name) in enumerate(labels)
        ]
        return np.array(kinds, np.int32)
