"""Checkpoints as encoders: each kind of model supplies Flax modules and their variables."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree, Shaped

from data_pipeline.compute.blocks import in_blocks
from data_pipeline.compute.compiling import compiled
from data_pipeline.compute.precision import Dtype, fastest_dtype, narrow_kernels
from data_pipeline.encoders import clip, resnet, siglip
from data_pipeline.encoders.base import RESNET_STAGES, Encoder, Identity
from data_pipeline.encoders.checkpoint import OPEN_CLIP, REMEDY, Checkpoint
from data_pipeline.io.errors import InputError

PHOTO_TOWERS: dict[str, Any] = {
    "siglip": siglip.photo_tower,
    "clip": clip.photo_tower,
    "resnet": resnet.photo_tower,
}
TEXT_TOWERS: dict[str, Any] = {"siglip": siglip.text_tower, "clip": clip.text_tower}
TEXT_BATCH = 16


def photo_tower(name: str, dtype: Dtype | None = None) -> Encoder:
    checkpoint = Checkpoint.find(name)
    dtype = dtype or fastest_dtype()
    with checkpoint.reading():
        if (checkpoint.folder / OPEN_CLIP).exists() and not (
            checkpoint.folder / "config.json"
        ).exists():
            remedy = "encode the photos with open_clip, and give them as --features"
            raise InputError(name, "this checkpoint is in OpenCLIP's own layout", remedy)
        kind = checkpoint.settings("config.json")["model_type"]
        if kind not in PHOTO_TOWERS:
            raise InputError(name, f"this is a {kind} model", REMEDY)
        tower, variables, size = PHOTO_TOWERS[kind](checkpoint, dtype)
        settings = checkpoint.settings("preprocessor_config.json")
        mean, deviation = (
            np.reshape(settings[key], (1, 1, 1, 3)) for key in ("image_mean", "image_std")
        )

    @compiled
    def encode(variables: PyTree, photos: Shaped[Array, "B H W 3"]) -> Any:
        return tower.apply(variables, (photos.astype(jnp.float32) / 255 - mean) / deviation)

    mesh = jax.sharding.Mesh(jax.local_devices(), "photos")
    whole, split = (jax.NamedSharding(mesh, jax.P(*axes)) for axes in ((), ("photos",)))
    variables = jax.device_put(narrow_kernels(variables, dtype), whole)
    return Encoder(
        checkpoint.identity(),
        size,
        settings["resample"],
        lambda photos: encode(
            variables, jax.device_put(photos, whole if len(photos) % mesh.size else split)
        ),
        crop=settings.get("do_center_crop", False),
        stages=RESNET_STAGES if kind == "resnet" else (),
    )


@functools.lru_cache(1)
def text_tower(name: str, identity: Identity) -> Callable[[Sequence[str]], np.ndarray]:
    from tokenizers import Tokenizer

    lacking = InputError(identity, "this encoder has no text tower", "prepare with SigLIP or CLIP")
    if not name or name == "pixels":
        raise lacking
    checkpoint = Checkpoint.find(name)
    with checkpoint.reading():
        kind = checkpoint.settings("config.json")["model_type"]
        if kind not in TEXT_TOWERS:
            raise lacking
        if not checkpoint.identity().matches(identity):
            raise InputError(name, "these weights did not make the features", "prepare again")
        tokenizer: Any = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        if hasattr(tokenizer, "compile"):  # from 1.0; Colab and transformers hold an earlier one
            tokenizer = tokenizer.compile()
        end = tokenizer.encode("").ids[-1]  # some configs name another token
        tower, variables = TEXT_TOWERS[kind](checkpoint)
    length = len(variables["params"]["positions"])
    encode = functools.partial(compiled(tower.apply), jax.device_put(variables))

    @functools.lru_cache(16)  # the words for categories come with every photo from outside
    def embed(texts: tuple[str, ...]) -> np.ndarray:
        ids = np.full((len(texts), length), end)
        for row, text in zip(ids, tokenizer.encode_batch(list(texts)), strict=True):
            kept = text.ids[: length - 1]  # a long text keeps its end token
            row[: len(kept)] = kept
        vectors = in_blocks(encode, ids, TEXT_BATCH)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return lambda texts: embed(tuple(texts)).copy()
