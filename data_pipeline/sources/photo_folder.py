"""A plain folder of photos. Subfolders may name the categories."""

from pathlib import Path

from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.tables import Table
from data_pipeline.sources.base import Source

NAME = "a folder of photos"
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff", ".heic"}


def is_here(folder: Path) -> bool:
    return True


def read(folder: Path, bad: BadRows) -> Source:
    """An item's id is its photo's path within the folder."""
    photos = [
        path.relative_to(folder)
        for path in sorted(folder.rglob("*"))
        if path.suffix.casefold() in SUFFIXES
    ]
    rows = [
        (photo.as_posix(), photo.as_posix(), "/".join(photo.parts[:-1]), photo.stem)
        for photo in photos
        if not any(part.startswith(".") for part in photo.parts)
    ]
    if not rows:
        raise InputError(
            folder, "there are no photos and no known data set here", "name a catalogue table"
        )
    return Source(Table.of(folder, ("id", "image", "category", "title"), rows), folder)
