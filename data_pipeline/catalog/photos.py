"""Product photos as pixels."""

import base64
import contextlib
import dataclasses
import functools
import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Int
from PIL import Image, ImageCms, ImageOps

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.io.errors import InputError

FORMATS = (
    "JPEG",
    "PNG",
    "WEBP",
    "AVIF",
    "GIF",
    "BMP",
    "TIFF",
)  # Pillow hands some others to programs
MOST_PIXELS = 80_000_000
UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def open_photo(path: Path, needed: int) -> Image.Image:
    """The photo upright and in RGB, on white where it is transparent.

    A large JPEG is decoded at a fraction of its size, still twice the `needed` pixels a side.
    """
    with Image.open(path, formats=FORMATS) as file:
        if file.width * file.height > MOST_PIXELS:
            raise ValueError(f"it has more than {MOST_PIXELS // 10**6} million pixels")
        file.draft(None, (2 * needed, 2 * needed))
        photo = ImageOps.exif_transpose(file)
    if photo.mode.startswith("I;16"):  # Pillow would clip it to white
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    photo = _in_srgb(photo)
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return photo.convert("RGB")


def _in_srgb(photo: Image.Image) -> Image.Image:
    """As a browser shows it, which ignores a profile that it cannot use."""
    if (profile := photo.info.get("icc_profile")) and photo.mode in ("RGB", "RGBA", "CMYK"):
        with contextlib.suppress(OSError, ImageCms.PyCMSError):
            if transform := _transform(profile, photo.mode):
                return transform.apply(photo)
    return photo


@functools.lru_cache(16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    theirs = ImageCms.getOpenProfile(io.BytesIO(profile))
    ours = ImageCms.createProfile("sRGB")
    if ImageCms.getProfileDescription(theirs).startswith("sRGB"):
        return None
    shared = ImageCms.Flags.NOCACHE  # between threads
    return ImageCms.buildTransform(theirs, ours, mode, mode.replace("CMYK", "RGB"), flags=shared)


def thumbnail(path: Path, size: tuple[int, int], kind: str = "webp") -> bytes:
    """The photo within `size` as WebP or JPEG, or nothing if it has gone."""
    with contextlib.suppress(*UNREADABLE):
        photo = open_photo(path, max(size))
        file = io.BytesIO()
        photo.thumbnail(size)
        photo.save(file, kind, quality=72, method=1)
        return file.getvalue()
    return b""


def data_address(path: Path, size: tuple[int, int], kind: str = "webp") -> str:
    content = thumbnail(path, size, kind)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}" if content else ""


@dataclass(frozen=True)
class Photos:
    """A catalogue's photos as a uint8 array [N, size, size, 3] that is decoded when indexed."""

    catalog: Catalog
    rows: Int[np.ndarray, "N"]
    size: int
    resample: int  # a Pillow filter
    crop: bool

    dtype = np.dtype(np.uint8)

    @classmethod
    def of(cls, catalog: Catalog, size: int, resample: int, crop: bool = False) -> Self:
        return cls(catalog, np.arange(len(catalog)), size, resample, crop)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), self.size, self.size, 3

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, places: np.ndarray) -> np.ndarray:
        with ThreadPoolExecutor() as pool:
            return np.stack(list(pool.map(self._pixels, self.rows[places].tolist())))

    def take(self, places: np.ndarray, axis: int = 0) -> Self:
        """Like an array's `take` along the first axis, but nothing is decoded yet."""
        return dataclasses.replace(self, rows=self.rows.take(places, axis))

    def _pixels(self, row: int) -> np.ndarray:
        size = self.size
        try:
            photo = open_photo(self.catalog.photo(row), size)
        except UNREADABLE:
            remedy = f"make {self.catalog.photo(row).name!r} a whole image file"
            raise InputError(self.catalog.where(row), "cannot read the photo", remedy) from None
        sides = np.array(photo.size)
        scaled = size * sides // sides.min() if self.crop else np.array([size, size])
        corner = (scaled - size) // 2
        box = np.array([corner, corner + size]) * sides / scaled
        return np.asarray(photo.resize((size, size), self.resample, tuple(box.ravel())))
