"""Our own terms in the search, on top of the model's value and policy. core/terms.py lists them."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

import mcts
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES, CODE
from data_pipeline.outfits.sets import EMPTY
from uscm_jax.core.terms import PLENTY, SCARCITY, STARTER_WHIM
from uscm_jax.models.base import ModelOutput
from uscm_jax.models.category_prior import CategoryPrior, category_counts
from uscm_jax.runs.recipe import Recipe
from uscm_jax.scoring.index import Index
from uscm_jax.taste import critic

ALWAYS_NEEDED = [CODE[x] for x in ("tops", "bottoms", "shoes", "all-body", "other")]


class Steering(NamedTuple):
    """With no field set, the search is the paper's."""

    categories: Int[Any, "N"] = None
    prior: CategoryPrior | None = None
    bonus: Float[Any, "N"] = None  # for each item, in the value and in the policy's logits
    pull: Float[Any, "N"] = None  # for each item, in the policy's logits alone
    critic: PyTree = None  # its variables and its table
    critic_weight: float = 0.0
    whim: float = 0.0  # the length of the noise that each seed adds to its intents

    def steered(
        self, own: ModelOutput, sets: Int[Array, "R S"], temperature: float
    ) -> tuple[Float[Array, "R"], mcts.Query]:
        """The value, and the intent. The temperature turns logits into the policy's cosines."""
        value, intent = own
        query = mcts.Query(jnp.zeros((len(sets), 1)) if intent is None else intent)
        if self.critic is not None:
            critique: Any = critic.Critic().apply(*self.critic, sets)
            value += self.critic_weight * critique.worth
            wanted = self.critic_weight * temperature * critic.intent(self.critic[1], sets)
            query = mcts.Query(jnp.hstack([query.vector, wanted]))
        if self.bonus is not None:
            value += self.bonus[sets].sum(-1, where=sets != EMPTY)
        if self.prior is not None:
            counts = category_counts(sets, self.categories)
            value += self.prior.log_prob(counts)
            query = query._replace(groups=temperature * self.prior.gains(counts))
        return value, query

    def with_bonus(self, more: Float[np.ndarray, "N"] | None) -> Self:
        if more is None:
            return self
        return self._replace(bonus=more if self.bonus is None else self.bonus + more)

    def item_logits(self) -> Float[Any, "1 N"]:
        terms = [x for x in (self.pull, self.bonus) if x is not None]
        return np.sum(terms, axis=0)[None] if terms else None


def steering_of(
    recipe: Recipe, index: Index, catalog: Catalog, prior: CategoryPrior | None
) -> Steering:
    steering = Steering(catalog.categories, prior)
    if not (recipe.critic_weight and index.critic):
        return steering
    return steering.with_bonus(_scarcity(catalog))._replace(
        critic=index.critic_weights,
        critic_weight=recipe.critic_weight,
        whim=STARTER_WHIM * recipe.starter_share,
    )


def _scarcity(catalog: Catalog) -> Float[np.ndarray, "N"] | None:
    """A cost for an optional piece whose category has few to choose from, whatever the stock."""
    shown = catalog.categories[~catalog.is_external & ~catalog.flawed]
    counts = np.bincount(shown, minlength=len(CATEGORIES))
    halvings = np.log2(PLENTY / counts.clip(1, PLENTY)) * (counts > 0)
    halvings[ALWAYS_NEEDED] = 0
    return -SCARCITY * halvings[catalog.categories].astype(np.float32) if halvings.any() else None
