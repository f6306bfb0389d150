"""An order-invariant transformer over sets, which spends its products on real tokens only.

Dense layers see a pack's T tokens end to end. Attention sees them on a grid, one set a row.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from data_pipeline.compute.precision import Dtype, Linear
from data_pipeline.outfits.sets import EMPTY
from uscm_jax.models.base import Sets, dropout

LONGEST_BROADCAST = 10  # up to this many tokens, broadcasting beats many tiny matrix products


@dataclass(frozen=True)
class EncoderSize:
    """The defaults are the paper's."""

    width: int = 512
    layers: int = 6
    heads: int = 16
    feedforward: int = 2024
    dropout: float = 0.3


class Packing(NamedTuple):
    """Maps between tokens [G, T] and the grid [G, R, 1 + S], with task tokens in column 0."""

    token_at: Int[Array, "G R 1+S"]
    cell_of: Int[Array, "G T"]  # into the flattened grid
    present: Bool[Array, "G R 1+S"]

    @classmethod
    def of(cls, sets: Sets) -> Self:
        members = sets.rows != EMPTY
        present = jnp.concatenate([members[..., :1], members], axis=-1)
        flat = present.reshape(len(present), -1)
        token_at = jnp.maximum(jnp.cumsum(flat, axis=1) - 1, 0).reshape(present.shape)
        cell_of = jax.vmap(lambda cells: jnp.nonzero(cells, size=sets.tokens)[0])(flat)
        return cls(token_at, cell_of, present)

    def spread(self, tokens: jax.Array) -> jax.Array:
        return _take(tokens, self.token_at)

    def pack(self, grid: jax.Array) -> jax.Array:
        return _take(grid.reshape(len(grid), -1, *grid.shape[3:]), self.cell_of)

    def task_tokens(self, tokens: jax.Array) -> jax.Array:
        return _take(tokens, self.token_at[..., 0])


@jax.vmap
def _take(rows: jax.Array, index: jax.Array) -> jax.Array:
    return rows.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


class Layer(nn.Module):
    """A pre-norm encoder layer."""

    size: EncoderSize
    dtype: Dtype

    def setup(self) -> None:
        width, dtype = self.size.width, self.dtype
        self.attention_norm, self.feedforward_norm = nn.LayerNorm(1e-5), nn.LayerNorm(1e-5)
        self.query, self.key = Linear(width, dtype), Linear(width, dtype, use_bias=False)
        self.value, self.mix = Linear(width, dtype), Linear(width, dtype)
        self.expand, self.contract = Linear(self.size.feedforward, dtype), Linear(width, dtype)

    def __call__(self, x: jax.Array, packing: Packing, task_only: bool, train: bool) -> jax.Array:
        """Tokens [G, T, W] to the same, or to the task tokens [G, R, W] alone."""
        normed = self.attention_norm(x)
        keys, values = packing.spread(self.key(normed)), packing.spread(self.value(normed))
        if task_only:
            queries = self.query(packing.task_tokens(normed))[:, :, None]
            mixed = self._attend(queries, keys, values, packing.present, train)[:, :, 0]
            return self._finish(packing.task_tokens(x), mixed, train)
        queries = packing.spread(self.query(normed))
        mixed = packing.pack(self._attend(queries, keys, values, packing.present, train))
        return self._finish(x, mixed, train)

    def alone(self, x: jax.Array, train: bool) -> jax.Array:
        """Tokens [U, W], each a set of its own: attention then passes the value through."""
        return self._finish(x, self.value(self.attention_norm(x)), train)

    def _attend(
        self,
        queries: jax.Array,
        keys: jax.Array,
        values: jax.Array,
        present: jax.Array,
        train: bool,
    ) -> jax.Array:
        q, k, v = (x.reshape(*x.shape[:3], self.size.heads, -1) for x in (queries, keys, values))
        if q.shape[2] > LONGEST_BROADCAST:
            logits = jnp.einsum("grqhd,grkhd->grhqk", q, k) * q.shape[-1] ** -0.5
            weights = nn.softmax(jnp.where(present[:, :, None, None], logits, -1e9))
            weights = dropout(self, weights, self.size.dropout, train)
            return jnp.einsum("grhqk,grkhd->grqhd", weights, v).reshape(queries.shape)
        logits = (q[:, :, :, None] * k[:, :, None]).sum(-1) * q.shape[-1] ** -0.5
        weights = nn.softmax(jnp.where(present[:, :, None, :, None], logits, -1e9), axis=3)
        weights = dropout(self, weights, self.size.dropout, train)
        return (weights[..., None] * v[:, :, None]).sum(3).reshape(queries.shape)

    def _finish(self, x: jax.Array, mixed: jax.Array, train: bool) -> jax.Array:
        rate = self.size.dropout
        x += dropout(self, self.mix(mixed), rate, train)
        hidden = dropout(self, nn.gelu(self.expand(self.feedforward_norm(x))), rate, train)
        return x + dropout(self, self.contract(hidden), rate, train)


class SetEncoder(nn.Module):
    size: EncoderSize
    dtype: Dtype

    def setup(self) -> None:
        self.task = self.param("task", nn.initializers.normal(0.02), (1, 1, self.size.width))
        self.layers = [Layer(self.size, self.dtype) for _ in range(self.size.layers)]

    def __call__(self, table: jax.Array, sets: Sets, train: bool) -> jax.Array:
        """Each set's task token [G, R, W] after the last layer, from item tokens [U, W]."""
        packing = Packing.of(sets)
        rows = packing.pack(jnp.pad(sets.rows, ((0, 0), (0, 0), (1, 0)), constant_values=EMPTY))
        x = jnp.where(rows[..., None] == EMPTY, self.task, table[rows])
        for layer in self.layers:
            x = layer(x, packing, layer is self.layers[-1], train)
        return x

    def alone(self, x: jax.Array, train: bool) -> jax.Array:
        """The item pathway: tokens [U, W] through the same layers, without the task token."""
        for layer in self.layers:
            x = layer.alone(x, train)
        return x
