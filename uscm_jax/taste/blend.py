"""Any outfit model, with the starter's taste mixed into its value and its policy."""

import dataclasses
from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PyTree

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.store.prepared import FeatureSet
from uscm_jax.models import pairs
from uscm_jax.models.base import Batch, Items, ModelOutput, OutfitModel, Sets
from uscm_jax.models.standardising import unit
from uscm_jax.taste import likeness
from uscm_jax.taste.attributes import CAN_CLASH, attributes_of, firm
from uscm_jax.taste.likeness import Taste

ANSWER_SCALE = 1.5  # of the answers to the starter's phrases, beside features of mean square 1


class Blended(NamedTuple):
    own: PyTree
    taste: Taste


class Blend(OutfitModel):
    """The model trains on its own, and also reads the answers to the starter's phrases.

    So the starter's share can change without training. Features must be SigLIP's, and centred.
    """

    model: Any = None
    share: float = 0.0
    phrases_only: bool = False  # the model reads nothing but those answers

    @classmethod
    def around(cls, model: OutfitModel, share: float, phrases_only: bool = False) -> Self:
        common = {x.name: getattr(model, x.name) for x in dataclasses.fields(OutfitModel)}
        return cls(model=model, share=share, phrases_only=phrases_only, **common)

    @property
    def has_policy(self) -> bool:
        return True

    @nn.nowrap
    def metadata(self, catalog: Catalog, features: FeatureSet) -> PyTree:
        traits = firm(attributes_of(catalog, features)[:, CAN_CLASH])
        return self.model.metadata(catalog, features), traits

    @nn.nowrap
    def fit_statistics(self, items: Items) -> PyTree:
        return self.model.fit_statistics(items) | {"taste": likeness.shipped()}

    def setup(self) -> None:
        nn.share_scope(self, self.model)  # its variables are named as they are without the blend

    def embed(self, items: Items, train: bool) -> Blended:
        weights = self.variables["statistics"]["taste"]
        taste = Taste.of(weights, items.features, items.category, items.metadata[1])
        return Blended(self.model.embed(self._inputs(items), train), taste)

    def __call__(self, embedded: Blended, sets: Sets, train: bool) -> ModelOutput:
        own = self.model(embedded.own, sets, train)
        taste, rows, share = embedded.taste, sets.rows, self.share
        value = (1 - share) * own.value + share * taste.likeness(rows)
        wanted = unit(pairs.summed(taste.vector, rows))
        intent = self._joined(own.intent, wanted, -taste.clashes_with(rows))
        return ModelOutput(value - share**0.5 * taste.clashes(rows), intent)

    def latents(self, embedded: Blended, train: bool) -> Float[Array, "U D"]:
        own = self.model.latents(embedded.own, train) if self.model.has_policy else None
        return self._joined(own, *embedded.taste)

    def popularity(self, embedded: Blended) -> Float[Array, "U"] | None:
        return self.model.popularity(embedded.own)

    @nn.nowrap
    def compact(self, embedded: Blended) -> Blended:
        taste = embedded.taste._replace(vector=pairs.as_integers(embedded.taste.vector))
        return Blended(self.model.compact(embedded.own), taste)

    def losses(self, items: Items, batch: Batch, tokens: int) -> dict[str, jax.Array]:
        return self.model.losses(self._inputs(items), batch, tokens)

    def _inputs(self, items: Items) -> Items:
        answers = likeness.answers(self.variables["statistics"]["taste"], items.features)
        parts = [] if self.phrases_only else [items.features]
        features = jnp.hstack([*parts, ANSWER_SCALE * answers])
        return Items(features, items.category, items.metadata[0])

    def _joined(self, own: Array | None, taste: Array, traits: Array) -> Float[Array, "*R D"]:
        """A latent or an intent. Their products weigh the parts as the value does.

        Retrieval reads few axes of taste where the trained part leads.
        """
        share = self.share
        parts = [] if own is None else [(1 - share) ** 0.5 * own]
        parts.append(share**0.5 * taste[..., : 128 if share > 0.5 else 32])
        parts.append((self.temperature * share**0.5) ** 0.5 * traits)
        return jnp.concatenate(parts, axis=-1)
