"""A product's real colours, from the pixels that are not its photo's backdrop."""

import contextlib
import functools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageCms

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.columns import COLOURS, PHOTO_DIGEST
from data_pipeline.catalog.photos import UNREADABLE, open_photo

NAMES = (  # colours are CIELAB
    *("lightness", "a", "b"),
    *("second lightness", "second a", "second b", "second share"),
    *("backdrop lightness", "backdrop a", "backdrop b"),
    *("spread", "texture", "area", "height", "width"),
)
SIZE = 48
NOTICEABLE, DISTINCT = 5, 22  # distances: of the product from the backdrop, and of a second colour
_FROM_CENTRE = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, SIZE)] * 2))


def measure(path: Path) -> str:
    """A signed byte for each of NAMES, in hexadecimal; nothing for a photo that cannot be read."""
    with contextlib.suppress(*UNREADABLE):
        photo = open_photo(path, SIZE // 2).resize((SIZE, SIZE), Image.Resampling.BOX)
        return np.int8(np.round(_describe(_lab(photo))).clip(-127, 127)).tobytes().hex()
    return ""


def cells_for(catalog: Catalog, earlier: Catalog | None) -> list[str]:
    """The column COLOURS. A photo is measured once, and not again on later nights."""
    before = zip(*map(earlier.column, (PHOTO_DIGEST, COLOURS)), strict=True) if earlier else ()
    known = {"": ""} | {digest: cell for digest, cell in before if cell}
    digests = catalog.column(PHOTO_DIGEST)
    new = {digest: row for row, digest in enumerate(digests) if digest not in known}
    with ThreadPoolExecutor() as pool:
        known |= zip(new, pool.map(measure, map(catalog.photo, new.values())), strict=True)
    return [known[digest] for digest in digests]


def colours_of(catalog: Catalog) -> Float[np.ndarray, "N 15"]:
    """By NAMES. NaN where no photo was measured."""
    cells = catalog.column(COLOURS)
    found = np.full((len(cells), len(NAMES)), np.nan, np.float16)
    measured = np.frombuffer(bytes.fromhex("".join(cells)), np.int8)
    found[np.fromiter(map(bool, cells), bool)] = measured.reshape(-1, len(NAMES))
    return found


def _describe(lab: Float[np.ndarray, "S S 3"]) -> Float[np.ndarray, "15"]:
    backdrop = np.median(np.concatenate([lab[0], lab[:, 0], lab[:, -1]]), axis=0)
    contrast = np.linalg.norm(lab - backdrop, axis=2)
    is_product = contrast > max(NOTICEABLE, contrast.max() / 4)  # or a shadow would count
    # Its outline is mixed with the backdrop, and a white piece shows only by its outline.
    around = [np.roll(is_product, step, axis) for step in (1, -1) for axis in (0, 1)]
    choices = np.all([is_product, *around], axis=0), is_product, _FROM_CENTRE < 0.3
    inside = next(x for x in choices if x.sum() >= 12)
    pixels = lab[inside]
    main = np.median(lab[inside & (np.median(_FROM_CENTRE[inside]) >= _FROM_CENTRE)], axis=0)
    distance = np.linalg.norm(pixels - main, axis=1)
    is_other = distance > DISTINCT
    second = np.median(pixels[is_other], axis=0) if is_other.any() else main
    texture = np.linalg.norm(lab - np.roll(lab, 1, 1), axis=2)[inside].mean()
    shares = [x.mean() for x in (is_product, is_product.any(1), is_product.any(0))]
    return np.hstack(
        [
            main,
            second,
            100 * is_other.mean(),
            backdrop,
            distance.mean(),
            texture,
            100 * np.array(shares),
        ]
    )


def _lab(photo: Image.Image) -> Float[np.ndarray, "S S 3"]:
    stored = np.asarray(_to_lab().apply(photo))
    return np.dstack([stored[..., 0] / 2.55, stored[..., 1:].view(np.int8)])


@functools.cache
def _to_lab() -> ImageCms.ImageCmsTransform:
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    return ImageCms.buildTransform(*profiles, "RGB", "LAB", flags=ImageCms.Flags.NOCACHE)
