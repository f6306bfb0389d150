"""The Unified Sequential Composition Model: one encoder, a value head and a policy head."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from data_pipeline.compute.precision import Linear
from data_pipeline.io.errors import InputError
from uscm_jax.core.bounds import Count, DropoutRate, Size
from uscm_jax.models.base import Batch, Items, ModelOutput, OutfitModel, Sets, dropout
from uscm_jax.models.losses import focal, info_nce
from uscm_jax.models.set_encoder import EncoderSize, SetEncoder
from uscm_jax.models.standardising import unit


class Tokens(NamedTuple):
    token: Float[Array, "U W"]
    policy_token: Float[Array, "U W"] | None = None  # where the policy has an encoder of its own


class USCM(OutfitModel):
    """The defaults are those of the paper's Appendix B."""

    width: Count = 512
    layers: Count = 6
    heads: Size = 16
    feedforward: Size = 2024
    dropout: DropoutRate = 0.3
    latent: Size = 128
    value_weight: float = 1.0
    policy_weight: float = 0.1  # 0 leaves the policy head out
    separate: bool = False  # the paper's ablation: value and policy share no weights

    @property
    def has_policy(self) -> bool:
        return self.policy_weight > 0

    def setup(self) -> None:
        if not self.width or self.width % self.heads:
            problem = f"{self.width} cannot be shared among {self.heads} heads"
            raise InputError("model.width", problem, "give a multiple of model.heads")
        size = EncoderSize(self.width, self.layers, self.heads, self.feedforward, self.dropout)
        self.project = Linear(self.width, self.dtype, use_bias=False)
        self.encoder = SetEncoder(size, self.dtype)
        self.value_head = Linear(1)
        self.policy_head = Linear(self.latent, use_bias=False)
        if self.separate:
            self.policy_project = Linear(self.width, self.dtype, use_bias=False)
            self.policy_encoder = SetEncoder(size, self.dtype)

    def embed(self, items: Items, train: bool) -> Any:
        x = dropout(self, items.features, self.input_dropout, train)
        fits = x.shape[1] == self.width
        token = x if fits else self.project(x)
        if self.separate and self.has_policy:
            return Tokens(token, x if fits else self.policy_project(x))
        return Tokens(token)

    def __call__(self, embedded: Tokens, sets: Sets, train: bool) -> ModelOutput:
        """The task token summarises a set, and both heads read it."""
        summary = self.encoder(embedded.token, sets, train)
        value = self.value(embedded, summary, sets.rows, train)
        if not self.has_policy:
            return ModelOutput(value)
        if embedded.policy_token is not None:
            summary = self.policy_encoder(embedded.policy_token, sets, train)
        return ModelOutput(value, self.intent(embedded, summary, sets.rows))

    def value(
        self, embedded: Any, summary: Float[Array, "G R W"], rows: Int[Array, "G R S"], train: bool
    ) -> Float[Array, "G R"]:
        return self.value_head(summary)[..., 0]

    def intent(
        self, embedded: Any, summary: Float[Array, "G R W"], rows: Int[Array, "G R S"]
    ) -> Float[Array, "G R D"]:
        return unit(self.policy_head(summary))

    def latents(self, embedded: Any, train: bool) -> Float[Array, "U D"]:
        """The item pathway: each item alone, through the encoder and the policy head."""
        if embedded.policy_token is None:
            return unit(self.policy_head(self.encoder.alone(embedded.token, train)))
        return unit(self.policy_head(self.policy_encoder.alone(embedded.policy_token, train)))

    def losses(self, items: Items, batch: Batch, tokens: int) -> dict[str, jax.Array]:
        """The joint loss: focal on the value of judged sets, and InfoNCE on questions' intents."""
        embedded = self.embed(items, train=True)
        judged = batch.judged.shape[1]
        sets = batch.judged if self.separate else jnp.hstack([batch.judged, batch.questions])
        summary = self.encoder(embedded.token, Sets(sets, tokens), True)
        value = self.value(embedded, summary[:, :judged], batch.judged, True)
        losses = {"value": self.value_weight * focal(value, batch.labels)}
        if not self.has_policy:
            return losses

        summary = summary[:, judged:]
        if embedded.policy_token is not None:
            # A question is smaller than its outfit, and each negative is of its outfit's size.
            questions = Sets(batch.questions, tokens * batch.questions.shape[1] // judged)
            summary = self.policy_encoder(embedded.policy_token, questions, True)
        intents = self.intent(embedded, summary, batch.questions).reshape(-1, self.latent)
        return losses | self.policy_losses(items, embedded, intents, batch)

    def policy_losses(
        self, items: Items, embedded: Any, intents: Float[Array, "B D"], batch: Batch
    ) -> dict[str, jax.Array]:
        answers = batch.answers.ravel()
        latents = self.latents(jax.tree.map(lambda table: table[answers], embedded), train=True)
        return {"policy": self.policy_weight * self.ranking_loss(intents, latents, answers)}

    @nn.nowrap
    def ranking_loss(
        self, intents: Float[Array, "B D"], latents: Float[Array, "B D"], items: Int[Array, "B"]
    ) -> jax.Array:
        return info_nce(intents, latents, items, self.temperature)
