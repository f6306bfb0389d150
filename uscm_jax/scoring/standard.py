"""Whether an outfit is fit to publish: by the critic's approval, or else by the model's score."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np
from jaxtyping import Float, Int

from data_pipeline.catalog import roles
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.outfits.sets import EMPTY, padded
from uscm_jax.scoring.index import Index
from uscm_jax.taste import critic


class ScoreLine(TypedDict):
    items: list[str]
    score: float
    unwearable: str | None
    approval: float | None
    passes: bool


class Rating(NamedTuple):
    score: float
    approval: float | None  # None where the features have no critic
    merit: float  # whichever of the two decides
    passes: bool


@dataclass(frozen=True)
class Standard:
    index: Index
    catalog: Catalog
    mark: float = -math.inf  # the least merit that passes
    by_critic: bool = False

    def ratings(self, sets: Sequence[Sequence[int]]) -> Iterator[Rating]:
        approvals: Sequence[float | None] = [None] * len(sets)
        if self.index.critic and sets:
            approvals = self._approvals(padded(sets)).tolist()
        for score, approval in zip(self.index.scores(sets), approvals, strict=True):
            merit = approval if self.by_critic and approval is not None else score
            yield Rating(score, approval, merit, merit >= self.mark)

    def lines(
        self, outfits: Sequence[Sequence[str]], sets: Sequence[Sequence[int]]
    ) -> Iterator[ScoreLine]:
        for ids, rows, rating in zip(outfits, sets, self.ratings(sets), strict=True):
            fault = self.fault(rows)
            yield ScoreLine(
                items=list(ids),
                score=round(rating.score, 6),
                unwearable=fault,
                approval=rounded(rating.approval),
                passes=rating.passes and not fault,
            )

    def merits(self, sets: Int[np.ndarray, "R S"]) -> Float[np.ndarray, "R"]:
        return self._approvals(sets) if self.by_critic else self.index.values(sets)

    def blame(self, sets: Int[np.ndarray, "R S"]) -> Float[np.ndarray, "R S"]:
        """The critic's."""
        return critic.blame(self.index.critique(sets).risks, sets.shape[1])

    def fault(self, rows: Sequence[int]) -> str | None:
        garments = self.catalog.garments
        return roles.fault(tuple(garments[row] for row in rows if row != EMPTY))

    def _approvals(self, sets: Int[np.ndarray, "R S"]) -> Float[np.ndarray, "R"]:
        """The critic has seen few outfits that cannot be worn, and no reviewer would pass one."""
        return self.index.approvals(sets) * [not self.fault(rows) for rows in sets.tolist()]


def rounded(approval: float | None) -> float | None:
    return None if approval is None else round(approval, 3)
