"""Cosines of pairs of items, each in a subspace that belongs to the pair's two types."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np


def type_pairs(types: int) -> int:
    return types * (types + 1) // 2


def pair_slot(one: jax.Array, other: jax.Array) -> jax.Array:
    """Numbers the unordered pairs of types from 0."""
    high = jnp.maximum(one, other)
    return high * (high + 1) // 2 + jnp.minimum(one, other)


def pairs_of(x: jax.Array, axis: int) -> tuple[jax.Array, jax.Array]:
    """The first and the second of every pair along an axis, in the order of `np.triu_indices`."""
    if (places := x.shape[axis]) == 1:
        return x, x
    first, second = np.triu_indices(places, 1)
    return x.take(first, axis, mode="clip"), x.take(second, axis, mode="clip")


class MaskedCosine(nn.Module):
    types: int
    rectify: bool  # MCN's projection ends in a ReLU

    @nn.compact
    def __call__(self, one: jax.Array, other: jax.Array, slot: jax.Array | None) -> jax.Array:
        """[...] from vectors [..., W] and their types' slot [...]; a plain cosine without one."""
        if slot is not None:
            shape = type_pairs(self.types), one.shape[-1]
            masks = self.param("masks", lambda key: 0.9 + 0.7 * jax.random.normal(key, shape))
            mask = jax.nn.one_hot(slot, len(masks)) @ masks  # a gather's gradient is slow
            one, other = (nn.relu(x * mask) if self.rectify else x * mask for x in (one, other))
        lengths = jnp.square(one).sum(-1) * jnp.square(other).sum(-1)
        return (one * other).sum(-1) * jax.lax.rsqrt(lengths + 1e-8)

    def sparsity(self) -> jax.Array:
        """The masks' mean L1 norm."""
        return jnp.abs(self.get_variable("params", "masks")).sum(1).mean()
