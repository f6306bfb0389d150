"""From a source's table of text to sound cells in our words."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Bool

from data_pipeline.catalog import audience
from data_pipeline.catalog.cells import read_stock
from data_pipeline.ingest.prices import prices_of
from data_pipeline.io.errors import BadRows
from data_pipeline.io.tables import Table

ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checker:
    """Notes the faults of a table's rows, and which rows are still sound."""

    table: Table
    bad: BadRows
    sound: Bool[np.ndarray, "V"]

    @classmethod
    def of(cls, table: Table, bad: BadRows) -> Self:
        return cls(table, bad, np.array(table.lines) != 0)

    def cells(self, name: str) -> list[str]:
        """Empty in rows that are no items, so that those sway no reading of the others."""
        column = self.table.columns.get(name) or [""] * len(self.sound)
        return (
            column
            if all(self.table.lines)
            else [x if line else "" for x, line in zip(column, self.table.lines, strict=True)]
        )

    def refuse(self, row: int, problem: str, remedy: str) -> None:
        if self.table.lines[row]:
            self.bad.add(self.table.where(row), problem, remedy)
            self.sound[row] = False

    def convert(
        self, cells: Sequence[Any], read: Callable[[Any], Any], remedy: str, failed: Any = ""
    ) -> list[Any]:
        """Reads each different cell once. A ValueError spoils the row."""
        known = {}
        for row, cell in enumerate(cells):
            if cell not in known:
                try:
                    known[cell] = read(cell)
                except ValueError as error:
                    self.refuse(row, str(error), remedy)
        return [known.get(cell, failed) for cell in cells]


def checked_columns(checker: Checker, category_columns: Sequence[str]) -> dict[str, list[str]]:
    """The table's columns, with prices, stock, genders and age groups in our words."""
    given = checker.table.columns
    columns = {name: cells for name, cells in given.items() if not name.startswith("our ")}
    _check_ids(checker)
    if "price" in given:
        priced = (
            name for name in given if name in ("price", "currency") or name.startswith("our ")
        )
        columns["price"] = prices_of(
            {name: checker.cells(name) for name in priced}, checker.convert
        )
    if "in_stock" in given:
        cells = zip(given["in_stock"], checker.table.lines, strict=True)
        if blank := sum(not cell for cell, line in cells if line):
            log.warning("%d rows have an empty stock cell, and count as out of stock", blank)
        columns["in_stock"] = checker.convert(
            given["in_stock"], read_stock, "write true or false, or a quantity"
        )
    genders, columns["age_group"] = _audiences(checker, category_columns)
    return columns | ({"gender": genders} if "gender" in given or any(genders) else {})


def _check_ids(checker: Checker) -> None:
    first_row: dict[str, int] = {}
    for row, item in enumerate(checker.table.columns["id"]):
        if not item:
            checker.refuse(row, "the id is empty", "give every product an id")
        elif ROUNDED.fullmatch(item):
            checker.refuse(
                row, f"a spreadsheet has rounded the id to {item}", "export the column as text"
            )
        elif checker.sound[row] and first_row.setdefault(item, row) != row:
            problem = f"id {item!r} is already in row {checker.table.lines[first_row[item]]}"
            checker.refuse(row, problem, "keep one row for each id")


def _audiences(checker: Checker, category_columns: Sequence[str]) -> tuple[list[str], list[str]]:
    """Many exports name a gender only in their categories, titles or tags."""
    infant = dict.fromkeys(map(str, audience.WORDS["google_infant"]), "infant")
    paths = (
        [infant.get(x, x) for x in checker.cells(name)] for name in ("category", *category_columns)
    )
    titles = (list(map(audience.sure_words, checker.cells(name))) for name in ("title", "tags"))
    rows = list(
        zip(checker.cells("gender"), checker.cells("age_group"), *paths, *titles, strict=True)
    )
    remedy = (
        f"use one of {', '.join(audience.AGE_GROUPS)}, or give --column age_group= to ignore it"
    )
    genders, ages = zip(
        *checker.convert(rows, lambda row: audience.audience(*row), remedy, ("", "")), strict=True
    )
    if own := sorted(set(genders) - {"", *audience.GENDERS}):
        log.warning("Each of these is a gender of its own: %s", ", ".join(own[:10]))
    return list(genders), list(ages)
