"""CLIP's photo and text towers in Flax. FashionCLIP is a CLIP ViT-B/32."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Shaped

from data_pipeline.compute.precision import Dtype, product
from data_pipeline.encoders.checkpoint import Checkpoint
from data_pipeline.encoders.transformer import TowerConfig, linen_variables

PHOTO_DEFAULTS = TowerConfig(hidden_act="quick_gelu", layer_norm_eps=1e-5, patch_size=32)
TEXT_DEFAULTS = dataclasses.replace(
    PHOTO_DEFAULTS, hidden_size=512, intermediate_size=2048, num_attention_heads=8, causal=True
)


class PhotoTower(nn.Module):
    tower: TowerConfig

    @nn.compact
    def __call__(self, photos: Shaped[Array, "B H W 3"]) -> jax.Array:
        """Normalised photos [B, H, W, 3] to projected features [B, F]."""
        tower, params = self.tower, self.variables["params"]
        x = product(tower.patches(photos), params["patch_embedding"]["kernel"], tower.dtype)
        x = jnp.concatenate([jnp.tile(params["class_embedding"], (len(x), 1, 1)), x], axis=1)
        x = tower.layers(tower.norm("pre_layrnorm")(tower.positioned(self, x)))  # spelt so
        pooled = tower.norm("post_layernorm")(x[:, 0])
        return product(pooled, params["kernel"], tower.dtype)


class TextTower(nn.Module):
    tower: TowerConfig

    @nn.compact
    def __call__(self, ids: jax.Array) -> jax.Array:
        """Token ids [B, T], padded with the end token, to projected features [B, F]."""
        tower, params = self.tower, self.variables["params"]
        x = tower.layers(tower.positioned(self, params["tokens"][ids]))
        pooled = x[jnp.arange(len(x)), (ids == ids[:, -1:]).argmax(1)]
        return tower.norm("final_layer_norm")(pooled) @ params["kernel"]


def photo_tower(checkpoint: Checkpoint, dtype: Dtype) -> tuple[nn.Module, Any, int]:
    tower = PHOTO_DEFAULTS.updated(checkpoint.settings("config.json")["vision_config"], dtype)
    weights = checkpoint.weights("vision_model.", "visual_projection.")
    return PhotoTower(tower), linen_variables(weights), tower.image_size


def text_tower(checkpoint: Checkpoint) -> tuple[nn.Module, Any]:
    tower = TEXT_DEFAULTS.updated(checkpoint.settings("config.json")["text_config"])
    return TextTower(tower), linen_variables(checkpoint.weights("text_model.", "text_projection."))
