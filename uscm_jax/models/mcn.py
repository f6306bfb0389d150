"""The Multi-layered Comparison Network: a score from every pair's similarity at every stage.

Axes: P pairs of places in a set, K stages, T pairs of types.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.encoders import RESNET_STAGES, resnet
from data_pipeline.encoders.checkpoint import Checkpoint
from data_pipeline.outfits.sets import EMPTY
from uscm_jax.core.bounds import Count
from uscm_jax.models.adapted import FIVE_TYPES, MARGIN, Adapted, AdaptedModel, Mlp
from uscm_jax.models.base import Batch, Items, ModelOutput, Sets
from uscm_jax.models.comparison import MaskedCosine, pair_slot, pairs_of, type_pairs
from uscm_jax.models.losses import cross_entropy

HIDDEN = 60
MEAN_OF = 256  # items of a type are enough for its mean
BORROWED = 2.0  # examples' worth of the running statistics, so that a rare pair of types has some


class Comparisons(NamedTuple):
    similarity: Float[Array, "... P K"]  # the comparison matrices, above their diagonals
    slot: Int[Array, "... P"]  # the pair of types; EMPTY where a place is empty


class PairNorm(nn.Module):
    """Batch norm of similarities [..., T, K] over the sets that have each pair of types."""

    @nn.compact
    def __call__(self, x: jax.Array, present: jax.Array, train: bool) -> jax.Array:
        shape = x.shape[-2:]
        means = self.variable("batch_stats", "mean", jnp.zeros, shape)
        variances = self.variable("batch_stats", "var", jnp.full, shape, 0.01)
        rows = x.reshape(-1, *shape)
        weight = present.reshape(-1, shape[0], 1).astype(jnp.float32)
        mean, variance = means.value, variances.value
        if train:
            count = weight.sum(0) + BORROWED
            mean = ((rows * weight).sum(0) + BORROWED * mean) / count
            variance = (
                (jnp.square(rows - mean[None]) * weight).sum(0) + BORROWED * variance
            ) / count
            means.value += 0.1 * (mean - means.value)
            variances.value += 0.1 * (variance - variances.value)
        scale = self.param("scale", nn.initializers.ones, shape) * jax.lax.rsqrt(variance + 1e-5)
        shift = self.param("bias", nn.initializers.zeros, shape)
        return (((rows - mean[None]) * scale[None] + shift[None]) * weight).reshape(x.shape)


class MCN(AdaptedModel):
    """Similarities of one pair of types are averaged, so any outfit fits and no item is dropped."""

    projection: bool = True  # masks for each pair of types
    depth: Count = 2  # of the predictor; 0 averages the similarities
    five_types: bool = False  # the paper's types, with a mean item for each that an outfit lacks
    photo_size: int = 0  # above 0, ResNet is fine-tuned on photos of this size
    blocks: tuple[int, ...] = resnet.BLOCKS
    vse_weight: float = 1.0
    embedding_weight: float = 5e-3
    mask_weight: float = 5e-4
    pair_weight: float = 0.0  # ours: each real pair must beat its swapped twin

    @property
    def reads_photos(self) -> int:
        return self.photo_size

    @property
    def types(self) -> int:
        return 5 if self.five_types else len(CATEGORIES)

    def setup(self) -> None:
        super().setup()
        self.backbone = resnet.ResNet(self.blocks)
        self.cosines = [MaskedCosine(self.types, rectify=True) for _ in RESNET_STAGES]
        self.norm = PairNorm()
        self.predictor = Mlp((HIDDEN,) * max(self.depth - 1, 0))

    @nn.nowrap
    def fit_statistics(self, items: Items) -> dict[str, np.ndarray]:
        statistics = super().fit_statistics(items)
        if self.five_types:
            rows = (np.flatnonzero(FIVE_TYPES[items.category] == kind) for kind in range(5))
            samples = (
                items.features[some[:MEAN_OF] if len(some) else np.arange(1)] for some in rows
            )
            statistics["means"] = np.stack([some.mean(0, np.float32) for some in samples])
        return statistics

    @nn.nowrap
    def standardise(self, statistics: PyTree, features: jax.Array) -> jax.Array:
        if not self.photo_size:
            return super().standardise(statistics, features)
        mean, deviation = (np.reshape(x, (1, 1, 1, 3)) for x in (resnet.MEAN, resnet.DEVIATION))
        return (features.astype(jnp.float32) / 255 - mean) / deviation

    @nn.nowrap
    def pretrained(self) -> dict[str, Any]:
        if not self.photo_size:
            return {}
        variables = resnet.photo_tower(Checkpoint.find("resnet50"), self.dtype)[1]
        return {collection: {"backbone": tree} for collection, tree in variables.items()}

    def embed(self, items: Items, train: bool) -> Adapted:
        if self.photo_size:
            items = items._replace(features=self.backbone(items.features, train))
        return super().embed(items, train)

    def embed_for_training(self, items: Items) -> Adapted:
        """The mean items go through the network with the batch, and are kept for later reading."""
        if not self.five_types:
            return self.embed(items, train=True)
        statistics = self.variables["statistics"]
        means = self.standardise(statistics, statistics["means"])
        both = self.embed(items._replace(features=jnp.concatenate([items.features, means])), True)
        self.put_variable("batch_stats", "padding", jnp.concatenate(both.stages, axis=1)[-5:])
        return Adapted(tuple(stage[:-5] for stage in both.stages), items.category)

    def compare(self, embedded: Adapted, rows: jax.Array) -> Comparisons:
        """Of sets [..., S]. With five types, five places for mean items follow the S."""
        present = rows != EMPTY
        types = embedded.category[rows]
        members = [stage[rows] for stage in embedded.stages]
        if self.five_types:
            types = jnp.asarray(FIVE_TYPES)[types]
            lacking = jax.nn.one_hot(jnp.where(present, types, EMPTY), 5).sum(-2) == 0
            present = jnp.concatenate([present, lacking], axis=-1)
            types = jnp.concatenate([types, jnp.broadcast_to(jnp.arange(5), lacking.shape)], -1)
            ends = np.cumsum([stage.shape[-1] for stage in members])[:-1]
            means = jnp.split(self.get_variable("batch_stats", "padding"), ends, axis=1)
            members = [
                jnp.concatenate([x, jnp.broadcast_to(mean, (*x.shape[:-2], *mean.shape))], -2)
                for x, mean in zip(members, means, strict=True)
            ]
        slot = pair_slot(*pairs_of(types, -1))
        similarities = [
            cosine(*pairs_of(x, -2), slot if self.projection else None)
            for cosine, x in zip(self.cosines, members, strict=False)
        ]
        exists = jnp.logical_and(*pairs_of(present, -1))
        return Comparisons(jnp.stack(similarities, axis=-1), jnp.where(exists, slot, EMPTY))

    def predict(self, comparisons: Comparisons, train: bool) -> jax.Array:
        """The score [...]."""
        slots = jax.nn.one_hot(comparisons.slot, type_pairs(self.types))
        count = slots.sum(-2)
        pooled = (slots[..., None] * comparisons.similarity[..., None, :]).sum(-3)
        x = self.norm(pooled / jnp.maximum(count, 1)[..., None], count > 0, train)
        x = x.reshape(*x.shape[:-2], -1)
        if not self.depth:
            x = (x.sum(-1) / jnp.maximum((count > 0).sum(-1), 1).astype(jnp.float32))[..., None]
        return self.predictor(x)

    def shortfall(self, comparisons: Comparisons) -> jax.Array:
        """[..., P, K] how far each similarity lies below the usual one of its pair of types."""
        return (
            self.variables["batch_stats"]["norm"]["mean"][comparisons.slot] - comparisons.similarity
        )

    def __call__(self, embedded: Adapted, sets: Sets, train: bool) -> ModelOutput:
        return ModelOutput(self.predict(self.compare(embedded, sets.rows), train))

    def outfit_losses(self, embedded: Adapted, batch: Batch) -> dict[str, jax.Array]:
        compared = self.compare(embedded, batch.judged)
        losses = {"compatibility": cross_entropy(self.predict(compared, True), batch.labels)}
        if self.pair_weight:
            # A wholly swapped outfit follows each real one, with the same types in each pair.
            shape = *batch.outfits.shape[:2], -1, compared.slot.shape[-1]
            similarity = compared.similarity.mean(-1).reshape(shape)
            slot = compared.slot.reshape(shape)
            hinges = nn.relu(MARGIN - similarity[:, :, 0] + similarity[:, :, 1])
            losses["pair"] = self.pair_weight * hinges.mean(where=slot[:, :, 0] != EMPTY)
        lengths = jnp.sqrt(jnp.square(embedded.stages[-1]).sum(1) + 1e-8)
        losses["embedding"] = self.embedding_weight * lengths.mean(where=batch.table != EMPTY)
        if self.projection:
            used = self.cosines[: len(embedded.stages)]
            losses["mask"] = self.mask_weight * jnp.stack([c.sparsity() for c in used]).mean()
        return losses
