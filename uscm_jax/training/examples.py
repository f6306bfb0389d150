"""All that a run learns from: outfits, baskets and verdicts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Int

from data_pipeline.io.errors import InputError
from data_pipeline.outfits.sets import BASKET, EMPTY, MAX_ITEMS, padded
from data_pipeline.outfits.verdicts import StoredLook, Verdicts
from data_pipeline.store.prepared import PreparedData


class Examples(NamedTuple):
    outfits: Int[np.ndarray, "O S"]
    is_styled: Bool[np.ndarray, "O"]  # false for a basket
    rejected: Int[np.ndarray, "R _"]

    @classmethod
    def of(cls, data: PreparedData, verdicts: Path | str | None) -> Self:
        known = data.catalog.rows
        judged = Verdicts.read(Path(verdicts), known) if verdicts else Verdicts()

        def rows(looks: Sequence[StoredLook], whole: bool) -> list[list[int]]:
            """A rejected look must be whole: the piece that has left may have been its fault."""
            kept = (x.items for x in looks if not whole or all(item in known for item in x.items))
            sets = (
                tuple(sorted({known[item] for item in items if item in known})) for items in kept
            )
            return [list(each) for each in dict.fromkeys(sets) if 1 < len(each) <= MAX_ITEMS]

        own = [outfit[outfit != EMPTY].tolist() for outfit in data.outfit_rows("train")]
        is_styled = [not outfit.id.startswith(BASKET) for outfit in data.outfits("train")]
        approved, rejected = rows(judged.approved, False), rows(judged.rejected, True)
        if not own + approved:
            remedy = (
                "give --outfits or --baskets to prepare, or --verdicts here, or use the starter"
            )
            raise InputError(data.folder, "there are no training outfits", remedy)
        both = padded(own + approved + rejected)
        count = len(own + approved)
        return cls(both[:count], np.array(is_styled + [True] * len(approved)), both[count:])
