"""How good a checkpoint is, on the valid split's own questions or on drawn ones."""

import logging

import numpy as np
from jaxtyping import PyTree

from data_pipeline.outfits.questions import draw_questions, with_each
from data_pipeline.outfits.sets import EMPTY
from data_pipeline.store.prepared import PreparedData
from uscm_jax.core.metrics import auc, hits
from uscm_jax.models.base import Items, OutfitModel
from uscm_jax.runs.manifest import Validated
from uscm_jax.scoring.index import Index, embed_items

MOST_OUTFITS, MOST_BLANKS = 1000, 4000
WEAK_SHARE = 0.25  # of stylists' outfits score under the pass mark

log = logging.getLogger(__name__)


def renumbered(items: Items, *sets: np.ndarray) -> tuple[Items, list[np.ndarray]]:
    """The items that the sets use, and the sets as places among those."""
    rows = np.unique(np.concatenate([some[some != EMPTY] for some in sets]))
    places = [np.where(some != EMPTY, np.searchsorted(rows, some), EMPTY) for some in sets]
    return items.take(rows), [some.astype(np.int32) for some in places]


class Validation:
    def __init__(self, data: PreparedData, items: Items, training: np.ndarray) -> None:
        outfits = data.outfit_rows("valid")
        self.is_held_out = len(outfits) > 0
        if not self.is_held_out:
            log.warning("There are no valid outfits, so the last checkpoint counts as the best")
            outfits = training
        asked = data.questions("valid") or draw_questions(outfits[:MOST_OUTFITS], items.category)
        order = np.random.default_rng(0).permutation
        asked = asked.only(
            order(len(asked.outfits))[: 2 * MOST_OUTFITS], order(len(asked.blanks))[:MOST_BLANKS]
        )
        self.items, (outfits, blanks, choices) = renumbered(
            items, asked.outfits, asked.blanks, asked.choices
        )
        self.questions = asked._replace(outfits=outfits, blanks=blanks, choices=choices)

    def __call__(self, model: OutfitModel, variables: PyTree, step: int) -> Validated:
        """AUC and fill-in-the-blank by value. Their mean picks the best checkpoint."""
        index = Index(model, variables, embed_items(model, variables, self.items))
        asked = self.questions
        values = index.values(asked.outfits)
        pass_mark = float(np.quantile(values[asked.labels == 1], WEAK_SHARE))
        if not self.is_held_out:
            return Validated(step=step, selection_metric=0, pass_mark=pass_mark)
        scores = {"auc": auc(values, asked.labels)}
        if len(asked.blanks):
            values = index.values(with_each(asked.blanks, asked.choices))
            scores["fitb"] = float(hits(values.reshape(asked.choices.shape), asked.answers).mean())
        metric = sum(scores.values()) / len(scores)
        return Validated(step=step, selection_metric=metric, pass_mark=pass_mark, **scores)
