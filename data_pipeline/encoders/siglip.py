"""SigLIP's photo and text towers in Flax."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Shaped

from data_pipeline.compute.precision import Dtype, Linear
from data_pipeline.encoders.checkpoint import Checkpoint
from data_pipeline.encoders.transformer import Attention, Mlp, TowerConfig, linen_variables

DEFAULTS = TowerConfig()


class PhotoTower(nn.Module):
    tower: TowerConfig

    @nn.compact
    def __call__(self, photos: Shaped[Array, "B H W 3"]) -> jax.Array:
        """Normalised photos [B, H, W, 3] to pooled features [B, F]."""
        tower, width = self.tower, self.tower.hidden_size
        x = Linear(width, tower.dtype, name="patch_embedding")(tower.patches(photos))
        x = tower.norm("post_layernorm")(tower.layers(tower.positioned(self, x)))
        probe = self.param("probe", nn.initializers.zeros, (1, 1, width))
        pooled = Attention(tower, name="attention")(jnp.tile(probe, (len(x), 1, 1)), x)[:, 0]
        return pooled + Mlp(tower, name="mlp")(tower.norm("layernorm")(pooled))


class TextTower(nn.Module):
    tower: TowerConfig

    @nn.compact
    def __call__(self, ids: jax.Array) -> jax.Array:
        """Token ids [B, T], padded to the full length, to features [B, F]."""
        tower = self.tower
        x = tower.layers(tower.positioned(self, self.get_variable("params", "tokens")[ids]))
        return Linear(tower.hidden_size, name="head")(tower.norm("final_layer_norm")(x[:, -1]))


def photo_tower(checkpoint: Checkpoint, dtype: Dtype) -> tuple[nn.Module, Any, int]:
    tower = DEFAULTS.updated(checkpoint.settings("config.json")["vision_config"], dtype)
    weights = {n.removeprefix("head."): w for n, w in checkpoint.weights("vision_model.").items()}
    for leaf in ("weight", "bias"):
        parts = np.split(weights.pop(f"attention.in_proj_{leaf}"), 3)
        weights |= {f"attention.{n}_proj.{leaf}": p for n, p in zip("qkv", parts, strict=True)}
    return PhotoTower(tower), linen_variables(weights), tower.image_size


def text_tower(checkpoint: Checkpoint) -> tuple[nn.Module, Any]:
    tower = DEFAULTS.updated(checkpoint.settings("config.json")["text_config"])
    return TextTower(tower), linen_variables(checkpoint.weights("text_model."))
