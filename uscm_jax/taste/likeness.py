"""The starter's taste: how alike items are in their named looks, and what clashes.

It is frozen, and any model can lean on it. Axes: U items, F features, A likeness phrases, P the
width of a taste vector, T attribute values that can clash.
"""

from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from jaxtyping import Array, Float, Int, PyTree

from data_pipeline.outfits.sets import EMPTY
from uscm_jax.core.terms import LIKENESS_SCALE, MATCHED, MATCHED_RAMP
from uscm_jax.models import pairs
from uscm_jax.models.standardising import unit
from uscm_jax.taste import attributes

FILE = attributes.STARTER / "taste.safetensors"


class Taste(NamedTuple):
    vector: Float[Array, "U P"]  # unit length, the weightiest axes first
    traits: Float[Array, "U T"]

    @classmethod
    def of(
        cls,
        weights: PyTree,
        features: Float[Array, "U F"],
        category: Int[Array, "U"],
        traits: Float[Array, "U T"],
    ) -> Self:
        """From centred features."""
        weights = jax.tree.map(jnp.float32, weights)
        views = joined_views(weights, features, answers(weights, features), category)
        return cls(unit(views @ weights["axes"]), traits)

    def likeness(self, sets: Int[Array, "*R S"]) -> Float[Array, "*R"]:
        return LIKENESS_SCALE * pairs.pair_similarity(self.vector, sets).sum(-1)

    def clashes(self, sets: Int[Array, "*R S"]) -> Float[Array, "*R"]:
        """The worst pair counts in full, however large the look, and each other adds a little."""
        traits = jnp.where(sets[..., None] != EMPTY, self.traits[sets], 0)
        vectors = pairs.members(self.vector, sets)
        costs = traits @ attributes.COSTS @ traits.mT * _unmatched(vectors @ vectors.mT)
        return jnp.sqrt(jnp.square(costs).sum((-2, -1)) / 2)

    def clashes_with(self, sets: Int[Array, "*R S"]) -> Float[Array, "*R T"]:
        """What each trait of one more item would cost."""
        return pairs.summed(self.traits, sets) @ attributes.COSTS


def shipped() -> dict[str, np.ndarray]:
    return safetensors.numpy.load_file(FILE)


def answers(weights: PyTree, features: Float[Array, "U F"]) -> Float[Array, "U A"]:
    """How much more than its category each item answers each phrase, with a mean square of 1."""
    return unit(features @ jnp.float32(weights["phrases"]).T) * len(weights["phrases"]) ** 0.5


def learnt_views(
    weights: PyTree, answered: Float[Array, "U A"], category: Int[Array, "U"]
) -> tuple[Array, Array]:
    """The phrases as each category weighs them, and a small network's reading of them."""
    weighed = answered * jnp.exp(
        3 * (weights["phrase_weights"][None] + weights["category_weights"][category])
    )
    hidden = nn.gelu(answered @ weights["hidden"] + weights["category_bias"][category])
    return unit(weighed), unit(hidden @ weights["output"])


def joined_views(
    weights: PyTree,
    features: Float[Array, "U F"],
    answered: Float[Array, "U A"],
    category: Int[Array, "U"],
) -> Array:
    """Half of a likeness is learnt, and half is that of the photos themselves."""
    learnt = jnp.concatenate(learnt_views(weights, answered, category), axis=1)
    return jnp.concatenate([learnt / 2, unit(features) / 2**0.5], axis=1)


def _unmatched(cosines: Float[Any, "*P"]) -> Float[Any, "*P"]:
    """1, falling to 0 for pieces so alike that they are a set, such as two in one print."""
    return ((MATCHED - cosines) / MATCHED_RAMP).clip(0, 1)
