"""An approximate retriever, whose cost for a query grows only with the logarithm of its size.

Like items share a block. Another retriever finds the blocks with the best centres, and only their
items are ranked. Where there are many blocks, that retriever is itself of this kind.

Axes: N items, K blocks, M members of a block, D latent width, P own scores, R queries.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Float, Int, PyTree, Shaped

from mcts.base import EMPTY
from mcts.contracts import Mask
from mcts.library import Library, Query, best_of

BLOCK = 32
MOST_CENTRES = 2**14  # for an exact pass
ROUNDS = 4  # of 2-means, for each split


class Clusters(NamedTuple):
    """A mask is asked about one member of each block, its envoy.

    So that no allowed item is missed, a block holds items of one `part`, and its envoy is the
    first by `rank`: masks must treat a part's items alike, or else favour those of lower rank.
    """

    centres: "Library | Clusters"
    latents: Shaped[Array, "K M D"]  # bfloat16, as uint16
    members: Int[Array, "K M"]  # ids, then EMPTY
    envoys: Int[Array, "K"]
    size: Int[Array, ""]
    groups: Int[Any, "N"] = None
    scores: Float[Any, "P N"] = None

    @classmethod
    def build(
        cls,
        latents: Shaped[Any, "N D"],
        parts: Int[np.ndarray, "N"],
        groups: Any = None,
        scores: Any = None,
    ) -> "Clusters":
        """Leaves out the items of a negative part. A part lies within one of the `groups`."""
        order = np.argsort(parts, kind="stable")[(parts < 0).sum() :]
        each = np.split(order, np.flatnonzero(np.diff(parts[order])) + 1)
        blocks = [block for ids in each for block in _blocks(latents, ids)]
        members = np.full((len(blocks), BLOCK), EMPTY, np.int32)
        laid_out = np.zeros((*members.shape, latents.shape[1]), jnp.bfloat16)
        centres = np.zeros((len(blocks), latents.shape[1]), np.float32)
        for row, ids in enumerate(blocks):
            members[row, : len(ids)], laid_out[row, : len(ids)] = ids, latents[ids]
            centres[row] = latents[ids].mean(0, dtype=np.float32)
        first = members[:, 0]
        coarse: dict[str, Any] = {
            "groups": None if groups is None else groups[first],
            "scores": None
            if scores is None
            else scores[:, members].mean(2, where=members != EMPTY),
        }
        is_large = len(blocks) > MOST_CENTRES and 2 * len(each) < len(blocks)
        above = (
            cls.build(centres, parts[first], **coarse)
            if is_large
            else Library.build(centres, **coarse)
        )
        own = laid_out.view(np.uint16), members, first, np.int32(len(latents)), groups, scores
        return cls(above, *jax.device_put(own))

    def ranked(self, rank: Float[np.ndarray, "N"]) -> "Clusters":
        """With other envoys, as when prices or the stock have changed."""
        members = np.asarray(self.members)
        first = np.where(members != EMPTY, rank[members], np.inf).argmin(1)
        envoys = members[np.arange(len(members)), first]
        above = (
            self.centres.ranked(rank[envoys])
            if isinstance(self.centres, Clusters)
            else self.centres
        )
        return self._replace(centres=above, envoys=jnp.asarray(envoys))

    @functools.partial(jax.jit, static_argnames="k")
    def top_k(
        self,
        intent: PyTree,
        k: int,
        held: Int[Array, "R S"],
        mask: Mask | None = None,
        bias: PyTree = None,
    ) -> tuple[Float[Array, "R K"], Int[Array, "R K"]]:
        """See `Retriever`."""
        query = Query.sum(intent, bias)
        asked = mask and mask._replace(allows=Partial(_of_envoys, self.envoys, mask.allows))
        _, blocks = self.centres.top_k(query, k + 2, held[:, :0], asked)
        ids = jnp.where(blocks[..., None] != EMPTY, self.members[blocks], EMPTY).reshape(
            len(held), -1
        )
        rows = self.latents[blocks].reshape(*ids.shape, -1).view(jnp.bfloat16)
        return best_of(ids, rows, query, k, held, mask, self.groups, self.scores)


def _of_envoys(
    envoys: Int[Array, "K"], allows: PyTree, state: PyTree, blocks: Int[Array, "C"]
) -> jax.Array:
    return allows(state, envoys[blocks])


def _blocks(latents: Shaped[np.ndarray, "N D"], ids: Int[np.ndarray, "I"]) -> Iterator[np.ndarray]:
    """Splits the items in two by 2-means, as near to that as leaves whole blocks, and so on."""
    if len(ids) <= BLOCK:
        yield ids
        return
    x = np.asarray(latents[ids], np.float32)
    x -= x.mean(0)
    side = x @ x[0]
    for _ in range(ROUNDS):
        side = x @ (np.sign(side) @ x)
    blocks = -(-len(ids) // BLOCK)
    cut = BLOCK * min(
        max(round(np.mean(side < 0) * blocks), 1, blocks // 4), blocks - max(1, blocks // 4)
    )
    del x
    for half in np.split(ids[np.argsort(side, kind="stable")], [cut]):
        yield from _blocks(latents, half)
