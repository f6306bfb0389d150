"""What steers the search: the model, and our own terms on top of its value and its policy."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

import mcts
from data_pipeline.outfits.sets import EMPTY
from uscm_jax.models.base import OutfitModel
from uscm_jax.models.category_prior import CategoryPrior, category_counts
from uscm_jax.scoring.index import evaluate_sets


class Guide(NamedTuple):
    weights: PyTree
    prior: CategoryPrior | None
    categories: Int[Any, "N"]
    caution: Float[Any, ""] = None
    bonus: Float[Any, "N"] = None

    def evaluate(
        self,
        model: OutfitModel,
        tokens: int,
        sets: Int[Array, "R S"],
        scarcity: Float[Array, "R C"] | None,
    ) -> tuple[Float[Array, "R"], mcts.Query]:
        value, intent = evaluate_sets(model, tokens, self.weights, sets)
        query = mcts.Query(jnp.zeros((len(sets), 1)) if intent is None else intent)
        if self.prior is not None:
            gains = self.prior.gains(category_counts(sets, self.categories))
            gains -= 0 if scarcity is None else scarcity
            query = query._replace(groups=gains * model.temperature)
        return value + self.steering(sets, scarcity), query

    def steering(
        self, sets: Int[Array, "B *W S"], scarcity: Float[Array, "B C"] | None
    ) -> Float[Array, "B *W"] | float:
        """What the search adds to the model's value."""
        added = 0.0 if self.bonus is None else self.bonus[sets].sum(-1, where=sets != EMPTY)
        if self.caution is not None and (taste := getattr(self.weights[1], "taste", None)):
            added -= self.caution * taste.clashes(sets)
        if self.prior is None:
            return added
        counts = category_counts(sets, self.categories)
        if scarcity is not None:
            added -= jnp.einsum("b...c,bc->b...", jnp.float32(counts), scarcity)
        return added + self.prior.log_prob(counts)
