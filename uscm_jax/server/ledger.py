"""The verdicts file, as the studio writes it. Each change is on the disk before it is answered."""

import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import replacing
from data_pipeline.io.lines import objects
from data_pipeline.outfits.verdicts import Verdicts

Line = dict[str, Any]


class Ledger:
    def __init__(self, path: Path) -> None:
        if path.suffix.casefold() == ".gz":
            raise InputError(path, "this file is written as plain text", "name a .jsonl file")
        self.path = path

    def lines(self) -> list[Line]:
        return [line for _, line in objects(self.path)] if self.path.exists() else []

    def verdicts(self, known: Mapping[str, int]) -> Verdicts:
        return Verdicts.read(self.path, known) if self.path.exists() else Verdicts()

    def add(self, lines: Sequence[Line]) -> str:
        """Returns the name of this action, by which it can be undone."""
        action = secrets.token_hex(6)
        self._change(lambda earlier: [*earlier, *(line | {"action": action} for line in lines)])
        return action

    def remove(self, is_gone: Callable[[Line], bool]) -> None:
        self._change(lambda earlier: [line for line in earlier if not is_gone(line)])

    def _change(self, change: Callable[[list[Line]], list[Line]]) -> None:
        """The whole file is replaced, so a kill leaves no half line. Other servers wait."""
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            lines = change(self.lines())
            with replacing(self.path) as file:
                file.writelines(json.dumps(line) + "\n" for line in lines)
