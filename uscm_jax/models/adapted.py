"""What MCN and the papers' baselines share: item vectors, text supervision, and a yes-or-no loss.

Each paper fine-tunes a CNN. On cached features, a trainable layer on each stage stands in for that.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.compute.precision import Dtype, Linear
from data_pipeline.outfits.sets import EMPTY
from data_pipeline.store.prepared import FeatureSet
from uscm_jax.core.bounds import Count
from uscm_jax.models.base import Batch, Items, OutfitModel, Sets, dropout
from uscm_jax.models.losses import cross_entropy
from uscm_jax.models.standardising import stages, unit
from uscm_jax.models.words import VOCABULARY, hashed_words

MARGIN = 0.2
# Polyvore-T's five types: upper, bottom, shoe, bag, and accessory for all the rest.
_TYPE = {"outerwear": 0, "tops": 0, "all-body": 1, "bottoms": 1, "shoes": 2, "bags": 3}
FIVE_TYPES = np.array([_TYPE.get(name, 4) for name in CATEGORIES])


class Adapted(NamedTuple):
    stages: tuple[jax.Array, ...]  # each [U, W]
    category: Int[Array, "U"]

    @property
    def vectors(self) -> jax.Array:
        return jnp.concatenate(self.stages, axis=1)


class Adapter(nn.Module):
    width: int
    dtype: Dtype

    @nn.compact
    def __call__(self, stages: list[jax.Array]) -> tuple[jax.Array, ...]:
        return tuple(Linear(self.width // len(stages), self.dtype)(stage) for stage in stages)


class Mlp(nn.Module):
    hidden: tuple[int, ...]
    dtype: Dtype = "float32"

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        """[..., F] to a logit [...]."""
        for width in self.hidden:
            x = nn.relu(Linear(width, self.dtype)(x))
        return Linear(1)(x)[..., 0]


class VisualSemantic(nn.Module):
    """Draws each photo's vector to the mean vector of its title's words, and from other titles'."""

    width: int

    @nn.compact
    def __call__(self, vectors: jax.Array, words: jax.Array) -> jax.Array:
        """The two-way hinge loss of vectors [U, W] and words [U, T], padded with EMPTY."""
        present = words != EMPTY
        texts = unit((nn.Embed(VOCABULARY, self.width)(words) * present[..., None]).sum(1))
        cosines = unit(Linear(self.width, use_bias=False)(vectors)) @ texts.T
        own = jnp.diagonal(cosines)
        negatives = (words[:, None] != words[None]).any(-1) & present[:, :1] & present[None, :, 0]
        hinges = nn.relu(MARGIN - own[:, None] + cosines) + nn.relu(MARGIN - own[None] + cosines)
        return (hinges * negatives).sum() / jnp.maximum(negatives.sum(), 1)


class AdaptedModel(OutfitModel):
    width: Count = 256  # of all stages together; 0 keeps the features as they are
    layers: Count = 4  # how many of the deepest stages are used
    vse_weight: float = 0.0

    @property
    def prefers_stages(self) -> bool:
        return True

    @nn.nowrap
    def metadata(self, catalog: Catalog, features: FeatureSet) -> Int[np.ndarray, "N T"] | None:
        return hashed_words(catalog.column("title")) if self.vse_weight else None

    def setup(self) -> None:
        self.adapter = Adapter(self.width, self.dtype)
        self.visual_semantic = VisualSemantic(self.width or 1000)

    def embed(self, items: Items, train: bool) -> Adapted:
        parts = stages(dropout(self, items.features, self.input_dropout, train), self.stages)
        parts = parts[-self.layers :]
        return Adapted(self.adapter(parts) if self.width else tuple(parts), items.category)

    def losses(self, items: Items, batch: Batch, tokens: int) -> dict[str, jax.Array]:
        embedded = self.embed_for_training(items)
        losses = self.outfit_losses(embedded, batch)
        if self.vse_weight:
            words = jnp.where(batch.table[:, None] != EMPTY, items.metadata, EMPTY)
            losses["vse"] = self.vse_weight * self.visual_semantic(embedded.stages[-1], words)
        return losses

    def embed_for_training(self, items: Items) -> Adapted:
        return self.embed(items, train=True)

    def outfit_losses(self, embedded: Adapted, batch: Batch) -> dict[str, jax.Array]:
        value = self(embedded, Sets(batch.judged, 0), train=True).value
        return {"compatibility": cross_entropy(value, batch.labels)}
