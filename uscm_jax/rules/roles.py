"""What each product is for, as roles.toml has it: its place in a look, and the looks that it suits.

Axes: G places, P cores, N items.
"""

import functools
import tomllib
from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from data_pipeline.catalog.garments import (
    CLOTHES,
    EVERYDAY,
    NOT_WORN,
    SLOTS,
    UNDRESSED,
    Garment,
    listed,
)

TABLE = tomllib.loads(resources.files(__package__).joinpath("roles.toml").read_text("utf-8"))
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
            KINDS[kind_of(garment)] is self or garment.name in borrowed or garment.slot in borrowed
        )

    def templates(self) -> Int[np.ndarray, "P G"]:
        """A knit over a shirt is the knit's core, so the shirt's own does not count on one."""
        cores = [core.replace("upper", upper) for core in self.cores for upper in UPPERS]
        rows = [[name in listed(core) for name in PLACES] for core in dict.fromkeys(cores)]
        templates = np.resize(np.array(rows, np.int32), (MOST_CORES, len(PLACES)))
        templates[templates[:, PLACE["shirt"]] > 0, PLACE["knit"]] = -1
        return templates


KINDS = [LookKind(**entry) for entry in TABLE["looks"].values()]


def of_each(trait: Callable[[Garment], Any], garments: Sequence[Garment]) -> Int[np.ndarray, "N"]:
    return np.array(list(map(functools.cache(trait), garments)), np.int32)


def place_of(garment: Garment) -> int:
    return PLACE[TABLE["placed"].get(garment.name, garment.slot)]


def kind_of(garment: Garment) -> int:
    return next(code for code, kind in enumerate(KINDS) if kind.is_for(garment))


def unsuited(garment: Garment) -> int:
    """A bit for each kind of look that it may not join."""
    return sum(1 << code for code, kind in enumerate(KINDS) if not kind.admits(garment))


@functools.cache
def kinds_for(seed: tuple[Garment, ...]) -> tuple[int, ...]:
    """Clothes decide. Sports shoes or an ethnic scarf alone may also go with everyday clothes."""

    if clothes := [kind_of(x) for x in seed if x.slot in CLOTHES]:
        return (max(clothes),)
    return tuple(dict.fromkeys([*(kind_of(x) for x in seed if x.wear not in UNDRESSED), 0]))


@functools.cache
def fault(outfit: tuple[Garment, ...]) -> str | None:
    """Why nobody could wear these together. More lenient than the search; a part passes too."""
    places = [PLACES[place_of(x)] for x in outfit]
    clothes = [x for x in outfit if x.slot in CLOTHES]
    if NOT_WORN in places:
        return "one piece is not something to wear"
    for place in listed(TABLE["single"]):
        if places.count(place) > 1:
            return f"two pieces take the place of the {place}"
    if "one-piece" in places and any(x.slot == "bottom" and x.name != "leggings" for x in outfit):
        return "a one-piece is worn with a bottom"
    names = [x.name for x in clothes if x.slot != "jacket" and not x.is_general]
    if twice := next((name for name in names if names.count(name) > 1), None):
        return f"it has two of a kind ({twice})"
    if "nightwear" in (wears := {x.wear for x in clothes}) and EVERYDAY in wears:
        return "nightwear is worn with day clothes"
    if {"cardigan", "bottom", "shoes"} <= set(places) and not set(UPPERS) & set(places):
        return "the cardigan has nothing under it"
    return None
