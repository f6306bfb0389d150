"""Writing results as JSON Lines, CSV or Parquet, by the file's suffix."""

import csv
import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from data_pipeline.io.files import replacing, writing_to

ROW_GROUP = 50_000


def write_results(records: Iterable[dict[str, Any]], out: Path | None) -> None:
    """Streams to standard output, or to a file that becomes `out` once all is well."""
    suffix, records = out.suffix.casefold() if out else "", iter(records)
    if out and suffix == ".parquet":
        import pyarrow as pa
        from pyarrow import parquet

        groups = iter(lambda: list(itertools.islice(records, ROW_GROUP)), [])
        first = pa.Table.from_pylist(next(groups, []))
        with replacing(out, "wb") as file, parquet.ParquetWriter(file, first.schema) as writer:
            writer.write_table(first)
            for group in groups:
                writer.write_table(pa.Table.from_pylist(group, first.schema))
        return
    with writing_to(out) as file:
        if suffix != ".csv":
            file.writelines(json.dumps(record) + "\n" for record in records)
            return
        table = csv.writer(file, lineterminator="\n")
        for number, record in enumerate(records):
            if not number:
                table.writerow(record)
            table.writerow(map(_cell, record.values()))


def _cell(value: Any) -> Any:
    """Ids stand inside JSON lists, which no spreadsheet takes for a formula, number or date."""
    return json.dumps(value) if isinstance(value, list) else value
