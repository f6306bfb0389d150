"""The one error that users are meant to see, and the bad rows that are gathered into one."""

from dataclasses import dataclass, field


class InputError(ValueError):
    """Bad input. The message is one line: where, what is wrong, and the remedy."""

    def __init__(self, where: object, problem: str, remedy: str) -> None:
        super().__init__(" ".join(f"{where}: {problem}; {remedy}".splitlines()))


@dataclass
class BadRows:
    """Faults that each spoil one row, so that one pass can list them all."""

    lines: list[str] = field(default_factory=list)
    places: set[str] = field(default_factory=set)

    def add(self, where: object, problem: str, remedy: str) -> None:
        self.lines.append(str(InputError(where, problem, remedy)))
        self.places.add(str(where))

    @property
    def count(self) -> str:
        return f"{len(self.places)} bad row" + "s" * (len(self.places) != 1)

    def refuse(self) -> None:
        """Raises an InputError with a line for each fault, if there is any."""
        if self.lines:
            error = InputError(self.count, "see above", "mend them, or give --skip-bad")
            error.args = ("\n".join([*self.lines, *error.args[: len(self.lines) > 1]]),)
            raise error
