"""Tables as people save them, read as columns of text so that `007` stays `007`."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.records import Record, readings

HEADER_WITHIN = 20  # rows; titles and notes may stand above the header

Missing = list[tuple[str, str]]  # our columns, and the headers that they need


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]
    lines: Sequence[int]  # where each row starts in the file; 0 for one that is no item

    @classmethod
    def of(cls, path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Self:
        """From a layout that is no table. Messages then name a row by its first cell."""
        columns = [list(column) for column in zip(*rows, strict=True)]
        if not columns:
            raise InputError(path, "there are no items or no outfits here", "check the download")
        return cls(path, dict(zip(header, columns, strict=True)), [-1] * len(columns[0]))

    def where(self, row: int) -> str:
        if self.lines[row] > 0:
            return f"{self.path}, row {self.lines[row]}"
        name, cells = next(iter(self.columns.items()))
        return f"{self.path}, {name} {cells[row]}"


def read_table(
    path: Path, required: Sequence[str], renames: Mapping[str, str], bad: BadRows
) -> Table:
    """Reads a table whose header holds `required`. `renames` maps our column names to theirs."""
    theirs = {ours: ours for ours in required} | {
        ours: plain(name) for ours, name in renames.items()
    }
    table = read_columns(
        path, lambda header: [x for x in theirs.items() if x[1] not in header], bad
    )
    renamed = {ours: table.columns[name] for ours, name in theirs.items()}
    return Table(path, table.columns | renamed, table.lines)


def read_columns(path: Path, missing: Callable[[list[str]], Missing], bad: BadRows) -> Table:
    """Reads a table under the first row that, as a header, has nothing `missing`."""
    header, records = _find_header(path, missing)
    cells: list[list[str]] = [[] for _ in header]
    lines: list[int] = []
    named = max(place for place, name in enumerate(header) if name) + 1
    for line, record in records:
        record = [cell.strip() for cell in record]
        if not any(record):
            continue
        if any(record[len(header) :]) or len(record) < named:
            problem = f"{len(record)} cells stand under a header of {len(header)}"
            bad.add(
                f"{path}, row {line}",
                problem,
                "give every column a cell, and quote any that holds the delimiter",
            )
            line = 0
        lines.append(line)
        for column, cell in zip(cells, record + [""] * len(header), strict=False):
            column.append(cell)
    if not lines:
        raise InputError(path, "there are no rows under the header", "add some")

    columns = {name: column for name, column in zip(header, cells, strict=True) if name}
    if twice := [name for name in columns if header.count(name) > 1]:
        raise InputError(path, f"column {twice[0]!r} stands twice in the header", "rename one")
    return Table(path, columns, lines)


def plain(name: str) -> str:
    """A column's name as we keep it."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _find_header(
    path: Path, missing: Callable[[list[str]], Missing]
) -> tuple[list[str], Iterable[Record]]:
    """The header and the records under it, in the first reading of the file that has one."""
    closest = (len(missing([])) + 1, 1, missing([]))
    for records in readings(path):
        for line, record in itertools.islice(records, HEADER_WITHIN):
            header = [plain(name) for name in record]
            if not (lacking := missing(header)):
                return header, records
            closest = min(closest, (len(lacking), line, lacking))
    _, line, ((ours, theirs), *_) = closest
    template = " or a template such as image=images/{id}.jpg" * (ours == "image")
    remedy = f"add it, or name yours with --column {ours}=NAME{template}"
    raise InputError(f"{path}, row {line}", f"the header has no column {theirs!r}", remedy)
