"""An outfit's blame in ids and words."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np

from data_pipeline.catalog.catalog import Catalog
from uscm_jax.editing.attribution import Blame
from uscm_jax.editing.flaws import worst_flaws
from uscm_jax.scoring.standard import Standard, rounded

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
    approval: float | None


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
    reason: str | None = None  # the flaw that the critic finds in a weak outfit
    unwearable: str | None = None  # why it cannot be worn, whatever its score
    approval: float | None = None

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
            approval=rounded(self.approval),
        )


def diagnoses(
    outfits: Sequence[Sequence[str]], blame: Blame, standard: Standard, stages: bool
) -> Iterator[Diagnosis]:
    """`stages` says that the layers are ResNet's four, which alone can name an aspect."""
    catalog = standard.catalog
    sets = [[catalog.rows[item] for item in outfit] for outfit in outfits]
    flaws = worst_flaws(standard, sets) if standard.by_critic else [None] * len(sets)
    each = zip(outfits, sets, standard.ratings(sets), flaws, blame.items, blame.pairs, strict=True)
    for outfit, rows, rating, flaw, items, matrix in each:
        ids, layers = list(outfit), matrix[: len(outfit), : len(outfit)].tolist()
        pairs = [
            Pair((ids[i], ids[j]), sum(layers[i][j]), layers[i][j])
            for i, j in itertools.combinations(range(len(outfit)), 2)
        ]
        pairs.sort(key=lambda pair: -pair.blame)
        suspects = [ids[place] for place in np.argsort(-items[: len(outfit)], kind="stable")]
        worst = next(pair for pair in pairs if suspects[0] in pair.items)
        summary, reason = _sentence(suspects[0], worst, rating.passes, catalog, stages), None
        if fault := standard.fault(rows):
            summary = f"The outfit cannot be worn: {fault}."
        elif flaw and not rating.passes:  # the pieces that the sentence names come first
            summary, reason = f"The outfit is weak: {flaw.sentence}.", flaw.name
            named = [ids[place] for place in flaw.places]
            suspects = list(dict.fromkeys([*named, *suspects]))
            risks = ((i, j, risk) for (i, j), risk in flaw.pairs.items() if j < len(ids))
            pairs = [Pair((ids[i], ids[j]), risk, [risk]) for i, j, risk in risks]
            pairs.sort(key=lambda pair: -pair.blame)
        passes = rating.passes and not fault
        yield Diagnosis(
            ids, rating.score, passes, suspects, pairs, summary, reason, fault, rating.approval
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
