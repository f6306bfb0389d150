"""An outfit's blame in ids and words."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np

from data_pipeline.catalog.catalog import Catalog
from uscm_jax.editing.attribution import Blame
from uscm_jax.editing.reasons import Evidence, reason_for

# What the MCN paper finds that ResNet's early and late stages compare.
ASPECTS = {"colour and texture": slice(0, 2), "shape and style": slice(2, 4)}
MOSTLY = 2 / 3


class PairLine(TypedDict):
    items: list[str]
    blame: float
    layers: list[float]


class DiagnosisLine(TypedDict):
    items: list[str]
    score: float
    passes: bool
    suspects: list[str]
    pairs: list[PairLine]
    summary: str
    reason: str | None
    unwearable: str | None


class Pair(NamedTuple):
    items: tuple[str, str]
    blame: float
    layers: list[float]  # its parts, from the shallowest layer


@dataclass(frozen=True)
class Diagnosis:
    items: list[str]
    score: float
    passes: bool
    suspects: list[str]  # worst first
    pairs: list[Pair]  # worst first
    summary: str
    reason: str | None = None  # the attribute that accounts for the first suspect's blame
    unwearable: str | None = None  # why it cannot be worn, whatever its score

    def to_json(self) -> DiagnosisLine:
        pairs = [
            PairLine(items=list(items), blame=round(blame, 4), layers=[round(x, 4) for x in layers])
            for items, blame, layers in self.pairs
        ]
        return DiagnosisLine(
            items=self.items,
            score=round(self.score, 4),
            passes=self.passes,
            suspects=self.suspects,
            pairs=pairs,
            summary=self.summary,
            reason=self.reason,
            unwearable=self.unwearable,
        )


def diagnoses(
    outfits: Sequence[Sequence[str]],
    blame: Blame,
    pass_mark: float,
    catalog: Catalog,
    stages: bool,
    evidence: Evidence | None = None,
) -> Iterator[Diagnosis]:
    """`stages` says that the layers are ResNet's four, which alone can name an aspect."""
    for outfit, score, items, matrix in zip(outfits, *blame, strict=True):
        ids = list(outfit)
        layers = matrix[: len(outfit), : len(outfit)].tolist()
        pairs = [
            Pair((ids[i], ids[j]), sum(layers[i][j]), layers[i][j])
            for i, j in itertools.combinations(range(len(outfit)), 2)
        ]
        pairs.sort(key=lambda pair: -pair.blame)
        suspects = [ids[place] for place in np.argsort(-items[: len(outfit)], kind="stable")]
        passes = bool(score >= pass_mark)
        worst = next(pair for pair in pairs if suspects[0] in pair.items)
        summary = _sentence(suspects[0], worst, passes, catalog, stages)
        reason, first = None, ids.index(suspects[0])
        if evidence is not None:
            rows = [catalog.rows[item] for item in ids]
            names = [f"“{catalog.title(row)}”" for row in rows]
            reason = reason_for(first, items[first], Evidence(*(x[rows] for x in evidence)), names)
        if reason:
            summary = f"The outfit passes, though {reason.sentence}" if passes else reason.sentence
        yield Diagnosis(
            ids,
            float(score),
            passes,
            suspects,
            pairs,
            summary,
            reason.attribute if reason else None,
        )


def with_fault(diagnosis: Diagnosis, fault: str | None) -> Diagnosis:
    if fault is None:
        return diagnosis
    summary = f"The outfit cannot be worn: {fault}."
    return dataclasses.replace(
        diagnosis, passes=False, summary=summary, reason=None, unwearable=fault
    )


def _sentence(suspect: str, pair: Pair, passes: bool, catalog: Catalog, stages: bool) -> str:
    ordered = sorted(pair.items, key=lambda item: item != suspect)
    one, other = (f"“{catalog.title(catalog.rows[item])}”" for item in ordered)
    if passes:
        return f"The outfit passes. Its weakest piece is {one}."
    if pair.blame <= 0:
        return f"{one} is the weakest piece, though it clashes with no single other."
    against = [max(part, 0) for part in pair.layers]
    aspects = [
        name for name, part in ASPECTS.items() if sum(against[part]) >= MOSTLY * sum(against)
    ]
    aspect = f", mostly in {aspects[0]}" if stages and aspects else ""
    return f"{one} clashes most with {other}{aspect}."
