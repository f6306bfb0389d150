"""Sets of unit vectors, in which items that go together point the same way. P is their width."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

from data_pipeline.compute.precision import Dtype, product
from data_pipeline.outfits.sets import EMPTY
from uscm_jax.models.losses import contrastive

WHOLE = 2**15 - 1


def as_integers(vectors: Float[Array, "U P"]) -> Int[Array, "U P"]:
    return jnp.round(vectors * WHOLE).astype(jnp.int16)


def members(vectors: Shaped[Any, "U P"], sets: Int[Any, "*R"]) -> Float[Any, "*R P"]:
    """The vectors of these items, whether or not they are kept `as_integers`."""
    return vectors[sets] * (np.float32(1 / WHOLE) if vectors.dtype == jnp.int16 else 1)


def summed(style: Float[Array, "U P"], sets: Int[Array, "*R S"]) -> jax.Array:
    """The sum of style [U, P] over each set [..., S]."""
    return jnp.where(sets[..., None] != EMPTY, members(style, sets), 0).sum(-2)


def pair_similarity(style: Float[Array, "U P"], sets: Int[Array, "*R S"]) -> jax.Array:
    """[..., 2]: the similarities of a set's pairs, as a mean and as a sum for each member."""
    size = jnp.maximum((sets != EMPTY).sum(-1), 1).astype(jnp.float32)
    per_member = jnp.square(summed(style, sets)).sum(-1) / size - 1  # the vectors are unit length
    return jnp.stack([per_member / jnp.maximum(size - 1, 1), per_member / 4], axis=-1)


def membership(sets: Int[Array, "*R S"], items: int) -> jax.Array:
    """[B, U] whether each set [B, S] holds each item."""
    return (sets[..., None] == jnp.arange(items)[None, None]).any(1)


def leave_one_out_loss(
    style: Float[Array, "U P"],
    outfits: jax.Array,
    category: jax.Array,
    temperature: float,
    dtype: Dtype,
) -> jax.Array:
    """Each member of the outfits [B, S] must be picked by the rest from the table's items [U].

    Negatives are of the member's category and count as often as the batch uses them, so that style
    [U, P] learns what goes together and not what is popular.
    """
    picked = outfits.ravel()
    held = membership(outfits, len(style))
    others = jnp.maximum(held.sum(1, keepdims=True) - 1, 1).astype(jnp.float32)
    rest = (summed(style, outfits)[:, None] - style[outfits]) * jax.lax.rsqrt(others)[..., None]
    uses = held.sum(0, keepdims=True).astype(jnp.float32)
    logits = product(rest.reshape(len(picked), -1), style.T, dtype) / temperature
    negatives = (uses > 0) & ~jnp.repeat(held, outfits.shape[1], axis=0)
    negatives &= category[picked][:, None] == category[None]
    is_member = picked[:, None] == jnp.arange(len(style))[None]
    weighted = logits + jnp.where(is_member, 0, jnp.log(jnp.maximum(uses, 1)))
    return contrastive(weighted, picked, negatives).mean(where=picked != EMPTY)
