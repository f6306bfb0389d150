"""The Unified Sequential Composition Model: one encoder, a value head and a policy head."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.compute.precision import Linear
from data_pipeline.io.errors import InputError
from data_pipeline.outfits.sets import EMPTY
from data_pipeline.store.prepared import FeatureSet
from uscm_jax.core.bounds import Count, DropoutRate, Positive, Share, Size
from uscm_jax.models import style, taste
from uscm_jax.models.attributes import CAN_CLASH, attributes_of, firm
from uscm_jax.models.base import Batch, Items, ModelOutput, OutfitModel, Sets, dropout
from uscm_jax.models.losses import focal, info_nce
from uscm_jax.models.set_encoder import EncoderSize, SetEncoder
from uscm_jax.models.standardising import unit
from uscm_jax.models.taste import Taste
from uscm_jax.models.words import described_words

PAIR_SCALE = 20.0  # lets the pair term reach the size of a logit at a normal learning rate


class Embedded(NamedTuple):
    token: Float[Array, "U W"]
    style: Float[Array, "U KP"] | None = None  # unit length
    popularity: Float[Array, "U"] | None = None
    policy_token: Float[Array, "U W"] | None = None  # where the policy has an encoder of its own
    taste: Taste | None = None  # outside training, where the model leans on the starter


class Described(NamedTuple):
    words: Int[Any, "U _"]
    traits: Float[Any, "U T"]


class USCM(OutfitModel):
    """The defaults are the paper's. Fields from `towers` on are ours, and off by default."""

    width: Count = 512
    layers: Count = 6
    heads: Size = 16
    feedforward: Size = 2024
    dropout: DropoutRate = 0.3
    latent: Size = 128
    value_weight: float = 1.0
    policy_weight: float = 0.1  # 0 leaves the policy head out
    separate: bool = False  # the paper's ablation: value and policy share no weights

    towers: Count = 0  # of style vectors, which add a pair term to the value and steer the policy
    tower_hidden: Size = 1024
    tower_width: Size = 128
    tower_dropout: DropoutRate = 0.0
    tower_temperature: Positive = 0.15
    set_share: Share = 1.0  # of the value head beside the pair term, once trained: it overfits more
    word_buckets: Count = 0  # an item's words join its features, hashed to this many

    starter_share: Share = 0.0  # of the starter's taste; needs centred SigLIP features
    phrases_only: bool = False  # the trained part sees only answers to the starter's phrases

    @property
    def has_policy(self) -> bool:
        return self.policy_weight > 0

    @nn.nowrap
    def metadata(self, catalog: Catalog, features: FeatureSet) -> "Described":
        traits = (
            firm(attributes_of(catalog, features)[:, CAN_CLASH]) if self.starter_share else None
        )
        return Described(described_words(catalog) if self.word_buckets else None, traits)

    @nn.nowrap
    def fit_statistics(self, items: Items) -> PyTree:
        return super().fit_statistics(items) | (
            {"taste": taste.shipped()} if self.starter_share else {}
        )

    def setup(self) -> None:
        if not self.width or self.width % self.heads:
            problem = f"{self.width} cannot be shared among {self.heads} heads"
            raise InputError("model.width", problem, "give a multiple of model.heads")
        size = EncoderSize(self.width, self.layers, self.heads, self.feedforward, self.dropout)
        self.encoder = SetEncoder(size, self.dtype)
        self.project = Linear(self.width, self.dtype, use_bias=False)
        self.value_head = Linear(1)
        self.policy_head = Linear(self.latent, use_bias=False)
        if self.separate:
            self.policy_encoder = SetEncoder(size, self.dtype)
            self.policy_project = Linear(self.width, self.dtype, use_bias=False)
        if self.towers:
            shape = self.tower_hidden, self.tower_width, self.input_dropout, self.tower_dropout
            self.style_towers = [style.Tower(*shape, self.dtype) for _ in range(self.towers)]
            self.popularity_tower = style.Tower(256, 1, 0.0, 0.0, self.dtype)
            self.style_to_latent = Linear(self.latent, use_bias=False)
            self.pair_weights = self.param("pair_weights", nn.initializers.constant(0.3), 2)

    def embed(self, items: Items, train: bool) -> Embedded:
        inputs = self._inputs(items, train)
        x = dropout(self, inputs, self.input_dropout, train)
        fits = x.shape[1] == self.width
        embedded = Embedded(x if fits else self.project(x))
        if self.starter_share and not train:  # the trained part learns on its own
            weights = self.variables["statistics"]["taste"]
            embedded = embedded._replace(
                taste=Taste.of(weights, items.features, items.category, items.metadata.traits)
            )
        if self.separate and self.has_policy:
            embedded = embedded._replace(policy_token=x if fits else self.policy_project(x))
        if not self.towers:
            return embedded
        vectors = [unit(tower(inputs, train)) for tower in self.style_towers]
        return embedded._replace(
            style=jnp.concatenate(vectors, axis=1) / self.towers**0.5,
            popularity=self.popularity_tower(inputs, train)[:, 0],
        )

    def __call__(self, embedded: Embedded, sets: Sets, train: bool) -> ModelOutput:
        summary = self.encoder(embedded.token, sets, train)
        value = self._value(embedded, summary, sets.rows, self.set_share)
        if not self.has_policy:
            return self._with_taste(ModelOutput(value), embedded.taste, sets.rows)
        if embedded.policy_token is not None:
            summary = self.policy_encoder(embedded.policy_token, sets, train)
        output = ModelOutput(value, self._intent(embedded, summary, sets.rows))
        return self._with_taste(output, embedded.taste, sets.rows)

    def latents(self, embedded: Embedded, train: bool) -> jax.Array:
        if embedded.policy_token is None:
            latents = self.policy_head(self.encoder.alone(embedded.token, train))
        else:
            latents = self.policy_head(self.policy_encoder.alone(embedded.policy_token, train))
        if embedded.style is not None:
            latents = unit(latents) + self.style_to_latent(jax.lax.stop_gradient(embedded.style))
        if embedded.taste is None:
            return unit(latents)
        return self._joined(unit(latents), *embedded.taste)

    @nn.nowrap
    def compact(self, embedded: Embedded) -> Embedded:
        """Unit vectors are most of a large catalogue's memory."""
        if embedded.taste is None:
            return embedded
        return embedded._replace(
            style=jax.tree.map(style.as_integers, embedded.style),
            taste=embedded.taste._replace(vector=style.as_integers(embedded.taste.vector)),
        )

    def popularity(self, embedded: Embedded) -> jax.Array | None:
        return embedded.popularity

    def losses(self, items: Items, batch: Batch, tokens: int) -> dict[str, jax.Array]:
        embedded, judged = self.embed(items, train=True), batch.judged.shape[1]
        sets = batch.judged if self.separate else jnp.hstack([batch.judged, batch.questions])
        summary = self.encoder(embedded.token, Sets(sets, tokens), True)
        value = self._value(embedded, summary[:, :judged], batch.judged)
        losses = {"value": self.value_weight * focal(value, batch.labels)}
        if not self.has_policy:
            return losses

        summary = summary[:, judged:]
        if embedded.policy_token is not None:
            # A question is smaller than its outfit, and each negative is of its outfit's size.
            questions = Sets(batch.questions, tokens * batch.questions.shape[1] // judged)
            summary = self.policy_encoder(embedded.policy_token, questions, True)
        intents = self._intent(embedded, summary, batch.questions).reshape(-1, self.latent)
        if self.towers:
            return losses | self._style_losses(embedded, intents, items.category, batch)
        answers = batch.answers.ravel()
        latents = self.latents(jax.tree.map(lambda x: x[answers], embedded), train=True)
        return losses | {"policy": self.policy_weight * self.policy_loss(intents, latents, answers)}

    @nn.nowrap
    def policy_loss(
        self, intents: Float[Array, "B D"], latents: Float[Array, "B D"], items: jax.Array
    ) -> jax.Array:
        return info_nce(intents, latents, items, self.temperature)

    def _joined(self, own: jax.Array, taste: jax.Array, traits: jax.Array) -> jax.Array:
        """A latent or an intent. Their products weigh the parts as the value does.

        Retrieval reads few axes of taste where the trained part leads.
        """
        share, width = self.starter_share, 128 if self.starter_share > 0.5 else 32
        clash_weight = self.temperature * share**0.5
        parts = (
            (1 - share) ** 0.5 * own,
            share**0.5 * taste[..., :width],
            clash_weight**0.5 * traits,
        )
        return jnp.concatenate(parts, axis=-1)

    def _inputs(self, items: Items, train: bool) -> Float[Array, "U _"]:
        parts = [] if self.phrases_only else [items.features]
        if self.starter_share:
            parts.append(1.5 * taste.answers(self.variables["statistics"]["taste"], items.features))
        if self.word_buckets:
            words = items.metadata.words
            if train:  # a photo from outside the catalogue has no words
                has_words = jax.random.bernoulli(self.make_rng("dropout"), 0.8, (len(words), 1))
                words = jnp.where(has_words, words, EMPTY)
            buckets = jnp.where(words != EMPTY, words % self.word_buckets, EMPTY)
            parts.append(3 * jax.nn.one_hot(buckets, self.word_buckets).max(1))
        return jnp.concatenate(parts, axis=1)

    def _with_taste(
        self, own: ModelOutput, starter: Taste | None, rows: Int[Array, "G R S"]
    ) -> ModelOutput:
        """Likeness takes its share. Clashes fade more slowly, since few outfits show them."""
        if starter is None:
            return own
        share = self.starter_share
        value = (
            (1 - share) * own.value
            + share * starter.likeness(rows)
            - share**0.5 * starter.clashes(rows)
        )
        if own.intent is None:
            return ModelOutput(value)
        wanted = unit(style.summed(starter.vector, rows))
        return ModelOutput(value, self._joined(own.intent, wanted, -starter.clashes_with(rows)))

    def _value(
        self, embedded: Embedded, summary: jax.Array, rows: jax.Array, share: float = 1
    ) -> jax.Array:
        value = share * self.value_head(summary)[..., 0]
        if embedded.style is None:
            return value
        pairs = style.pair_similarity(jax.lax.stop_gradient(embedded.style), rows)
        return value + pairs @ self.pair_weights * PAIR_SCALE

    def _intent(self, embedded: Embedded, summary: jax.Array, rows: jax.Array) -> jax.Array:
        intent = unit(self.policy_head(summary))
        if embedded.style is None:
            return intent
        held = unit(style.summed(jax.lax.stop_gradient(embedded.style), rows))
        return unit(intent + self.style_to_latent(held))

    def _style_losses(
        self, embedded: Embedded, intents: Float[Array, "B D"], category: jax.Array, batch: Batch
    ) -> dict[str, jax.Array]:
        """Every member that a question lacks is an answer, against negatives weighted by use."""
        assert embedded.style is not None and embedded.popularity is not None
        outfits = batch.outfits.reshape(len(intents), -1)
        held = style.membership(outfits, len(batch.table))
        wanted = held & ~style.membership(batch.questions.reshape(outfits.shape), len(batch.table))
        uses = held.sum(0, keepdims=True).astype(jnp.float32)
        logits = intents @ self.latents(embedded, train=True).T / self.temperature
        negatives = jax.nn.logsumexp(logits + jnp.log(uses + 1e-9), 1, keepdims=True, where=~held)
        picks = [
            style.leave_one_out_loss(vectors, outfits, category, self.tower_temperature, self.dtype)
            for vectors in jnp.split(embedded.style * self.towers**0.5, self.towers, axis=1)
        ]
        misjudged = jnp.square(embedded.popularity - jnp.log(jnp.maximum(batch.uses, 1.0)))
        verdicts = {}
        if batch.rejected is not None:
            good, bad = (
                style.pair_similarity(embedded.style, x)[..., 0]
                for x in (batch.outfits, batch.rejected)
            )
            verdicts["rejected"] = nn.softplus(PAIR_SCALE / 2 * (bad - good)).mean()
        return verdicts | {
            "policy": self.policy_weight
            * nn.softplus(negatives - logits).mean(1, where=wanted).mean(),
            "style": jnp.stack(picks).mean(),
            "popularity": misjudged.mean(where=batch.table != EMPTY),
        }
