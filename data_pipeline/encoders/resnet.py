"""ResNet-50 in Flax, giving the average of each of its four stages."""

import re
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import unflatten_dict
from jaxtyping import Array, Shaped

from data_pipeline.compute.precision import Dtype, product
from data_pipeline.encoders.base import RESNET_STAGES
from data_pipeline.encoders.checkpoint import Checkpoint

BLOCKS = (3, 4, 6, 3)
PHOTO_SIZE = 224
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's

PLACES = {  # of each kind of PyTorch array among Linen's variables
    "convolution.weight": ("params", "convolution", "kernel"),
    "normalization.weight": ("params", "normalization", "scale"),
    "normalization.bias": ("params", "normalization", "bias"),
    "normalization.running_mean": ("batch_stats", "normalization", "mean"),
    "normalization.running_var": ("batch_stats", "normalization", "var"),
}


def _by_products(
    x: jax.Array, kernel: jax.Array, strides: Any, padding: Any, **_: Any
) -> jax.Array:
    """A convolution as one matrix product, whose gradient a CPU computes far sooner."""
    (height, width) = x.shape[1:3]
    padded = jnp.pad(x, ((0, 0), *padding, (0, 0)))
    ends = ((i, j, i + height, j + width) for i, j in np.ndindex(kernel.shape[:2]))
    views = [
        jax.lax.slice(padded, (0, i, j, 0), (len(x), bottom, right, x.shape[3]), (1, *strides, 1))
        for i, j, bottom, right in ends
    ]
    return product(jnp.concatenate(views, axis=-1), kernel.reshape(-1, kernel.shape[3]), "float32")


class Convolution(nn.Module):
    """With its batch norm."""

    width: int
    size: int
    stride: int = 1

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        window = self.width, (self.size, self.size), self.stride, self.size // 2
        convolve = _by_products if train and jax.default_backend() == "cpu" else None
        x = nn.Conv(*window, use_bias=False, conv_general_dilated=convolve, name="convolution")(x)
        return nn.BatchNorm(not train, momentum=0.9, name="normalization")(x)


class Bottleneck(nn.Module):
    width: int
    stride: int

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        y = nn.relu(Convolution(self.width // 4, 1, name="layer_0")(x, train))
        y = nn.relu(Convolution(self.width // 4, 3, self.stride, name="layer_1")(y, train))
        y = Convolution(self.width, 1, name="layer_2")(y, train)
        if x.shape != y.shape:
            x = Convolution(self.width, 1, self.stride, name="shortcut")(x, train)
        return nn.relu(x + y)


class ResNet(nn.Module):
    """Always in float32: in bfloat16 the last stage strays to a cosine of 0.997."""

    blocks: tuple[int, ...] = BLOCKS

    @nn.compact
    def __call__(self, photos: Shaped[Array, "B H W 3"], train: bool = False) -> jax.Array:
        """Normalised photos [B, H, W, 3] to the stages' averages, joined [B, F]."""
        x = nn.relu(Convolution(64, 7, 2, name="stem")(photos, train))
        x = nn.max_pool(x, (3, 3), (2, 2), [(1, 1), (1, 1)])
        averages = []
        block = nn.remat(Bottleneck, static_argnums=(2,))  # a step holds hundreds of photos
        for stage, (width, blocks) in enumerate(zip(RESNET_STAGES, self.blocks, strict=True)):
            for number in range(blocks):
                stride = 2 if stage and not number else 1
                x = block(width, stride, name=f"block_{stage}_{number}")(x, train)
            averages.append(x.mean((1, 2)))
        return jnp.concatenate(averages, axis=1)


def photo_tower(checkpoint: Checkpoint, _: Dtype) -> tuple[nn.Module, Any, int]:
    variables = {}
    for name, array in checkpoint.weights("resnet.").items():
        name = re.sub(r"encoder\.stages\.(\d+)\.layers\.(\d+)", r"block_\1_\2", name)
        *modules, layer, leaf = (
            name.replace("embedder.embedder", "stem").replace("layer.", "layer_").split(".")
        )
        if place := PLACES.get(f"{layer}.{leaf}"):
            if array.ndim == 4:
                array = array.transpose(2, 3, 1, 0)
            variables[place[0], *modules, *place[1:]] = array.astype(np.float32)
    blocks = tuple(checkpoint.settings("config.json")["depths"])
    return ResNet(blocks), unflatten_dict(variables), PHOTO_SIZE
