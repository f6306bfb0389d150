"""Our USCM: it also reads the shop's words, and has towers that learn a style vector for each item.

Picking each member of an outfit from the rest gives far more signal than one yes or no.
Axes: K towers, P width of a tower's vector.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.lax import stop_gradient
from jaxtyping import Array, Float, Int, PyTree

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.compute.precision import Dtype, Linear
from data_pipeline.outfits.sets import EMPTY
from data_pipeline.store.prepared import FeatureSet
from uscm_jax.core.bounds import Count, DropoutRate, Positive, Share, Size
from uscm_jax.core.terms import PAIR_SCALE
from uscm_jax.models import pairs
from uscm_jax.models.base import Batch, Items, dropout
from uscm_jax.models.standardising import unit
from uscm_jax.models.uscm import USCM
from uscm_jax.models.words import described_words, word_inputs


class Styled(NamedTuple):
    token: Float[Array, "U W"]
    policy_token: Float[Array, "U W"] | None
    style: Float[Array, "U KP"] | None = None  # unit length
    popularity: Float[Array, "U"] | None = None


class Tower(nn.Module):
    hidden: int
    width: int
    input_dropout: float
    hidden_dropout: float
    dtype: Dtype

    @nn.compact
    def __call__(self, features: Float[Array, "U F"], train: bool) -> Float[Array, "U P"]:
        x = dropout(self, features, self.input_dropout, train)
        x = dropout(self, nn.gelu(Linear(self.hidden, self.dtype)(x)), self.hidden_dropout, train)
        return Linear(self.width, self.dtype)(x)


class StyledUSCM(USCM):
    """The similarity of style vectors joins the value, and their sum steers the policy."""

    towers: Count = 2
    tower_hidden: Size = 1024
    tower_width: Size = 128
    tower_dropout: DropoutRate = 0.0
    tower_temperature: Positive = 0.15
    set_share: Share = 1.0  # of the value head beside the pair term, once trained: it overfits more
    word_buckets: Count = 0  # an item's words join its features, hashed to this many

    @nn.nowrap
    def metadata(self, catalog: Catalog, features: FeatureSet) -> PyTree:
        return described_words(catalog) if self.word_buckets else None

    def setup(self) -> None:
        super().setup()
        if self.towers:
            shape = self.tower_hidden, self.tower_width, self.input_dropout, self.tower_dropout
            self.style_towers = [Tower(*shape, self.dtype) for _ in range(self.towers)]
            self.popularity_tower = Tower(256, 1, 0.0, 0.0, self.dtype)
            self.style_to_latent = Linear(self.latent, use_bias=False)
            self.pair_weights = self.param("pair_weights", nn.initializers.constant(0.3), 2)

    def embed(self, items: Items, train: bool) -> Styled:
        inputs = items.features
        if self.word_buckets:
            key = self.make_rng("dropout") if train else None
            inputs = jnp.hstack([inputs, word_inputs(items.metadata, self.word_buckets, key)])
        tokens = super().embed(items._replace(features=inputs), train)
        if not self.towers:
            return Styled(*tokens)
        style = jnp.hstack([unit(tower(inputs, train)) for tower in self.style_towers])
        popularity = self.popularity_tower(inputs, train)[:, 0]
        return Styled(*tokens, style / self.towers**0.5, popularity)  # type: ignore[call-arg]

    def value(
        self, embedded: Styled, summary: Float[Array, "G R W"], rows: jax.Array, train: bool
    ) -> Float[Array, "G R"]:
        value = (1 if train else self.set_share) * super().value(embedded, summary, rows, train)
        if embedded.style is None:
            return value
        similarity = pairs.pair_similarity(stop_gradient(embedded.style), rows)
        return value + similarity @ self.pair_weights * PAIR_SCALE

    def intent(
        self, embedded: Styled, summary: Float[Array, "G R W"], rows: Int[Array, "G R S"]
    ) -> Float[Array, "G R D"]:
        intent = super().intent(embedded, summary, rows)
        if embedded.style is None:
            return intent
        held = unit(pairs.summed(stop_gradient(embedded.style), rows))
        return unit(intent + self.style_to_latent(held))

    def latents(self, embedded: Styled, train: bool) -> Float[Array, "U D"]:
        latents = super().latents(embedded, train)
        if embedded.style is None:
            return latents
        return unit(latents + self.style_to_latent(stop_gradient(embedded.style)))

    @nn.nowrap
    def compact(self, embedded: Styled) -> Styled:
        return embedded._replace(style=jax.tree.map(pairs.as_integers, embedded.style))

    def popularity(self, embedded: Styled) -> Float[Array, "U"] | None:
        return embedded.popularity

    def policy_losses(
        self, items: Items, embedded: Styled, intents: Float[Array, "B D"], batch: Batch
    ) -> dict[str, jax.Array]:
        """Every member that a question lacks is an answer, against negatives weighted by use."""
        if embedded.style is None or embedded.popularity is None:
            return super().policy_losses(items, embedded, intents, batch)
        outfits = batch.outfits.reshape(len(intents), -1)
        held = pairs.membership(outfits, len(batch.table))
        wanted = held & ~pairs.membership(batch.questions.reshape(outfits.shape), len(batch.table))
        uses = held.sum(0, keepdims=True).astype(jnp.float32)
        logits = intents @ self.latents(embedded, train=True).T / self.temperature
        negatives = jax.nn.logsumexp(logits + jnp.log(uses + 1e-9), 1, keepdims=True, where=~held)
        surprise = nn.softplus(negatives - logits).mean(1, where=wanted)
        picks = [
            pairs.leave_one_out_loss(x, outfits, items.category, self.tower_temperature, self.dtype)
            for x in jnp.split(embedded.style * self.towers**0.5, self.towers, axis=1)
        ]
        misjudged = jnp.square(embedded.popularity - jnp.log(jnp.maximum(batch.uses, 1.0)))
        losses = {
            "policy": self.policy_weight * surprise.mean(),
            "style": jnp.stack(picks).mean(),
            "popularity": misjudged.mean(where=batch.table != EMPTY),
        }
        if batch.rejected is not None:
            good = pairs.pair_similarity(embedded.style, batch.outfits)[..., 0]
            bad = pairs.pair_similarity(embedded.style, batch.rejected)[..., 0]
            losses["rejected"] = nn.softplus(PAIR_SCALE / 2 * (bad - good)).mean()
        return losses
