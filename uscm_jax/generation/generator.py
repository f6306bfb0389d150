"""Seeds to looks in arrays: batches of a few fixed sizes, shared out over the devices."""

import functools
import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Float, Int, PyTree

import mcts
from data_pipeline.compute import sizing
from data_pipeline.compute.blocks import in_blocks
from data_pipeline.compute.compiling import compiled
from data_pipeline.outfits.sets import EMPTY
from mcts import clusters
from uscm_jax.core import devices
from uscm_jax.generation.guide import Guide
from uscm_jax.models.base import OutfitModel
from uscm_jax.models.category_prior import CategoryPrior
from uscm_jax.scoring.index import Index

BATCHES = (1, 8, 32, 128, 512)  # seeds on a device; few sizes, so few compilations
MOST_NODES = 2**16  # in the trees of a device's batch, which bounds memory at any budget


@dataclass(frozen=True)
class Generator:
    index: Index
    prior: CategoryPrior | None = None
    categories: Int[Any, "N"] = None  # with a prior
    prompt_bias: Float[Any, "N"] = None  # added to the policy's logits, times each seed's weight
    bonus: Float[Any, "N"] = None  # added to the value and to those logits
    caution: float = 0.0  # how much more the search minds the starter's clashes than the score does

    @functools.cached_property
    def _guide(self) -> Guide:
        caution = np.float32(self.caution) if self.caution else None
        guide = Guide(self.index.weights, self.prior, self.categories, caution, self.bonus)
        return devices.place(guide, devices.WHOLE)

    @functools.cached_property
    def _scores(self) -> Float[np.ndarray, "1 N"] | None:
        terms = [x for x in (self.prompt_bias, self.bonus) if x is not None]
        return np.sum(terms, 0)[None] if terms else None

    @functools.cached_property
    def _exact(self) -> mcts.Library:
        library = self.index.library._replace(groups=self.categories, scores=self._scores)
        return devices.place(library, devices.WHOLE)

    def clustered(self, quotas: mcts.Quotas, most: Int[np.ndarray, "G"]) -> mcts.Clusters | None:
        """The retriever for a large catalogue, unless its rules leave only scraps of blocks."""
        parts = quotas.parts(most)
        if not 0 < len(np.unique(parts[parts >= 0])) * clusters.BLOCK <= len(parts):
            return None
        return mcts.Clusters.build(
            self.index.embedding.latents, parts, self.categories, self._scores
        )

    @staticmethod
    def batch_size(seeds: int, config: mcts.Config) -> int:
        """The batch to use for a job of this many seeds."""
        scale = sizing.scale()
        sizes = (*BATCHES, BATCHES[-1] * scale)
        allowed = [size for size in sizes if size * config.simulations <= MOST_NODES * scale]
        enough = (size for size in allowed if size * jax.device_count() >= seeds)
        return next(enough, allowed[-1]) * jax.device_count()

    def compose(
        self,
        seeds: mcts.Seeds,
        config: mcts.Config,
        constraint: mcts.Constraint | None,
        batch: int,
        method: Callable[..., Any] = mcts.compose,
        retriever: mcts.Retriever | None = None,
    ) -> mcts.Composition:
        """Grows seeds given as NumPy arrays, `batch` at a time. Keys are raw: see `seed_keys`."""
        retriever, constraint = devices.place((retriever or self._exact, constraint), devices.WHOLE)
        # Dealt out in turn, so that a short batch still keeps every device busy.
        dealt = np.arange(batch).reshape(-1, jax.device_count()).T.ravel()

        def grow(rows: Int[np.ndarray, "B"]) -> PyTree:
            part = jax.tree.map(lambda column: column[rows[dealt]], seeds)
            is_padding = np.diff(rows, prepend=EMPTY) == 0
            part.items[is_padding[dealt]] = EMPTY
            part = devices.place(part, devices.SPLIT)
            result = _compose(
                self.index.model, method, config, self._guide, retriever, constraint, part
            )
            return jax.tree.map(lambda x: np.asarray(x)[np.argsort(dealt)], result)

        return in_blocks(grow, np.arange(len(seeds.items)), batch)

    def bias(self, seeds: int) -> mcts.Query | None:
        """Each seed's weight on the prompt and the bonus, on the scale of the policy's cosines."""
        weights = np.full((seeds, 1), self.index.model.temperature, np.float32)
        return None if self._scores is None else mcts.Query(scores=weights)


def seed_keys(
    random_seed: int, seeds: Sequence[Sequence[str]], attempts: Sequence[int]
) -> np.ndarray:
    """uint32 [B, 2] key data made from each seed's ids, so a look ignores its place in the job."""
    texts = (
        json.dumps([random_seed, sorted(ids), n]) for ids, n in zip(seeds, attempts, strict=True)
    )
    digests = b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(digests, "<u4").reshape(-1, 2)


@functools.partial(compiled, static_argnums=(0, 1, 2))
def _compose(
    model: OutfitModel,
    method: Callable[..., Any],
    config: mcts.Config,
    guide: Guide,
    library: mcts.Retriever,
    constraint: mcts.Constraint | None,
    seeds: mcts.Seeds,
) -> mcts.Composition:
    def on_one_device(
        guide: Guide, library: mcts.Retriever, constraint: PyTree, seeds: mcts.Seeds
    ) -> Any:
        chunks = mcts.Chunks.for_batch(*seeds.items.shape)
        if seeds.key is not None:
            seeds = seeds._replace(key=jax.random.wrap_key_data(seeds.key, impl="threefry2x32"))

        def evaluate(guide: Guide, sets: Int[Array, "R S"], scarcity: PyTree) -> PyTree:
            return guide.evaluate(model, chunks.tokens, sets, scarcity)

        found = method(
            Partial(evaluate, guide), library, seeds, config, constraint=constraint, chunks=chunks
        )
        if not isinstance(found, mcts.Composition):
            return found
        return found._replace(
            value=found.value - guide.steering(found.items, seeds.context)
        )  # the model's own score

    mesh, specs = devices.mesh(), (devices.WHOLE,) * 3 + (devices.SPLIT,)
    # Each device runs its own loop, of its own length, and they meet only at the end.
    result = jax.shard_map(
        on_one_device, mesh=mesh, in_specs=specs, out_specs=devices.SPLIT, check_vma=False
    )(guide, library, constraint, seeds)
    return jax.lax.with_sharding_constraint(result, jax.NamedSharding(mesh, devices.WHOLE))
