"""Results as JSON Lines, CSV or Parquet, by the file's suffix."""

import csv
import itertools
import json
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.files import replacing, writing_to
from data_pipeline.io.lines import objects
from data_pipeline.io.tables import read_table

ROW_GROUP = 50_000
LISTS = ("items", "seed")


def write_results(records: Iterable[Mapping[str, Any]], line: type, out: Path | None) -> None:
    """Streams to standard output, or to a file that becomes `out` once all is well.

    `line` is the records' TypedDict, which fixes the columns even where there is no record.
    """
    suffix = out.suffix.casefold() if out else ""
    schema = pa.schema(_arrow_type(line))
    if out and suffix == ".parquet":
        from pyarrow import parquet

        with replacing(out, "wb") as file, parquet.ParquetWriter(file, schema) as writer:
            for group in itertools.batched(records, ROW_GROUP):
                writer.write_table(pa.Table.from_pylist(group, schema))
        return
    with writing_to(out) as file:
        if suffix != ".csv":
            file.writelines(json.dumps(record) + "\n" for record in records)
            return
        table = csv.writer(file, lineterminator="\n")
        table.writerow(schema.names)
        table.writerows([_cell(record[name]) for name in schema.names] for record in records)


def read_results(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line that `write_results` wrote, after its place. In CSV all but lists stay text."""
    suffix, where = path.suffix.casefold(), str(path)
    try:
        if suffix == ".parquet":
            from pyarrow import parquet

            lines = enumerate(parquet.read_table(path).to_pylist(), 1)
            yield from ((f"{path}, row {number}", line) for number, line in lines)
        elif suffix == ".csv":  # which a spreadsheet may have saved again
            table = read_table(path, ["items"], {}, bad := BadRows())
            bad.refuse()
            for row in range(len(table.lines)):
                where = table.where(row)
                cells = {name: x[row] for name, x in table.columns.items()}
                yield (
                    where,
                    cells | {name: json.loads(cells[name]) for name in LISTS if name in cells},
                )
        else:
            yield from ((f"{path}, line {number}", line) for number, line in objects(path))
    except InputError:
        raise
    except ValueError as error:
        remedy = 'give a file of results, whose ids are in lists like ["007", "A1"]'
        raise InputError(where, f"this cannot be read ({error!s:.100})", remedy) from None


def _arrow_type(kind: Any) -> pa.DataType:
    if typing.is_typeddict(kind):
        return pa.struct({name: _arrow_type(x) for name, x in typing.get_type_hints(kind).items()})
    if typing.get_origin(kind) in (list, types.UnionType):
        inner = _arrow_type(typing.get_args(kind)[0])
        return pa.list_(inner) if typing.get_origin(kind) is list else inner
    return {str: pa.string(), float: pa.float64(), bool: pa.bool_()}[kind]


def _cell(value: Any) -> Any:
    """Lists are JSON, in which no spreadsheet takes an id for a number, a date or a formula."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return json.dumps(value) if isinstance(value, list) else value
