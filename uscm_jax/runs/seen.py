"""What a run was trained on, as hashes: enough to recognise an item or an outfit in any data."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.io.errors import InputError
from data_pipeline.io.files import replacing
from data_pipeline.outfits.sets import EMPTY

FILE = "seen.npz"


class Seen(NamedTuple):
    items: np.ndarray  # uint64
    outfits: np.ndarray  # uint64; the sum of the members' hashes, which ignores their order

    @classmethod
    def of(cls, outfits: Int[np.ndarray, "O S"], catalog: Catalog) -> Self:
        hashes = _hashes(catalog.ids)
        return cls(np.unique(hashes[outfits[outfits != EMPTY]]), np.unique(_sums(outfits, hashes)))

    @classmethod
    def joined(cls, parts: Iterable["Seen"]) -> Self:
        return cls(*(np.unique(np.concatenate(both)) for both in zip(*parts, strict=True)))

    @classmethod
    def read(cls, run: Path) -> Self:
        try:
            with np.load(run / FILE) as stored:
                return cls(**stored)
        except Exception as error:  # NumPy passes on the errors of zipfile and zlib
            problem = f"this is missing or damaged ({type(error).__name__})"
            raise InputError(run / FILE, problem, "put back a copy, or train again") from error

    def write(self, run: Path) -> None:
        with replacing(run / FILE, "wb") as file:
            np.savez(file, items=self.items, outfits=self.outfits)

    def has_items(self, catalog: Catalog) -> np.ndarray:
        """[N]."""
        return np.isin(_hashes(catalog.ids), self.items)

    def has_outfits(self, sets: Int[np.ndarray, "R S"], catalog: Catalog) -> np.ndarray:
        """[O], for sets of catalogue rows [O, S]."""
        return np.isin(_sums(sets, _hashes(catalog.ids)), self.outfits)


def _hashes(ids: Sequence[str]) -> np.ndarray:
    return np.frombuffer(b"".join(hashlib.sha256(i.encode()).digest()[:8] for i in ids), "<u8")


def _sums(sets: Int[np.ndarray, "R S"], hashes: np.ndarray) -> np.ndarray:
    return hashes[sets].sum(1, where=sets != EMPTY)
