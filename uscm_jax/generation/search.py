"""LE-MCTS on one catalogue, in arrays: batches of a few fixed sizes, shared among the devices."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Int, PyTree

import mcts
from data_pipeline.catalog import roles
from data_pipeline.compute import sizing
from data_pipeline.compute.blocks import in_blocks
from data_pipeline.compute.compiling import compiled
from data_pipeline.outfits.sets import EMPTY
from mcts import clusters
from uscm_jax.core import devices
from uscm_jax.generation.steering import Steering
from uscm_jax.models.base import OutfitModel
from uscm_jax.rules.rulebook import Rulebook
from uscm_jax.scoring.index import Index, evaluate_sets
from uscm_jax.taste import critic

BATCHES = (1, 8, 32, 128, 512)  # seeds on a device; few sizes, so few compilations
MOST_NODES = 2**16  # in the trees of a device's batch, which bounds memory at any budget


def batch_size(seeds: int, config: mcts.Config) -> int:
    """The batch to use for a job of this many seeds."""
    scale = sizing.scale()
    sizes = (*BATCHES, BATCHES[-1] * scale)
    allowed = [size for size in sizes if size * config.simulations <= MOST_NODES * scale]
    enough = (size for size in allowed if size * jax.device_count() >= seeds)
    return next(enough, allowed[-1]) * jax.device_count()


@dataclass(frozen=True)
class Search:
    """What jobs with the same rules and prompt share. An index alone gives the paper's search."""

    index: Index
    steering: Steering = field(default_factory=Steering)
    book: Rulebook | None = None
    exact_up_to: int = 2**31  # products; a larger catalogue is retrieved from by clusters

    @functools.cached_property
    def retriever(self) -> mcts.Library | mcts.Clusters:
        """Exact too where the rules would leave only scraps of the clusters' blocks."""
        groups = self.steering.categories
        scores = self.steering.item_logits()
        index, is_joint = self.index, self.steering.critic is not None
        if self.book and self.index.size > self.exact_up_to:
            parts = self.book.quotas.parts(roles.MOST)
            if 0 < len(np.unique(parts[parts >= 0])) * clusters.BLOCK <= len(parts):
                latents = index.joint_latents() if is_joint else index.embedding.latents
                return mcts.Clusters.build(latents, parts, groups, scores)
        return (index.joint_library if is_joint else index.library)._replace(
            groups=groups, scores=scores
        )

    def compose(
        self,
        seeds: mcts.Seeds,
        config: mcts.Config,
        batch: int,
        method: Callable[..., Any] = mcts.compose,
        book: Rulebook | None = None,
    ) -> Any:
        """Grows seeds given as NumPy arrays, with raw key data, `batch` at a time.

        Another `book` may only have fewer products available than the search's own.
        """
        shared = self._shared if book in (None, self.book) else self._placed(book)
        if self.retriever.scores is not None:  # logits, on the scale of the policy's cosines
            weights = np.full((len(seeds.items), 1), self.index.model.temperature, np.float32)
            seeds = seeds._replace(bias=mcts.Query.sum(seeds.bias)._replace(scores=weights))
        if seeds.bias is not None and self.steering.critic is not None:
            bias = mcts.Query.sum(seeds.bias)  # whose vector is in the model's own space
            longer = jax.tree.map(lambda x: np.pad(x, ((0, 0), (0, critic.LATENT))), bias.vector)
            seeds = seeds._replace(bias=bias._replace(vector=longer))
        # Dealt out in turn, so that a short batch still keeps every device busy.
        dealt = np.arange(batch).reshape(-1, jax.device_count()).T.ravel()

        def grow(rows: Int[np.ndarray, "B"]) -> PyTree:
            part = jax.tree.map(lambda column: column[rows[dealt]], seeds)
            is_padding = np.diff(rows, prepend=EMPTY) == 0
            part.items[is_padding[dealt]] = EMPTY
            part = devices.place(part, devices.SPLIT)
            result = _compose(self.index.model, method, config, shared, part)
            return jax.tree.map(lambda x: np.asarray(x)[np.argsort(dealt)], result)

        return in_blocks(grow, np.arange(len(seeds.items)), batch)

    @functools.cached_property
    def _shared(self) -> PyTree:
        return self._placed(self.book)

    def _placed(self, book: Rulebook | None) -> PyTree:
        quotas = book.quotas if book else None
        retriever = self.retriever
        if quotas and isinstance(retriever, mcts.Clusters):
            retriever = retriever.ranked(quotas.rank())
        return devices.place((self.index.weights, self.steering, retriever, quotas), devices.WHOLE)


@functools.partial(compiled, static_argnums=(0, 1, 2))
def _compose(
    model: OutfitModel,
    method: Callable[..., Any],
    config: mcts.Config,
    shared: PyTree,
    seeds: mcts.Seeds,
) -> Any:
    def on_one_device(shared: PyTree, seeds: mcts.Seeds) -> Any:
        weights, steering, retriever, quotas = shared
        chunks = mcts.Chunks.for_batch(*seeds.items.shape)
        if seeds.key is not None:
            seeds = seeds._replace(key=jax.random.wrap_key_data(seeds.key, impl="threefry2x32"))

        def evaluate(weights: PyTree, steering: Steering, sets: Int[Array, "R S"], _: None) -> Any:
            own = evaluate_sets(model, chunks.tokens, weights, sets)
            return steering.steered(own, sets, model.temperature)

        valued = Partial(evaluate, weights, steering)
        return method(valued, retriever, seeds, config, constraint=quotas, chunks=chunks)

    mesh = devices.mesh()
    specs = (devices.WHOLE, devices.SPLIT)
    # Each device runs its own loop, of its own length, and they meet only at the end.
    result = jax.shard_map(
        on_one_device, mesh=mesh, in_specs=specs, out_specs=devices.SPLIT, check_vma=False
    )(shared, seeds)
    return jax.lax.with_sharding_constraint(result, jax.NamedSharding(mesh, devices.WHOLE))
