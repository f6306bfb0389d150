"""A merchandiser's verdicts: JSON Lines of `items`, `verdict` and perhaps `seed`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from data_pipeline.io.errors import InputError
from data_pipeline.io.lines import objects

APPROVED, REJECTED = "approved", "rejected"


class StoredLook(NamedTuple):
    """A look as a file gives it."""

    seed: tuple[str, ...]
    added: tuple[str, ...]

    @classmethod
    def of(cls, line: Mapping[str, Any], where: str) -> Self:
        """Without a seed, the first item is."""
        items, seed = line.get("items"), line.get("seed")
        seed = [seed] if isinstance(seed, str) else seed
        for ids in items, seed or items:
            if not ids or not isinstance(ids, list) or not all(isinstance(x, str) for x in ids):
                raise InputError(
                    where, f"{ids!r:.60} is not a list of ids", 'write them as text: ["007", "A1"]'
                )
        assert items is not None
        seed = tuple(dict.fromkeys(seed or items[:1]))
        return cls(seed, tuple(item for item in dict.fromkeys(items) if item not in seed))

    @property
    def items(self) -> tuple[str, ...]:
        return self.seed + self.added


class Verdicts(NamedTuple):
    approved: Sequence[StoredLook] = ()  # the latest first
    rejected: Sequence[StoredLook] = ()

    @classmethod
    def read(cls, path: Path, known: Mapping[str, int]) -> Self:
        """A later line overrides an earlier one on the same products, whose rows are `known`."""
        latest: dict[frozenset[int | str], tuple[str, list[StoredLook]]] = {}
        for look, verdict in read_verdicts(path):
            key, seed = products(look.items, known), products(look.seed, known)
            earlier, looks = latest.pop(key, ("", []))
            others = [x for x in looks if earlier == verdict and products(x.seed, known) != seed]
            latest[key] = verdict, [look, *others]
        return cls(
            *(
                [
                    x
                    for verdict, looks in reversed(latest.values())
                    if verdict == wanted
                    for x in looks
                ]
                for wanted in (APPROVED, REJECTED)
            )
        )


def read_verdicts(path: Path) -> Iterator[tuple[StoredLook, str]]:
    for number, line in objects(path):
        where = f"{path}, line {number}"
        verdict = str(line.get("verdict")).strip().casefold()
        if verdict not in (APPROVED, REJECTED):
            problem = f"the verdict is {line.get('verdict')!r:.40}"
            raise InputError(where, problem, f"give {APPROVED} or {REJECTED}")
        yield StoredLook.of(line, where), verdict


def products(items: Sequence[str], known: Mapping[str, int]) -> frozenset[int | str]:
    """The same whichever of their sizes' ids name them."""
    return frozenset(known.get(item, item) for item in items)
