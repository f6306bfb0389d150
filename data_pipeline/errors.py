"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message is one line: where, what is wrong, and the remedy."""

    def __init__(self, where: object, problem: str, remedy: str) -> None:
        super().__init__(" ".join(f"{where}: {problem}; {remedy}".splitlines()))
