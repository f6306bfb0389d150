"""Exact top-k by inner product, without ever holding a queries x library matrix.

One pass over the library keeps only the maximum of each small block of items. The k best items
lie in the k blocks with the highest maxima, so only those are scored again and ranked.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mcts.base import EMPTY

CHUNK_ITEMS = 4096  # scores of one chunk stay in cache between the product and the maxima


class Library(NamedTuple):
    """Item latents, laid out for `top_k`."""

    latents: jax.Array  # [chunks, blocks, items in a block, D] float32, or bfloat16 as uint16
    size: jax.Array  # [] real items; the last one is repeated to fill the rest

    @classmethod
    def build(cls, latents: ArrayLike, chunk_items: int = CHUNK_ITEMS) -> "Library":
        """Lays out latents [N, D]. An item's id is its row. bfloat16 stays; the rest is float32."""
        rows = np.asarray(latents)
        # As bits, since XLA on a CPU widens a whole bfloat16 array to take a slice of it.
        rows = rows.view(np.uint16) if rows.dtype == jnp.bfloat16 else np.asarray(rows, np.float32)
        size, width = rows.shape
        # This block size balances ranking the maxima against scoring the best blocks again.
        block = 2 ** max(1, round(math.log2(size / 200) / 2))
        chunks = math.ceil(size / max(chunk_items, block))
        blocks = math.ceil(size / chunks / block)
        rows = np.pad(rows, ((0, chunks * blocks * block - size), (0, 0)), mode="edge")
        return cls(jnp.asarray(rows.reshape(chunks, blocks, block, width)), jnp.int32(size))


@functools.partial(jax.jit, static_argnames="k")
def top_k(
    library: Library,
    queries: jax.Array,
    k: int,
    held: jax.Array,
    allows: Callable[[Any, jax.Array], jax.Array] | None = None,
    states: Any = None,
) -> tuple[jax.Array, jax.Array]:
    """The k most similar items for each query, best first; ties go to the lower id.

    Args:
        library: the items to choose from.
        queries: [R, D].
        k: how many to return.
        held: [R, S] ids that a query may not get, padded with EMPTY.
        allows: a `jax.tree_util.Partial` from one query's state and ids [C] to a mask [C].
        states: pytree of [R, ...] for `allows`.

    Returns:
        Similarities [R, k] and ids [R, k]; -inf and EMPTY where too few items are allowed.
    """
    chunks, blocks, block, width = library.latents.shape
    last = library.size - 1
    dtype = jnp.bfloat16 if library.latents.dtype == jnp.uint16 else jnp.float32
    queries = queries.astype(dtype)
    columns = queries.T  # outside the loop: a transposed operand would be widened to float32

    def block_maxima(chunk: jax.Array) -> jax.Array:
        scores = jnp.dot(
            library.latents[chunk].reshape(-1, width).view(dtype),
            columns,
            precision="highest" if dtype == jnp.float32 else None,
            preferred_element_type=jnp.float32,
        )
        if allows is not None:
            ids = jnp.minimum(chunk * len(scores) + jnp.arange(len(scores)), last)
            scores = jnp.where(jax.vmap(allows, (0, None), 1)(states, ids), scores, -jnp.inf)
        scores = scores.reshape(blocks, block, -1)
        if allows is None or jax.default_backend() != "cpu":
            return scores.max(1)
        # Fused into a reduction, the mask would be computed one element at a time.
        return jax.lax.fori_loop(
            1, block, lambda j, top: jnp.maximum(top, scores[:, j]), scores[:, 0]
        )

    maxima = jax.lax.map(block_maxima, jnp.arange(chunks)).reshape(chunks * blocks, -1).T
    maxima = jnp.where(jnp.arange(chunks * blocks)[None] * block <= last, maxima, -jnp.inf)
    # Each held item can spoil one block's maximum: spare blocks are cheaper than a mask.
    _, best = jax.lax.top_k(maxima, min(k + held.shape[1], chunks * blocks))
    best = jnp.sort(best)  # ids rise along a row, which settles ties

    ids = (best[..., None] * block + jnp.arange(block)[None, None]).reshape(len(queries), -1)
    rows = library.latents.reshape(-1, block, width)[best].reshape(*ids.shape, width).view(dtype)
    scores = (rows.astype(jnp.float32) * queries[:, None].astype(jnp.float32)).sum(-1)
    allowed = (ids <= last) & (ids[..., None] != held[:, None]).all(-1)
    if allows is not None:
        allowed &= jax.vmap(allows)(states, jnp.minimum(ids, last))
    short = ((0, 0), (0, max(0, k - ids.shape[1])))
    scores = jnp.pad(jnp.where(allowed, scores, -jnp.inf), short, constant_values=-jnp.inf)
    scores, places = jax.lax.top_k(scores, k)
    found = jnp.take_along_axis(ids, places, axis=1, mode="clip")
    return scores, jnp.where(scores > -jnp.inf, found, EMPTY)


def nearest(library: Library, queries: np.ndarray, k: int, block: int = 512) -> np.ndarray:
    """[R, k] the ids of `top_k` for any number of queries [R, D], a block at a time."""
    nothing, shape = np.full((block, 1), EMPTY), (block, queries.shape[1])
    blocks = (np.resize(queries[at : at + block], shape) for at in range(0, len(queries), block))
    return np.concatenate([top_k(library, part, k, nothing)[1] for part in blocks])[: len(queries)]
