"""Frozen photo and text encoders, by name. Loading one imports JAX; identities do not."""

from collections.abc import Callable, Sequence

import numpy as np

from data_pipeline.encoders.base import RESNET, SIGLIP, Encoder, Identity

__all__ = ["RESNET", "SIGLIP", "Encoder", "Identity", "load_encoder", "load_text_tower"]


def load_encoder(name: str) -> Encoder:
    """`pixels`, a short name of `base.KNOWN`, or a checkpoint's hub name or folder."""
    from data_pipeline.encoders import pixels, pretrained

    return pixels.load() if name == "pixels" else pretrained.photo_tower(name)


def load_text_tower(name: str, identity: Identity) -> Callable[[Sequence[str]], np.ndarray]:
    """Maps texts to unit vectors [len(texts), F] in the space of the encoder's photo features."""
    from data_pipeline.encoders import pretrained

    return pretrained.text_tower(name, identity)
