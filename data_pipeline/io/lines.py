"""Files of one JSON object a line."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import read_text

LONGEST_LINE = 2**20


def objects(
    path: Path, remedy: str = "write one on each line"
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object."""
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{path}, line {number}", "this is over a million characters long", remedy
            )
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}", "this is not a JSON object", remedy)
        yield number, record


@dataclass(frozen=True)
class Lines:
    """The records of a file with one `{"items": [ids]}` a line."""

    path: Path
    records: list[dict[str, Any]]
    numbers: list[int]

    @classmethod
    def read(cls, path: Path) -> Self:
        remedy = 'write one {"items": ["id", ...]} on each line'
        records = dict(objects(path, remedy))
        if not records:
            raise InputError(path, "the file is empty", remedy)
        for number, record in records.items():
            if "items" not in record:
                raise InputError(f"{path}, line {number}", "this object has no items", remedy)
        return cls(path, list(records.values()), list(records))

    @classmethod
    def of(cls, path: Path, records: list[dict[str, Any]]) -> Self:
        return cls(path, records, list(range(1, len(records) + 1)))

    def field(self, name: str) -> list[Any]:
        return [record.get(name) for record in self.records]

    def where(self, record: int) -> str:
        return f"{self.path}, line {self.numbers[record]}"
