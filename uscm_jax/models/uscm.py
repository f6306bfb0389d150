"""The Unified Sequential Composition Model: one encoder, a value head and a policy head."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from data_pipeline.outfits import EMPTY
from data_pipeline.precision import Linear
from uscm_jax.models import style
from uscm_jax.models.base import Batch, Items, OutfitModel, Reading, Sets, dropout, unit
from uscm_jax.models.losses import focal, info_nce
from uscm_jax.models.set_encoder import EncoderSize, SetEncoder

PAIR_SCALE = 20.0  # lets the pair term reach the size of a logit at a normal learning rate


class Embedded(NamedTuple):
    token: jax.Array  # [U, W]
    style: jax.Array | None = None  # [U, K * P] unit length
    popularity: jax.Array | None = None  # [U]


class USCM(OutfitModel):
    """The defaults are the paper's. Fields from `whitening` on are ours, and off by default."""

    width: int = 512
    layers: int = 6
    heads: int = 16
    feedforward: int = 2024
    dropout: float = 0.3
    latent: int = 128
    value_weight: float = 1.0
    policy_weight: float = 0.1

    whitening: float = 0.0  # 1 would give every axis of the features the same variance
    input_dropout: float = 0.0
    towers: int = 0  # of style vectors, which add a pair term to the value and steer the policy
    tower_hidden: int = 1024
    tower_width: int = 128
    tower_dropout: float = 0.0
    tower_temperature: float = 0.15

    has_policy = True

    def setup(self) -> None:
        size = EncoderSize(self.width, self.layers, self.heads, self.feedforward, self.dropout)
        self.encoder = SetEncoder(size, self.dtype)
        self.project = Linear(self.width, self.dtype, use_bias=False)
        self.value_head = Linear(1)
        self.policy_head = Linear(self.latent, use_bias=False)
        if self.towers:
            shape = self.tower_hidden, self.tower_width, self.input_dropout, self.tower_dropout
            self.style_towers = [style.Tower(*shape, self.dtype) for _ in range(self.towers)]
            self.popularity_tower = style.Tower(256, 1, 0.0, 0.0, self.dtype)
            self.style_to_latent = Linear(self.latent, use_bias=False)
            self.pair_weights = self.param("pair_weights", nn.initializers.constant(0.3), 2)

    @nn.nowrap
    def fit_statistics(self, features: np.ndarray) -> dict[str, np.ndarray]:
        return style.whitening(features, self.whitening) if self.whitening else {}

    @nn.nowrap
    def standardise(self, statistics: Any, features: jax.Array) -> jax.Array:
        x = unit(features.astype(jnp.float32))
        if not self.whitening:
            return x
        return unit((x - statistics["centre"]) @ statistics["matrix"]) * x.shape[1] ** 0.5

    def embed(self, items: Items, train: bool) -> Embedded:
        x = dropout(self, items.features, self.input_dropout, train)
        token = x if x.shape[1] == self.width else self.project(x)
        if not self.towers:
            return Embedded(token)
        vectors = [unit(tower(items.features, train)) for tower in self.style_towers]
        popularity = self.popularity_tower(items.features, train)[:, 0]
        return Embedded(token, jnp.concatenate(vectors, axis=1) / self.towers**0.5, popularity)

    def __call__(self, embedded: Embedded, sets: Sets, train: bool) -> Reading:
        summary = self.encoder(embedded.token, sets, train)
        value, intent = self.value_head(summary)[..., 0], self.policy_head(summary)
        if embedded.style is not None:
            vectors = jax.lax.stop_gradient(embedded.style)
            value += style.pair_similarity(vectors, sets.rows) @ self.pair_weights * PAIR_SCALE
            intent = unit(intent) + self.style_to_latent(unit(style.summed(vectors, sets.rows)))
        return Reading(value, unit(intent))

    def latents(self, embedded: Embedded, train: bool) -> jax.Array:
        latents = self.policy_head(self.encoder.alone(embedded.token, train))
        if embedded.style is not None:
            latents = unit(latents) + self.style_to_latent(jax.lax.stop_gradient(embedded.style))
        return unit(latents)

    def popularity(self, embedded: Embedded) -> jax.Array | None:
        return embedded.popularity

    def losses(self, items: Items, batch: Batch, tokens: int) -> dict[str, jax.Array]:
        embedded = self.embed(items, train=True)
        sets = jnp.concatenate([batch.judged, batch.questions], axis=1)
        value, intent = self(embedded, Sets(sets, tokens), train=True)
        assert intent is not None
        judged = batch.judged.shape[1]
        intents, answers = intent[:, judged:].reshape(-1, self.latent), batch.answers.ravel()
        losses = {"value": self.value_weight * focal(value[:, :judged], batch.labels)}
        if embedded.style is None:
            latents = self.latents(Embedded(embedded.token[answers]), train=True)
            policy = info_nce(intents, latents, answers, self.temperature)
            return losses | {"policy": self.policy_weight * policy}

        outfits = batch.outfits.reshape(len(answers), -1)
        held = style.membership(outfits, len(batch.table))
        wanted = held & ~style.membership(batch.questions.reshape(outfits.shape), len(batch.table))
        uses = held.sum(0, keepdims=True).astype(jnp.float32)
        logits = intents @ self.latents(embedded, train=True).T / self.temperature
        rivals = jax.nn.logsumexp(logits + jnp.log(uses + 1e-9), 1, keepdims=True, where=~held)
        policy = nn.softplus(rivals - logits).mean(1, where=wanted).mean()
        towers = jnp.split(embedded.style * self.towers**0.5, self.towers, axis=1)
        picks = [
            style.leave_one_out_loss(v, outfits, items.category, self.tower_temperature, self.dtype)
            for v in towers
        ]
        assert embedded.popularity is not None
        misjudged = jnp.square(embedded.popularity - jnp.log(jnp.maximum(batch.uses, 1.0)))
        return losses | {
            "policy": self.policy_weight * policy,
            "style": jnp.stack(picks).mean(),
            "popularity": misjudged.mean(where=batch.table != EMPTY),
        }
