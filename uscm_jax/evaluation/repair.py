"""Diagnosis and revision, on stylists' outfits in which one item is swapped for an intruder."""

import numpy as np

from data_pipeline.outfits.sets import padded, sizes
from uscm_jax.core.metrics import Row, hits, mean
from uscm_jax.editing.attribution import FEWEST_ITEMS
from uscm_jax.evaluation.evaluation_set import EvaluationSet
from uscm_jax.scoring.index import Index
from uscm_jax.stylist import Stylist

MOST_REVISED = 1000


def planted(eval_set: EvaluationSet) -> tuple[np.ndarray, np.ndarray]:
    """Outfits [Q, S] whose first item is the intruder, and the real outfit [Q] behind each."""
    asked = eval_set.questions
    outfits = asked.filled(after=1)
    wrong = asked.choice(after=1)
    sound = (sizes(outfits) >= FEWEST_ITEMS) & (wrong != asked.choice())
    sound &= (wrong[:, None] != asked.blanks).all(1)
    return outfits[sound], asked.sources()[sound]


def diagnosis_rows(stylist: Stylist, eval_set: EvaluationSet) -> dict[str, Row]:
    """How often each method's first suspect is the intruder. The default method comes first."""
    outfits, sources = planted(eval_set)
    if not len(outfits):
        return {}
    rows: dict[str, Row] = {}
    for method in stylist.attributor.methods:
        blame = stylist.attributor.blame(outfits, method, pairs=False).items
        rows[method] = {"intruder": mean(hits(blame, np.zeros(len(blame), int)), sources)}
    return rows | {"chance": {"intruder": mean(1 / sizes(outfits), sources)}}


def revision_row(stylist: Stylist, eval_set: EvaluationSet, judge: Index) -> Row:
    """The share that revision changes, and of those the share that the judge then prefers."""
    outfits, sources = planted(eval_set)
    if not len(outfits):
        return {}
    chosen = np.random.default_rng(0).permutation(len(outfits))[:MOST_REVISED]
    before, sources = outfits[chosen], sources[chosen]
    revisions = stylist.revise([stylist.ids(outfit) for outfit in before])
    after = padded([[stylist.catalog.rows[item] for item in each.items] for each in revisions])
    changed = np.array([bool(each.swaps) for each in revisions])
    better = judge.values(after) > judge.values(before)
    return {"changed": mean(changed, sources), "improved": mean(better[changed], sources[changed])}
