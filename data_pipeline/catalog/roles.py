"""What each product is for, as roles.toml has it: its place in a look, and the looks that it suits.

Axes: G places, P cores, N items.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from data_pipeline.catalog.garments import (
    CLOTHES,
    SLOTS,
    UNDRESSED,
    Garment,
    data_table,
    listed,
)

TABLE = data_table("roles.toml")
PLACES: list[str] = list(TABLE["places"])
PLACE = {name: code for code, name in enumerate(PLACES)}
MOST: Int[np.ndarray, "G"] = np.array(list(TABLE["places"].values()), np.int32)
CATEGORY_OF = np.array([SLOTS.get(x, "tops" if x == "shirt" else "accessories") for x in PLACES])
UPPERS = ("top", "shirt", "knit")
MAIN = frozenset(PLACE[x] for x in (*UPPERS, "cardigan", "jacket", "one-piece", "bottom", "shoes"))
MOST_CORES = 4

MIXES: Bool[np.ndarray, "G G"] = np.ones((len(PLACES),) * 2, bool)
for _one, _other in map(listed, TABLE["apart"]):
    MIXES[PLACE[_one], PLACE[_other]] = MIXES[PLACE[_other], PLACE[_one]] = False


class LookKind(NamedTuple):
    wear: str
    cores: list[str]
    borrows: dict[str, str] = {}
    garments: str = ""

    def is_for(self, garment: Garment) -> bool:
        return garment.wear == self.wear and garment.name in (
            listed(self.garments) or [garment.name]
        )

    def admits(self, garment: Garment) -> bool:
        borrowed = listed(self.borrows.get(garment.wear, ""))
        return (
            KINDS[look_kind(garment)] is self
            or garment.name in borrowed
            or garment.slot in borrowed
        )

    def templates(self, with_shoes: bool) -> Int[np.ndarray, "P G"]:
        cores = [core.replace("upper", upper) for core in self.cores for upper in UPPERS]
        rows = [[name in listed(core) for name in PLACES] for core in dict.fromkeys(cores)]
        templates = np.resize(np.array(rows, np.int32), (MOST_CORES, len(PLACES)))
        templates[:, PLACE["shoes"]] *= with_shoes
        return templates


KINDS = [LookKind(**entry) for entry in TABLE["looks"].values()]


def of_each(trait: Callable[[Garment], Any], garments: Sequence[Garment]) -> Int[np.ndarray, "N"]:
    return np.array(list(map(functools.cache(trait), garments)), np.int32)


def place_of(garment: Garment) -> int:
    return PLACE[TABLE["placed"].get(garment.name, garment.slot)]


def look_kind(garment: Garment) -> int:
    return next(code for code, kind in enumerate(KINDS) if kind.is_for(garment))


def unsuited(garment: Garment) -> int:
    """A bit for each kind of look that it may not join."""
    return sum(1 << code for code, kind in enumerate(KINDS) if not kind.admits(garment))


@functools.cache
def kinds_for(seed: tuple[Garment, ...]) -> tuple[int, ...]:
    """Clothes decide. Sports shoes or an ethnic scarf alone may also go with everyday clothes."""

    if clothes := [look_kind(x) for x in seed if x.slot in CLOTHES]:
        return (max(clothes),)
    return tuple(dict.fromkeys([*(look_kind(x) for x in seed if x.wear not in UNDRESSED), 0]))


def has_room(held: Sequence[Garment], newcomer: Garment) -> bool:
    places = list(map(place_of, held))
    own = place_of(newcomer)
    return bool(places.count(own) < MOST[own] and MIXES[own, places].all())


@functools.lru_cache(2**16)
def is_usual(look: tuple[Garment, ...], given: int, with_shoes: bool) -> bool:
    """Whether the search could have grown it from its first `given` pieces."""
    counts = np.bincount(list(map(place_of, look)), minlength=len(PLACES))
    return all(has_room(look[:at], look[at]) for at in range(given, len(look))) and any(
        all(map(kind.admits, look[given:])) and (counts >= kind.templates(with_shoes)).all(1).any()
        for kind in (KINDS[code] for code in kinds_for(look[:given]))
    )


@functools.lru_cache(2**16)
def fault(outfit: tuple[Garment, ...]) -> str | None:
    """Why nobody could wear these together: the first of the table's faults that they have."""

    def meeting(words: str, but: str = "") -> list[Garment]:
        names = [{x.name, x.wear, PLACES[place_of(x)]} for x in outfit]
        wanted, spared = listed(words), listed(but)
        pieces = zip(outfit, names, strict=True)
        return [x for x, own in pieces if own.intersection(wanted) and own.isdisjoint(spared)]

    for rule in TABLE["faults"]:
        for twice in listed(rule.get("twice", "")):
            if len(meeting(twice)) > 1:
                return rule["says"].format(twice)
        has_all = "has" in rule and all(meeting(x, rule.get("but", "")) for x in rule["has"])
        if has_all and not meeting(rule.get("lacks", "")):
            return rule["says"]
    return None
