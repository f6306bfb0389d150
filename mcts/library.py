"""The exact retriever: top-k by inner product, without ever holding a queries x library matrix.

One pass over the library keeps only the maximum of each small block of items. The k best items
lie in the k blocks with the highest maxima, so only those are scored again and ranked.

Axes: N items, D latent width, G groups, P scores of an item's own, R queries, C ids.
"""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree, Shaped

from mcts.base import EMPTY
from mcts.contracts import Mask

CHUNK_ITEMS = 4096  # scores of one chunk stay in a CPU's cache between the product and the maxima


class Query(NamedTuple):
    """An intent or a bias, as `Library` reads it. A bare array stands for its `vector`."""

    vector: Float[Any, "R D"] = None  # meets each item's latent
    groups: Float[Any, "R G"] = None  # is added to the items of each group
    scores: Float[Any, "R P"] = None  # weighs each of the items' own scores

    @classmethod
    def sum(cls, *parts: PyTree) -> "Query":
        queries = (part if isinstance(part, Query) else Query(part) for part in parts)
        fields = ([x for x in field if x is not None] for field in zip(*queries, strict=True))
        return cls(*(sum(field[1:], field[0]) if field else None for field in fields))


class Library(NamedTuple):
    """Items, each known by its row. `_replace` swaps their groups or scores at no cost."""

    latents: Shaped[Array, "chunks blocks block D"]  # float32, or bfloat16 as uint16
    size: Int[Array, ""]  # real items; the last one is repeated to fill the rest
    groups: Int[Any, "N"] = None  # such as categories
    scores: Float[Any, "P N"] = None  # such as popularity

    @classmethod
    def build(
        cls,
        latents: Shaped[Any, "N D"],
        groups: Any = None,
        scores: Any = None,
        chunk: int = CHUNK_ITEMS,
    ) -> "Library":
        """Lays the latents out in blocks. bfloat16 stays, and the rest becomes float32.

        One product takes about `chunk` items.
        """
        rows = np.asarray(latents)
        # As bits, since XLA on a CPU widens a whole bfloat16 array to take a slice of it.
        rows = rows.view(np.uint16) if rows.dtype == jnp.bfloat16 else np.asarray(rows, np.float32)
        size, width = rows.shape
        # This block size balances ranking the maxima against scoring the best blocks again.
        block = 2 ** max(1, round(math.log2(size / 200) / 2))
        chunks = math.ceil(size / max(chunk, block))
        blocks = math.ceil(size / chunks / block)
        rows = np.pad(rows, ((0, chunks * blocks * block - size), (0, 0)), mode="edge")
        laid_out = rows.reshape(chunks, blocks, block, width)
        return cls(*jax.device_put((laid_out, np.int32(size), groups, scores)))

    @functools.partial(jax.jit, static_argnames="k")
    def top_k(
        self,
        intent: PyTree,
        k: int,
        held: Int[Array, "R S"],
        mask: Mask | None = None,
        bias: PyTree = None,
    ) -> tuple[Float[Array, "R K"], Int[Array, "R K"]]:
        """See `Retriever`. Ties go to the lower id."""
        _, _, block, width = self.latents.shape
        query = Query.sum(intent, bias)
        query = query._replace(vector=query.vector.astype(self._dtype))
        maxima = self._block_maxima(query, mask)
        # Each held item can spoil one block's maximum: spare blocks are cheaper than a mask.
        _, best = jax.lax.top_k(maxima, min(k + held.shape[1], maxima.shape[1]))
        best = jnp.sort(best)  # ids rise along a row, which settles ties

        ids = (best[..., None] * block + jnp.arange(block)[None, None]).reshape(len(held), -1)
        rows = self.latents.reshape(-1, block, width)[best].reshape(*ids.shape, width)
        ids = jnp.where(ids < self.size, ids, EMPTY)
        return best_of(ids, rows.view(self._dtype), query, k, held, mask, self.groups, self.scores)

    @property
    def _dtype(self) -> Any:
        return jnp.bfloat16 if self.latents.dtype == jnp.uint16 else jnp.float32

    def _block_maxima(self, query: Query, mask: Mask | None) -> Float[Array, "R blocks"]:
        chunks, blocks, block, width = self.latents.shape
        is_plain = mask is None and query.groups is None and query.scores is None
        # Outside the loop: a transposed operand would be widened to float32.
        columns = query.vector.T

        def of_chunk(chunk: Int[Array, ""]) -> Float[Array, "blocks_of_chunk R"]:
            products = jnp.dot(
                self.latents[chunk].reshape(-1, width).view(self._dtype),
                columns,
                precision="highest" if self._dtype == jnp.float32 else "default",
                preferred_element_type=jnp.float32,
            )
            ids = jnp.minimum(chunk * len(products) + jnp.arange(len(products)), self.size - 1)
            if not is_plain:
                products += jax.vmap(_offsets, (None, 0, _axes(mask), None, None), 1)(
                    ids, query, mask, self.groups, self.scores
                )
            scores = products.reshape(blocks, block, -1)
            if is_plain or jax.default_backend() != "cpu":
                return scores.max(1)
            # Fused into a reduction, the offsets would be computed one element at a time.
            return jax.lax.fori_loop(
                1, block, lambda j, top: jnp.maximum(top, scores[:, j]), scores[:, 0]
            )

        maxima = jax.lax.map(of_chunk, jnp.arange(chunks)).reshape(chunks * blocks, -1).T
        return jnp.where(jnp.arange(chunks * blocks)[None] * block < self.size, maxima, -jnp.inf)


def best_of(
    ids: Int[Array, "R C"],
    latents: Shaped[Array, "R C D"],
    query: Query,
    k: int,
    held: Int[Array, "R S"],
    mask: Mask | None,
    groups: Int[Any, "N"] | None,
    scores: Float[Any, "P N"] | None,
) -> tuple[Float[Array, "R K"], Int[Array, "R K"]]:
    """The k best of each query's own candidates, some of which may be EMPTY."""
    products = (latents.astype(jnp.float32) * jnp.float32(query.vector[:, None])).sum(-1)
    offsets = jax.vmap(_offsets, (0, 0, _axes(mask), None, None))(
        jnp.maximum(ids, 0), query, mask, groups, scores
    )
    is_new = (ids != EMPTY) & (ids[..., None] != held[:, None]).all(-1)
    short = ((0, 0), (0, max(0, k - ids.shape[1])))
    sums = jnp.pad(jnp.where(is_new, products + offsets, -jnp.inf), short, constant_values=-jnp.inf)
    best, places = jax.lax.top_k(sums, k)
    found = jnp.take_along_axis(ids, places, axis=1, mode="clip")
    return best, jnp.where(best > -jnp.inf, found, EMPTY)


def _offsets(
    ids: Int[Array, "C"],
    query: Query,
    mask: Mask | None,
    groups: Int[Any, "N"] | None,
    scores: Float[Any, "P N"] | None,
) -> Float[Array, "C"]:
    """What one query adds to its products with these items' latents; -inf bars an item."""
    offsets = jnp.zeros(len(ids))
    if query.groups is not None:
        assert groups is not None
        offsets = query.groups[groups[ids]]
    for place in range(0 if query.scores is None else len(query.scores)):
        assert scores is not None
        offsets += query.scores[place] * scores[place, ids]
    return offsets if mask is None else jnp.where(mask.allows(mask.states, ids), offsets, -jnp.inf)


def _axes(mask: Mask | None) -> Mask | None:
    """Over which a mask is mapped, to give each query its own state."""
    return None if mask is None else Mask(None, 0)
