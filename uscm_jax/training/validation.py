"""How good a checkpoint is, on the valid split's own questions or on drawn ones."""

import logging
from typing import Any

import numpy as np

from data_pipeline.outfits import EMPTY
from data_pipeline.questions import draw_questions, with_each
from data_pipeline.store import PreparedData
from uscm_jax.evaluation.metrics import auc, hits
from uscm_jax.index import Index, embed_items
from uscm_jax.models.base import Items, OutfitModel

MOST_OUTFITS, MOST_BLANKS = 1000, 4000
WEAK_SHARE = 0.25  # of stylists' outfits score under the pass mark

log = logging.getLogger(__name__)


def renumbered(items: Items, *sets: np.ndarray) -> tuple[Items, list[np.ndarray]]:
    """The items that the sets use, and the sets as places among those."""
    rows = np.unique(np.concatenate([some[some != EMPTY] for some in sets]))
    places = [np.where(some != EMPTY, np.searchsorted(rows, some), EMPTY) for some in sets]
    return items.take(rows), [some.astype(np.int32) for some in places]


class Validation:
    def __init__(self, data: PreparedData, items: Items) -> None:
        outfits = data.outfit_rows("valid")
        self.is_held_out = len(outfits) > 0
        if not self.is_held_out:
            log.warning("There are no valid outfits, so the last checkpoint counts as the best")
            outfits = data.outfit_rows("train")
        asked = data.questions("valid") or draw_questions(outfits[:MOST_OUTFITS], items.category)
        order = np.random.default_rng(0).permutation
        asked = asked.only(
            order(len(asked.outfits))[: 2 * MOST_OUTFITS], order(len(asked.blanks))[:MOST_BLANKS]
        )
        self.items, (outfits, blanks, choices) = renumbered(
            items, asked.outfits, asked.blanks, asked.choices
        )
        self.questions = asked._replace(outfits=outfits, blanks=blanks, choices=choices)

    def __call__(self, model: OutfitModel, variables: Any) -> dict[str, float]:
        """AUC and fill-in-the-blank by value; `merit`, their mean, picks the best checkpoint."""
        index = Index(model, variables, embed_items(model, variables, self.items))
        asked = self.questions
        values = index.read(asked.outfits).value
        pass_mark = {"pass_mark": float(np.quantile(values[asked.labels == 1], WEAK_SHARE))}
        if not self.is_held_out:
            return {"merit": 0.0} | pass_mark
        scores = {"auc": auc(values, asked.labels)}
        if len(asked.blanks):
            values = index.read(with_each(asked.blanks, asked.choices)).value
            scores["fitb"] = float(hits(values.reshape(asked.choices.shape), asked.answers).mean())
        return scores | {"merit": sum(scores.values()) / len(scores)} | pass_mark
