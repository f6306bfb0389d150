"""One feature vector for each catalogue row: from its photo, or from a ready-made file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_pipeline.catalog import Catalog
from data_pipeline.encoders import Encoder
from data_pipeline.errors import InputError
from data_pipeline.photos import Photos

PHOTO_BATCH = 8
ROW_BATCH = 8192


def encoded(catalog: Catalog, encoder: Encoder, batch: int = PHOTO_BATCH) -> Iterator[np.ndarray]:
    """The photos' features, as float16 blocks [rows, F] in catalogue order."""
    with tqdm(desc="Encoding", total=len(catalog), unit=" photos", disable=None) as progress:
        for photos in Photos.of(
            catalog, encoder.photo_size, encoder.resample, encoder.crop
        ).batches(batch):
            full = np.resize(photos, (batch, *photos.shape[1:]))  # one shape, one compilation
            yield np.asarray(encoder.encode(full), np.float16)[: len(photos)]
            progress.update(len(photos))


def ready_made(catalog: Catalog, path: Path) -> Iterator[np.ndarray]:
    """The checked rows of a .npy file, as float16 or float32 blocks [rows, F]."""
    try:
        features = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError):
        raise InputError(
            path, "this is not a whole .npy array", "save it with numpy.save"
        ) from None
    if features.ndim != 2 or len(features) != len(catalog) or features.dtype.kind not in "fiu":
        problem = f"holds {features.dtype} of shape {features.shape}"
        remedy = f"give one row of numbers for each of the {len(catalog)} catalogue rows"
        raise InputError(path, problem, remedy)
    dtype = np.float16 if features.dtype == np.float16 else np.float32
    for start in range(0, len(features), ROW_BATCH):
        with np.errstate(over="ignore"):
            block = features[start : start + ROW_BATCH].astype(dtype)
        for fine, fault in (np.isfinite(block).all(1), "not finite"), (block.any(1), "all zero"):
            if not fine.all():
                row = start + int(fine.argmin())
                problem = f"the features of item {catalog.ids[row]!r} are {fault}"
                raise InputError(f"{path}, row {row} from 0", problem, "encode that item again")
        yield block
