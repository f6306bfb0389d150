"""Raters' votes, and what they add up to."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydantic
from scipy import stats

from data_pipeline.io.errors import InputError
from data_pipeline.io.lines import objects
from uscm_jax.core.metrics import mean
from uscm_jax.study.cases import LETTERS, Case

Letter = Literal["A", "B", "C", "D"]


class Vote(pydantic.BaseModel):
    rater: str = pydantic.Field(min_length=1, max_length=80)
    case: int  # from 1
    choice: Letter
    unfit: list[Letter] = []  # the looks that should not be published

    def is_about(self, cases: Sequence[Case]) -> bool:
        letters = LETTERS[: len(cases[0].looks)]
        return 0 < self.case <= len(cases) and {self.choice, *self.unfit} <= set(letters)


def read_votes(path: Path, cases: Sequence[Case]) -> list[Vote]:
    """A rater's last vote on a case counts."""
    votes = {}
    for number, line in objects(path):
        where = f"{path}, line {number}"
        try:
            vote = Vote.model_validate(line)
        except pydantic.ValidationError:
            raise InputError(
                where, "this is no vote", 'write {"rater": "r1", "case": 1, "choice": "A"}'
            ) from None
        if not vote.is_about(cases):
            raise InputError(
                where,
                "there is no such case or look",
                "mend or remove this line",
            )
        votes[vote.rater, vote.case] = vote
    return list(votes.values())


def tally(votes: Sequence[Vote], cases: Sequence[Case], sides: Sequence[str]) -> dict[str, Any]:
    """Intervals resample whole cases, since votes on one case are alike."""
    asked = np.array([vote.case - 1 for vote in votes], int)
    letters = [[LETTERS[cases[at].sides.index(side)] for at in asked] for side in range(len(sides))]
    won = np.array(
        [[x == vote.choice for x, vote in zip(own, votes, strict=True)] for own in letters]
    )
    unfit = np.array(
        [[x in vote.unfit for x, vote in zip(own, votes, strict=True)] for own in letters]
    )
    return {
        "votes": len(votes),
        "raters": len({vote.rater for vote in votes}),
        "cases": len(set(asked)),
        "sides": {
            side: {"preferred": mean(won[at], asked), "unfit": mean(unfit[at], asked)}
            for at, side in enumerate(sides)
        },
        "chi_squared_p": float(stats.chisquare(won.sum(1)).pvalue) if votes else None,
        **_agreement(asked, won),
    }


def _agreement(asked: np.ndarray, won: np.ndarray) -> dict[str, float | None]:
    """How often two raters of one case choose alike, and Fleiss's kappa."""
    counts = np.array([np.bincount(asked, wins, 1) for wins in won])
    counts = counts[:, counts.sum(0) > 1]
    if not counts.size:
        return {"agreement": None, "kappa": None}
    raters = counts.sum(0)
    agreement = float(np.mean((counts * (counts - 1)).sum(0) / (raters * (raters - 1))))
    chance = float(np.square(counts.sum(1) / counts.sum()).sum())
    return {
        "agreement": agreement,
        "kappa": (agreement - chance) / (1 - chance) if chance < 1 else None,
    }
