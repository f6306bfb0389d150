"""Stylists' outfits, as records and as padded arrays."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

SPLITS = ("train", "valid", "test")
MAX_ITEMS = 32
EMPTY = -1
BASKET = "order basket "  # starts the id of an outfit that is only what somebody bought


class Outfit(NamedTuple):
    id: str
    items: tuple[str, ...]


def padded(sets: Sequence[Sequence[int]], places: int | None = None) -> np.ndarray:
    """Sets of catalogue rows as int32 [len(sets), places]: members first, then EMPTY."""
    sizes = np.fromiter(map(len, sets), int, len(sets))
    rows = np.full((len(sets), places or sizes.max(initial=1)), EMPTY, np.int32)
    rows[np.arange(rows.shape[1]) < sizes[:, None]] = list(itertools.chain.from_iterable(sets))
    return rows


def sizes(sets: Int[np.ndarray, "R S"]) -> np.ndarray:
    """The number of members of each padded set [..., S]."""
    return (sets != EMPTY).sum(-1)


def evenly_padded(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """To one of a few widths, so that few programs are compiled."""
    return padded(rows, -(-max(map(len, rows), default=1) // 8) * 8)
