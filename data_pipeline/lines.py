"""JSON Lines in and out."""

import contextlib
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_pipeline.errors import InputError
from data_pipeline.files import read_text, writing_to


@dataclass(frozen=True)
class Lines:
    """The records of a file with one `{"items": [ids]}` a line."""

    path: Path
    records: list[dict[str, Any]]
    numbers: list[int]

    @classmethod
    def read(cls, path: Path) -> "Lines":
        records, numbers = [], []
        for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict) or "items" not in record:
                remedy = 'write one {"items": ["id", ...]} on each line'
                raise InputError(
                    f"{path}, line {number}", "this is not a JSON object with items", remedy
                )
            records.append(record)
            numbers.append(number)
        if not records:
            raise InputError(
                path, "the file is empty", 'write one {"items": ["id", ...]} on each line'
            )
        return cls(path, records, numbers)

    def field(self, name: str) -> list[Any]:
        return [record.get(name) for record in self.records]

    def where(self, record: int) -> str:
        return f"{self.path}, line {self.numbers[record]}"


@contextlib.contextmanager
def writing(out: Path | None) -> Iterator[Callable[[dict[str, Any]], object]]:
    """Yields a function that writes a result: to standard output, or to `out` once all is well."""
    with writing_to(out) as file:
        yield lambda result: file.write(json.dumps(result) + "\n")
