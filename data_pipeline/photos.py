"""Product photos as pixels."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from data_pipeline.catalog import Catalog
from data_pipeline.errors import InputError

UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def open_photo(path: Path, needed: int) -> Image.Image:
    """The photo upright and in RGB, on white where it is transparent.

    A large JPEG is decoded at a fraction of its size, still twice the `needed` pixels a side.
    """
    with Image.open(path) as file:
        file.draft(None, (2 * needed, 2 * needed))
        photo = ImageOps.exif_transpose(file)
    if photo.mode.startswith("I;16"):  # Pillow would clip it to white
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return photo.convert("RGB")


def photo_batches(catalog: Catalog, size: int, resample: int, batch: int) -> Iterator[np.ndarray]:
    """All photos in order, as uint8 [at most batch, size, size, 3], decoded one batch ahead."""

    def pixels(row: int) -> np.ndarray:
        try:
            return np.asarray(open_photo(catalog.photo(row), size).resize((size, size), resample))
        except UNREADABLE:
            raise unreadable(catalog, row) from None

    rows = range(len(catalog))
    with ThreadPoolExecutor() as pool:
        ahead = pool.map(pixels, rows[:batch])
        for start in range(batch, len(rows) + batch, batch):
            current, ahead = ahead, pool.map(pixels, rows[start : start + batch])
            yield np.stack(list(current))


def unreadable(catalog: Catalog, row: int) -> InputError:
    problem = f"cannot read the photo {str(catalog.photo(row))!r}"
    return InputError(catalog.where(row), problem, "name an image file, relative to the table")
