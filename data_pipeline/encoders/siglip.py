"""SigLIP's photo tower in Flax, with the weights of a Hugging Face checkpoint."""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from safetensors import SafetensorError, safe_open

from data_pipeline.compiling import compiled
from data_pipeline.encoders.base import SIGLIP, WEIGHTS_FILE, Encoder, Identity
from data_pipeline.encoders.transformer import Attention, Layer, Mlp, Tower, linen_params
from data_pipeline.errors import InputError
from data_pipeline.precision import Dtype, Linear, fastest_dtype, narrow_kernels

FILES = ["config.json", "preprocessor_config.json", WEIGHTS_FILE]
REMEDY = "use `siglip`, `pixels`, or the hub name or folder of a SigLIP model"


class PhotoTower(nn.Module):
    tower: Tower

    @nn.compact
    def __call__(self, photos: jax.Array) -> jax.Array:
        """Normalised photos [B, H, W, 3] to pooled features [B, F]."""
        tower, batch = self.tower, len(photos)
        width, patch = tower.hidden_size, tower.patch_size
        side = tower.image_size // patch
        grid = photos[:, : side * patch, : side * patch].reshape(batch, side, patch, side, patch, 3)
        patches = grid.transpose(0, 1, 3, 5, 2, 4).reshape(batch, side**2, -1)
        x = Linear(width, tower.dtype, name="patch_embedding")(patches)
        x += self.param("positions", nn.initializers.zeros, (side**2, width))[None]
        for layer in range(tower.num_hidden_layers):
            x = Layer(tower, name=f"layer_{layer}")(x)
        x = tower.norm("post_layernorm")(x)

        probe = self.param("probe", nn.initializers.zeros, (1, 1, width))
        pooled = Attention(tower, name="attention")(jnp.tile(probe, (batch, 1, 1)), x)[:, 0]
        return pooled + Mlp(tower, name="mlp")(tower.norm("layernorm")(pooled))


def load(name: str, dtype: Dtype | None = None) -> Encoder:
    name = SIGLIP.name if name == "siglip" else name
    folder = Path(name) if Path(name).is_dir() else _download(name)
    try:
        config, preprocessing = (json.loads((folder / file).read_bytes()) for file in FILES[:2])
        if config["model_type"] != "siglip":
            raise InputError(name, f"this is a {config['model_type']} model", REMEDY)
        params = _read_params(folder / WEIGHTS_FILE)
    except (OSError, KeyError, json.JSONDecodeError, SafetensorError) as error:
        raise InputError(name, f"cannot read the checkpoint ({error})", REMEDY) from None
    known = {field.name for field in dataclasses.fields(Tower)}
    settings = {key: value for key, value in config["vision_config"].items() if key in known}
    tower = dataclasses.replace(Tower(**settings), dtype=dtype or fastest_dtype())
    mean, deviation = (
        np.float32(preprocessing[key]).reshape(1, 1, 1, 3) for key in ("image_mean", "image_std")
    )

    @compiled
    def encode(params: Any, photos: jax.Array) -> Any:
        scaled = photos.astype(jnp.float32) * preprocessing["rescale_factor"]
        return PhotoTower(tower).apply({"params": params}, (scaled - mean) / deviation)

    params = jax.device_put(narrow_kernels(params, tower.dtype))
    label = Path(name).resolve().name if Path(name).is_dir() else name
    identity = Identity.of_checkpoint(label, folder)
    resample = preprocessing["resample"]
    return Encoder(identity, tower.image_size, resample, functools.partial(encode, params))


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=FILES))
    except Exception as error:  # the hub's client passes on those of its HTTP library too
        problem = f"no such folder, and the model hub did not give it ({type(error).__name__})"
        raise InputError(name, problem, REMEDY) from None


def _read_params(path: Path) -> dict[str, Any]:
    with safe_open(path, "np") as file:
        names = [name for name in file.keys() if name.startswith("vision_model.")]  # noqa: SIM118
        weights = {_short(name): file.get_tensor(name) for name in names}
    weights["positions"] = weights.pop("position_embedding.weight")
    for leaf in ("weight", "bias"):
        parts = np.split(weights.pop(f"attention.in_proj_{leaf}"), 3)
        weights |= {f"attention.{n}_proj.{leaf}": p for n, p in zip("qkv", parts, strict=True)}
    return linen_params(weights)


def _short(name: str) -> str:
    return name.removeprefix("vision_model.").removeprefix("embeddings.").removeprefix("head.")
