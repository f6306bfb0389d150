"""Our own terms in the search, on top of the model's value and policy. core/terms.py lists them."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.outfits.sets import EMPTY
from uscm_jax.models.category_prior import CategoryPrior, category_counts
from uscm_jax.runs.recipe import Recipe


class Steering(NamedTuple):
    """With no field set, the search is the paper's."""

    categories: Int[Any, "N"] = None
    prior: CategoryPrior | None = None
    caution: Float[Any, ""] = None  # only for a blend
    bonus: Float[Any, "N"] = None  # for each item, in the value and in the policy's logits
    pull: Float[Any, "N"] = None  # for each item, in the policy's logits alone

    def value(
        self, embedded: PyTree, sets: Int[Array, "R S"], scarcity: Float[Array, "R C"] | None
    ) -> Float[Array, "R"]:
        added = jnp.zeros(len(sets))
        if self.bonus is not None:
            added += self.bonus[sets].sum(-1, where=sets != EMPTY)
        if self.caution is not None:
            added -= self.caution * embedded.taste.clashes(sets)
        if self.prior is not None:
            counts = category_counts(sets, self.categories)
            added -= 0 if scarcity is None else (counts * scarcity).sum(1)
            added += self.prior.log_prob(counts)
        return added

    def category_logits(
        self, sets: Int[Array, "R S"], scarcity: Float[Array, "R C"] | None
    ) -> Float[Array, "R C"] | None:
        if self.prior is None:
            return None
        gains = self.prior.gains(category_counts(sets, self.categories))
        return gains if scarcity is None else gains - scarcity

    def item_logits(self) -> Float[Any, "1 N"]:
        terms = [x for x in (self.pull, self.bonus) if x is not None]
        return np.sum(terms, axis=0)[None] if terms else None


def steering_of(recipe: Recipe, catalog: Catalog, prior: CategoryPrior | None) -> Steering:
    is_cautious = recipe.caution and recipe.starter_share
    return Steering(catalog.categories, prior, np.float32(recipe.caution) if is_cautious else None)
