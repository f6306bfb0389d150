"""How good a checkpoint is, on questions drawn from the valid split."""

import logging
from typing import Any

import numpy as np

from data_pipeline.outfits import EMPTY
from data_pipeline.store import FeatureSet, PreparedData
from uscm_jax.evaluation.metrics import auc, hits
from uscm_jax.evaluation.questions import draw_questions, with_each
from uscm_jax.index import Index, embed_items
from uscm_jax.models.base import Items, OutfitModel

MOST_OUTFITS = 1000

log = logging.getLogger(__name__)


def used_items(
    outfits: np.ndarray, data: PreparedData, features: FeatureSet
) -> tuple[np.ndarray, Items]:
    """Outfits [O, S] renumbered over the items that they use, and those items."""
    rows = np.unique(outfits[outfits != EMPTY])
    renumbered = np.where(outfits != EMPTY, np.searchsorted(rows, outfits), EMPTY).astype(np.int32)
    return renumbered, Items(features.values[rows], data.catalog.categories[rows])


class Validation:
    def __init__(self, outfits: np.ndarray, data: PreparedData, features: FeatureSet) -> None:
        outfits, self.items = used_items(outfits[:MOST_OUTFITS], data, features)
        self.questions = draw_questions(outfits, self.items.category) if len(outfits) else None
        if self.questions is None:
            log.warning("There are no valid outfits, so the last checkpoint counts as the best")

    def __call__(self, model: OutfitModel, variables: Any) -> dict[str, float]:
        """AUC and fill-in-the-blank by value; `merit`, their mean, picks the best checkpoint."""
        if self.questions is None:
            return {"merit": 0.0}
        index, asked = (
            Index(model, variables, embed_items(model, variables, self.items)),
            self.questions,
        )
        scores = {"auc": auc(index.read(asked.outfits).value, asked.labels)}
        if len(asked.blanks):
            values = index.read(with_each(asked.blanks, asked.choices)).value
            scores["fitb"] = float(hits(values.reshape(asked.choices.shape), asked.answers).mean())
        return scores | {"merit": sum(scores.values()) / len(scores)}
