"""An encoder without weights, for cut-out photos: colours, outline and texture."""

import itertools

import jax
import jax.numpy as jnp
from PIL import Image

from data_pipeline.encoders.base import Encoder, Identity

SIZE = 64
COLOUR_LEVELS = 5


def load() -> Encoder:
    return Encoder(Identity("pixels"), SIZE, Image.Resampling.BICUBIC, jax.jit(jax.vmap(describe)))


def describe(photo: jax.Array) -> jax.Array:
    """uint8 [SIZE, SIZE, 3] to three unit-length descriptions, joined."""
    rgb = photo.astype(jnp.float32) / 255
    background = jnp.median(rgb[:: SIZE - 1, :: SIZE - 1], axis=(0, 1), keepdims=True)  # corners
    product = jnp.clip(jnp.abs(rgb - background).max(-1) * 16, 0, 1)

    palette = jnp.array(list(itertools.product(range(COLOUR_LEVELS), repeat=3)), jnp.float32)
    distance = jnp.abs(rgb[:, :, None] * (COLOUR_LEVELS - 1) - palette[None, None])
    colours = (jnp.maximum(1 - distance, 0).prod(-1) * product[..., None]).mean((0, 1))

    edges = [
        _pooled(jnp.abs(rgb - jnp.roll(rgb, step, axis)).mean(-1), 4)
        for step, axis in itertools.product((1, 3), (0, 1))
    ]
    parts = jnp.sqrt(colours), _pooled(product, 8), jnp.concatenate(edges)
    # The offset gives a blank photo a direction too.
    return jnp.concatenate([(part + 1e-4) / jnp.linalg.norm(part + 1e-4) for part in parts])


def _pooled(image: jax.Array, cells: int) -> jax.Array:
    return image.reshape(cells, SIZE // cells, cells, SIZE // cells).mean((1, 3)).ravel()
