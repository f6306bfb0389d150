"""The one error that users are meant to see, and the bad rows that are gathered into one."""

from collections.abc import Sequence
from dataclasses import dataclass, field


class InputError(ValueError):
    """Bad input: where it is, what is wrong, and the remedy. Its message is one line.

    Where there are several `faults`, each has a line of its own above that one.
    """

    def __init__(
        self, where: object, problem: str, remedy: str, faults: Sequence[str] = ()
    ) -> None:
        self.where = str(where)
        self.problem = problem
        self.remedy = remedy
        line = " ".join(f"{where}: {problem}; {remedy}".splitlines())
        super().__init__("\n".join([*faults, line]))


@dataclass
class BadRows:
    """Faults that each spoil one row, so that one pass can list them all."""

    errors: list[InputError] = field(default_factory=list)

    def add(self, where: object, problem: str, remedy: str) -> None:
        self.errors.append(InputError(where, problem, remedy))

    @property
    def lines(self) -> list[str]:
        return list(map(str, self.errors))

    @property
    def count(self) -> str:
        rows = len({error.where for error in self.errors})
        return f"{rows} bad row" + "s" * (rows != 1)

    def refuse(self) -> None:
        if len(self.errors) > 1:
            raise InputError(self.count, "see above", "mend them, or give --skip-bad", self.lines)
        if self.errors:
            raise self.errors[0]
