"""The pre-norm transformer of SigLIP and CLIP, under the checkpoints' own names."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import unflatten_dict
from jaxtyping import Array, Shaped

from data_pipeline.compute.precision import Dtype, Linear, precision_of

ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "gelu_pytorch_tanh": nn.gelu,
    "gelu": functools.partial(nn.gelu, approximate=False),
    "quick_gelu": lambda x: x * nn.sigmoid(1.702 * x),
}
TABLES = {"position_embedding.weight": "positions", "token_embedding.weight": "tokens"}


@dataclass(frozen=True)
class TowerConfig:
    """A tower's settings. A config file omits its kind's defaults; these are SigLIP's."""

    hidden_size: int = 768
    intermediate_size: int = 3072
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    hidden_act: str = "gelu_pytorch_tanh"
    layer_norm_eps: float = 1e-6
    image_size: int = 224
    patch_size: int = 16
    causal: bool = False
    dtype: Dtype = "float32"

    def updated(self, config: Mapping[str, Any], dtype: Dtype = "float32") -> Self:
        given = {name: config[name] for name in vars(self) if name in config}
        return dataclasses.replace(dataclasses.replace(self, **given), dtype=dtype)

    def patches(self, photos: Shaped[Array, "B H W 3"]) -> jax.Array:
        """Photos [B, H, W, 3] to [B, T, 3 * patch * patch]."""
        batch = len(photos)
        patch = self.patch_size
        side = self.image_size // self.patch_size
        grid = photos[:, : side * patch, : side * patch].reshape(batch, side, patch, side, patch, 3)
        return grid.transpose(0, 1, 3, 5, 2, 4).reshape(batch, side**2, -1)

    def positioned(self, module: nn.Module, x: jax.Array) -> jax.Array:
        return x + module.get_variable("params", "positions")[None]

    def layers(self, x: jax.Array) -> jax.Array:
        for layer in range(self.num_hidden_layers):
            x = Layer(self, name=f"layer_{layer}")(x)
        return x

    def norm(self, name: str) -> nn.Module:
        return nn.LayerNorm(self.layer_norm_eps, name=name)


class Attention(nn.Module):
    tower: TowerConfig

    @nn.compact
    def __call__(self, queries: jax.Array, x: jax.Array) -> jax.Array:
        """Queries [B, Q, W] attend to tokens [B, T, W]."""
        width = self.tower.hidden_size
        heads = self.tower.num_attention_heads
        dtype = self.tower.dtype

        def project(name: str, tokens: jax.Array) -> jax.Array:
            projected = Linear(width, dtype, name=name)(tokens)
            return projected.reshape(*tokens.shape[:2], heads, -1).astype(dtype)

        einsum = functools.partial(
            jnp.einsum, precision=precision_of(dtype), preferred_element_type=jnp.float32
        )
        q, k, v = project("q_proj", queries), project("k_proj", x), project("v_proj", x)
        logits = einsum("bqhd,bkhd->bhqk", q, k) * (width // heads) ** -0.5
        if self.tower.causal:
            logits = jnp.where(jnp.tri(x.shape[1], dtype=bool)[None, None], logits, -1e9)
        weights = nn.softmax(logits)
        mixed = einsum("bhqk,bkhd->bhqd", weights.astype(dtype), v).swapaxes(1, 2)
        return Linear(width, dtype, name="out_proj")(mixed.reshape(queries.shape))


class Mlp(nn.Module):
    tower: TowerConfig

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        tower = self.tower
        x = ACTIVATIONS[tower.hidden_act](
            Linear(tower.intermediate_size, tower.dtype, name="fc1")(x)
        )
        return Linear(tower.hidden_size, tower.dtype, name="fc2")(x)


class Layer(nn.Module):
    tower: TowerConfig

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        """[B, T, W] to [B, T, W]."""
        normed = self.tower.norm("layer_norm1")(x)
        x += Attention(self.tower, name="self_attn")(normed, normed)
        return x + Mlp(self.tower, name="mlp")(self.tower.norm("layer_norm2")(x))


def linen_variables(weights: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """PyTorch's flat `weight` arrays as nested Linen kernels and scales."""
    params = {}
    for name, array in weights.items():
        name = name.removeprefix("embeddings.").replace("encoder.layers.", "layer_")
        *modules, leaf = TABLES.get(name, name).split(".")
        if leaf == "weight":
            leaf = "scale" if array.ndim == 1 else "kernel"
        array = array.astype(np.float32)
        params[*modules, leaf] = array.reshape(len(array), -1).T if leaf == "kernel" else array
    return {"params": unflatten_dict(params)}
