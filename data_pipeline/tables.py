"""Delimited text as people save it, read as columns of text so that `007` stays `007`."""

import csv
import io
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from data_pipeline.errors import InputError
from data_pipeline.files import read_text

DELIMITERS = ",;\t|"
HEADER_WITHIN = 20  # lines; titles and notes may stand above the header


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]
    lines: list[int]  # where each row starts in the file

    def where(self, row: int) -> str:
        return f"{self.path}, row {self.lines[row]}"


def read_table(path: Path, required: Sequence[str], renames: Mapping[str, str]) -> Table:
    """Reads a table whose header holds `required`. `renames` maps our column names to theirs."""
    text = io.StringIO(read_text(path), newline="")
    theirs = {ours: _plain(name) for ours, name in renames.items()}
    skipped, delimiter = _find_header(path, text, required, theirs)
    text.seek(0)
    reader = csv.reader(
        itertools.islice(text, skipped, None),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    lines: list[int] = []
    line = skipped + 1
    try:
        header = [_plain(name) for name in next(reader)]
        cells: list[list[str]] = [[] for _ in header]
        named = max(place for place, name in enumerate(header) if name) + 1
        line = skipped + reader.line_num + 1
        for record in reader:
            record = [cell.strip() for cell in record]
            if any(record[len(header) :]) or (any(record) and len(record) < named):
                problem = f"{len(record)} cells stand under a header of {len(header)}"
                remedy = f"give every column a cell, and quote cells that hold {delimiter!r}"
                raise InputError(f"{path}, row {line}", problem, remedy)
            if any(record):
                lines.append(line)
                for column, cell in zip(cells, record + [""] * len(header), strict=False):
                    column.append(cell)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, row {line}", str(error), "check its quotes") from None
    if not lines:
        raise InputError(path, "there are no rows under the header", "add some")

    columns = {name: column for name, column in zip(header, cells, strict=True) if name}
    if twice := [name for name in columns if header.count(name) > 1]:
        raise InputError(path, f"column {twice[0]!r} stands twice in the header", "rename one")
    renamed = {ours: columns[name] for ours, name in theirs.items() if name in columns}
    return Table(path, columns | renamed, lines)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _find_header(
    path: Path, text: io.StringIO, required: Sequence[str], theirs: Mapping[str, str]
) -> tuple[int, str]:
    """The number of lines above the header, and its delimiter."""
    options = []
    for number, line in enumerate(itertools.islice(text, HEADER_WITHIN)):
        for delimiter in DELIMITERS:
            names = {_plain(name.strip().strip('"')) for name in line.split(delimiter)}
            missing = [ours for ours in required if theirs.get(ours, ours) not in names]
            options.append((len(missing), number, delimiter, missing))
    _, number, delimiter, missing = min(options, default=(0, 0, ",", list(required)))
    if missing:
        problem = f"the header has no column {theirs.get(missing[0], missing[0])!r}"
        remedy = f"add it to this CSV file, or name yours with --column {missing[0]}=NAME"
        raise InputError(f"{path}, row {number + 1}", problem, remedy)
    return number, delimiter
