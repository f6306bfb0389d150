"""Frozen photo encoders, by name."""

from data_pipeline.encoders.base import Encoder, Identity

__all__ = ["Encoder", "Identity", "load_encoder"]


def load_encoder(name: str) -> Encoder:
    """`pixels`, `siglip`, or a SigLIP checkpoint's hub name or folder."""
    from data_pipeline.encoders import pixels, siglip  # these import JAX; identities do not

    return pixels.load() if name == "pixels" else siglip.load(name)
