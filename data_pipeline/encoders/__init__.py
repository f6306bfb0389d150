"""Frozen photo and text encoders, by name. Loading one imports JAX; identities do not."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from data_pipeline.encoders.base import KNOWN, RESNET, RESNET_STAGES, SIGLIP, Encoder, Identity

__all__ = [
    "RESNET",
    "RESNET_STAGES",
    "SIGLIP",
    "Encoder",
    "Identity",
    "has_text_tower",
    "is_known",
    "is_reproducible",
    "load_encoder",
    "load_text_tower",
    "source_of",
]


def source_of(name: str) -> str:
    """A name that finds the same encoder from any working folder."""
    is_folder = name not in ("", "pixels", *KNOWN) and Path(name).is_dir()
    return str(Path(name).resolve()) if is_folder else name


def is_known(name: str) -> bool:
    """Whether the name is surely an encoder's, and not just a label for ready-made features."""
    return name in ("pixels", *KNOWN) or bool(name and Identity.of_name(name).weights)


def is_reproducible(source: str, identity: Identity) -> bool:
    """Whether we know the encoder behind some features, and so can make more."""
    return is_known(source) or bool(source and identity.weights)


def has_text_tower(name: str) -> bool:
    """As far as the name tells."""
    return name not in ("", "pixels") and not Identity.of_name(name).matches(RESNET)


@functools.lru_cache(1)
def load_encoder(name: str) -> Encoder:
    """`pixels`, a short name of `base.KNOWN`, or a checkpoint's hub name or folder."""
    from data_pipeline.encoders import pixels, pretrained

    return pixels.load() if name == "pixels" else pretrained.photo_tower(name)


def load_text_tower(name: str, identity: Identity) -> Callable[[Sequence[str]], np.ndarray]:
    """Maps texts to unit vectors [len(texts), F] in the space of the encoder's photo features."""
    from data_pipeline.encoders import pretrained

    return pretrained.text_tower(name, identity)
