"""Where a table's photo paths start, and keeping them from leading anywhere else."""

import os
from collections.abc import Sequence
from pathlib import Path

from data_pipeline.catalog.catalog import held_name

FOLDERS_UP, SAMPLE = 2, 20


def find_root(folder: Path, images: Sequence[str]) -> Path:
    """An export's paths often start a folder or two above its table."""
    paths = [image.replace("\\", "/") for image in images if image and not held_name(image)]
    sample = [path for path in paths[:: max(1, len(paths) // SAMPLE)] if not _strays(path)]
    folder = Path(os.path.normpath(folder.absolute()))
    roots = [folder, *folder.parents[:FOLDERS_UP]]
    return max(roots, key=lambda root: sum(os.path.isfile(root / path) for path in sample))  # noqa: PTH113


def confined(image: str, root: Path, allowed: Sequence[Path]) -> str:
    """The cell, as a path from the root. Raises ValueError if it leaves the `allowed` folders.

    Pages embed photos, so a feed must not be able to name any picture on the machine.
    """
    path = image.replace("\\", "/")
    if held_name(image) or not _strays(path):
        return image
    # A shop's own paths may start with a slash, as on its web site.
    readings = (path, path.lstrip("/"))
    inside = [x for x in readings if any((root / x).resolve().is_relative_to(f) for f in allowed)]
    found = next((x for x in inside if os.path.isfile(root / x)), None)  # noqa: PTH113
    if found is None and path not in inside:
        raise ValueError(
            f"the photo {image!r:.200} is outside the table's folder and the working folder"
        )
    return found or path


def _strays(path: str) -> bool:
    return path.startswith("/") or ".." in path.split("/")
