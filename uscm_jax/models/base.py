"""The interface that every outfit model meets, so that all around it is written once.

Axes: U items in a table, G packs, R sets in a pack, S places in a set, D latent width.
A pack is a group of sets whose tokens are laid end to end; packs are what devices share out.
"""

from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int, PyTree, Shaped

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.compute.precision import Dtype
from data_pipeline.store.prepared import FeatureSet
from uscm_jax.core.bounds import DropoutRate, Positive, Share
from uscm_jax.models.standardising import unit, whitened, whitening


class Items(NamedTuple):
    """What a model may know of U products. A new product has all of it."""

    features: Shaped[Any, "U F"]  # or photos for a model that reads them
    category: Int[Any, "U"]
    metadata: PyTree = None  # of [U, ...]; whatever `OutfitModel.metadata` takes from the catalogue

    def take(self, rows: np.ndarray) -> Self:
        return jax.tree.map(lambda column: column.take(rows, axis=0), self)


class Sets(NamedTuple):
    """Sets of rows of a table of embedded items."""

    rows: Int[Any, "G R S"]  # members first, then EMPTY
    tokens: int  # static; no pack's sum of (size + 1) over its non-empty sets is larger


class ModelOutput(NamedTuple):
    value: Float[Any, "G R"]  # a logit; higher is better
    intent: Float[Any, "G R D"] = None  # meets the latents; only with a policy head


class Batch(NamedTuple):
    """One step's examples, drawn from b stylists' outfits in each pack."""

    table: Int[Any, "U"]  # the catalogue rows in use; every other field refers to places in it
    uses: Int[Any, "U"]  # how often each is in the training outfits
    outfits: Int[Any, "G b S"]  # in a random order of members
    judged: Int[Any, "G n S"]  # real outfits and negatives
    labels: Int[Any, "G n"]  # 1 for real
    questions: Int[Any, "G b S"]  # some members of each outfit
    answers: Int[Any, "G b"]  # another member
    rejected: Int[Any, "G b S"] = None  # by a merchandiser; they are among the judged too
    photos: Any = None  # uint8 [U, H, W, 3] of the table, for a model that reads them


class OutfitModel(nn.Module):
    """Items are embedded one by one, which is cached; sets are read from the embedded table."""

    dtype: Dtype = "float32"
    temperature: Positive = 0.2  # turns the policy's cosines into logits
    whitening: Share = 0.0  # 1 would give every axis of the features the same variance
    input_dropout: DropoutRate = 0.0
    centred: bool = False  # its features come less the centres of the catalogue in use
    stages: tuple[int, ...] = ()  # the widths of the features' stages; `fit` sets them

    @property
    def has_policy(self) -> bool:
        return False

    @property
    def prefers_stages(self) -> bool:
        """Whether ResNet's four stages suit it better than another encoder's features."""
        return False

    @property
    def reads_photos(self) -> int:
        """The size of the photos that it takes in place of features, or 0."""
        return 0

    @nn.nowrap
    def metadata(self, catalog: Catalog, features: FeatureSet) -> PyTree:
        """Arrays [N, ...] of all else that the model takes from a catalogue, such as its words."""
        return None

    @nn.nowrap
    def pretrained(self) -> dict[str, Any]:
        """Variables to start from, in place of random ones."""
        return {}

    @nn.nowrap
    def fit_statistics(self, items: Items) -> dict[str, np.ndarray]:
        """The `statistics` collection, from the training items."""
        return whitening(items.features, self.stages, self.whitening) if self.whitening else {}

    @nn.nowrap
    def standardise(self, statistics: PyTree, features: jax.Array) -> jax.Array:
        """The frozen first step, which training runs only once on features [U, F]."""
        x = features.astype(jnp.float32)
        return (
            whitened(x, self.stages, statistics)
            if self.whitening
            else unit(x) * (x.shape[1] ** 0.5 if self.centred else 1)
        )

    def embed(self, items: Items, train: bool) -> Any:
        """Standardised items to a pytree of [U, ...]."""
        raise NotImplementedError

    def __call__(self, embedded: PyTree, sets: Sets, train: bool) -> ModelOutput:
        raise NotImplementedError

    def latents(self, embedded: PyTree, train: bool) -> jax.Array:
        """[U, D] keys that intents retrieve; only with a policy head."""
        raise NotImplementedError

    def popularity(self, embedded: PyTree) -> jax.Array | None:
        """[U] how often stylists would use each item, as a logarithm, if the model guesses it."""
        return None

    @nn.nowrap
    def compact(self, embedded: PyTree) -> PyTree:
        """As a whole catalogue is kept in memory, and as `__call__` gets it outside training."""
        return embedded

    def losses(self, items: Items, batch: Batch, tokens: int) -> dict[str, jax.Array]:
        """Named, weighted terms of the loss. `tokens` bounds a pack's judged sets and questions."""
        raise NotImplementedError


def dropout(module: nn.Module, x: jax.Array, rate: float, train: bool) -> jax.Array:
    """Dropout at the nearest rate in 256ths: a byte an element quarters the cost of the draws."""
    if not train or not rate:
        return x
    threshold, width = round(256 * rate), x.shape[-1]
    words = jax.random.bits(module.make_rng("dropout"), (*x.shape[:-1], -(-width // 4)))
    draws = jax.lax.bitcast_convert_type(words, jnp.uint8).reshape(*x.shape[:-1], -1)[..., :width]
    return jnp.where(draws >= threshold, x * (256 / (256 - threshold)), 0)
