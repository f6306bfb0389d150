"""The file formats of tables, each as numbered rows of text with the header among them."""

import contextlib
import csv
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

from data_pipeline.io import documents
from data_pipeline.io.errors import InputError
from data_pipeline.io.files import read_bytes, read_text, suffix_of
from data_pipeline.io.lines import objects

DELIMITERS = ",;\t|"

LONGEST_CELL = 2**24  # a description may hold pictures

Record = tuple[int, list[str]]


def readings(path: Path) -> Iterator[Iterator[Record]]:
    """The ways to read a file: one for each delimiter of a text, or each sheet of a workbook."""
    suffix = suffix_of(path)
    if suffix in (".xlsx", ".xlsm"):
        yield from _sheets(path)
    elif suffix == ".parquet":
        yield _parquet(path)
    elif suffix in (".jsonl", ".ndjson"):
        yield _of_objects(list(objects(path)))
    elif suffix == ".json":
        yield _of_objects(documents.json_items(path))
    elif suffix in (".xml", ".rss", ".atom"):
        yield _of_objects(documents.feed_items(path))
    elif suffix in (".xls", ".ods", ".numbers", ".zip"):
        raise InputError(
            path, f"{suffix} files are not read", "give CSV, xlsx, Parquet, JSON or XML"
        )
    else:
        text = read_text(path)
        head = text[:20_000]
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        for delimiter in sorted(DELIMITERS, key=head.count, reverse=True):
            if delimiter in head or delimiter == ",":
                yield _delimited(path, text, delimiter)


def _delimited(path: Path, text: str, delimiter: str) -> Iterator[Record]:
    source = io.StringIO(text, newline="")
    quoting: Any = (
        csv.QUOTE_NONE if delimiter == "\t" and not _is_quoted(text) else csv.QUOTE_MINIMAL
    )
    reader = csv.reader(
        source, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True
    )
    line = 1
    while True:
        try:
            record = next(reader)
            if reader.line_num > line and _swallows_rows(record, delimiter):
                raise csv.Error("a stray quote joins this row to the next")
            yield line, record
        except StopIteration:
            return
        except csv.Error as error:
            if reader.line_num > line or "expected after" not in str(error):
                raise InputError(f"{path}, row {line}", str(error), "check its quotes") from None
            yield line, ['"']  # too few cells: a bad row, or a sign of the wrong delimiter
        line = reader.line_num + 1


def _is_quoted(text: str) -> bool:
    """Spreadsheets quote the cells of a TSV file. In most feeds a quote is just a character."""
    try:
        records = csv.reader(io.StringIO(text, newline=""), "excel-tab", strict=True)
        return not any(_swallows_rows(record, "\t") for record in records)
    except csv.Error:
        return False


def _swallows_rows(record: list[str], delimiter: str) -> bool:
    """Whether a record of several lines would be as many whole rows without its quotes."""
    lines = delimiter.join(record).splitlines()
    return len(lines) > 1 < len(record) and {line.count(delimiter) for line in lines} == {
        len(record) - 1
    }


def _sheets(path: Path) -> Iterator[Iterator[Record]]:
    import openpyxl

    @contextlib.contextmanager
    def damage_named() -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError):
            raise InputError(path, "this is not a whole xlsx workbook", "save it again") from None

    def text(cell: Any) -> str:
        shown = _text(cell.value)
        # A spreadsheet keeps the id 007 as the number 7 in the format 000.
        is_padded = shown.isdigit() and re.fullmatch("0+", cell.number_format or "")
        return shown.zfill(len(cell.number_format)) if is_padded else shown

    def rows(sheet: Any) -> Iterator[Record]:
        width = 0
        sheet.reset_dimensions()  # some programs record too small a size
        with damage_named():
            for line, cells in enumerate(sheet.iter_rows(), 1):
                width = max(width, len(cells))
                yield line, [*map(text, cells), *[""] * (width - len(cells))]

    with damage_named():
        book = openpyxl.load_workbook(io.BytesIO(read_bytes(path)), read_only=True, data_only=True)
    yield from (rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible")


def _parquet(path: Path) -> Iterator[Record]:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(read_bytes(path)))
        line = 0
        yield line, file.schema_arrow.names
        for batch in file.iter_batches():
            for values in zip(*map(_values, batch.columns), strict=True):
                yield (line := line + 1), list(map(_text, values))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(path, "this is not a whole Parquet file", "export it again") from None


def _values(column: pa.Array) -> list[Any]:
    """Python has no nanoseconds, and would widen 19.99 in float32 to 19.9899997."""
    if pa.types.is_float32(column.type):
        return column.cast(pa.string()).cast(pa.float64()).to_pylist()
    return (column.cast(pa.string()) if pa.types.is_temporal(column.type) else column).to_pylist()


def _of_objects(numbered: list[tuple[int, dict[str, Any]]]) -> Iterator[Record]:
    names = list(dict.fromkeys(name for _, record in numbered for name in record))
    yield 1, names
    for line, record in numbered:
        yield line, [_text(record.get(name)) for name in names]


def _text(value: Any) -> str:
    if value is None or isinstance(value, bytes) or value != value:
        return ""
    if isinstance(value, list) and not any(isinstance(each, list | dict) for each in value):
        return ";".join(map(_text, value))
    if isinstance(value, float | Decimal):
        digits = f"{value:.15g}" if isinstance(value, float) else format(value.normalize(), "f")
        return digits + "0" * bool(re.search(r"\.\d{3}$", digits))  # 1.234 could pass for thousands
    if isinstance(value, list | dict | bool):
        return json.dumps(value, default=str)
    return str(value).encode(errors="replace").decode()  # JSON can hold half an emoji
