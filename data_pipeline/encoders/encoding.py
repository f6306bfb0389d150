"""A catalogue's photos through an encoder."""

import numpy as np
from jaxtyping import Float, Int

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.photos import Photos
from data_pipeline.compute import sizing
from data_pipeline.compute.blocks import in_blocks
from data_pipeline.encoders import Encoder

PHOTO_BATCH = 8


def encoded(
    catalog: Catalog, encoder: Encoder, rows: Int[np.ndarray, "R"] | None = None
) -> Float[np.ndarray, "R F"]:
    """The features of these rows' photos, or of all, in float16."""
    import jax

    photos = Photos.of(catalog, encoder.photo_size, encoder.resample, encoder.crop)
    chosen = photos if rows is None else photos.take(rows)
    batch = PHOTO_BATCH * sizing.scale() * jax.local_device_count()
    return in_blocks(encoder.encode, chosen, batch).astype(np.float16)
