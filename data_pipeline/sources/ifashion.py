"""iFashion (Chen et al., 2019): photos by address, and categories as bare numbers."""

from collections.abc import Iterator
from pathlib import Path

from data_pipeline.io.errors import BadRows
from data_pipeline.io.tables import Table
from data_pipeline.sources.base import OUTFIT_COLUMNS, Source

NAME = "iFashion"


def is_here(folder: Path) -> bool:
    return (folder / "outfit_data.txt").exists() and (folder / "item_data.txt").exists()


def read(folder: Path, bad: BadRows) -> Source:
    """Only the items that outfits use are kept, each from its first line."""
    outfits = _fields(folder / "outfit_data.txt", 2, bad)
    members = [(outfit, item) for outfit, items in outfits for item in items.split(";") if item]
    used, rows = {item for _, item in members}, {}
    for item, kind, address, title in _fields(folder / "item_data.txt", 4, bad):
        if item in used and item not in rows:
            rows[item] = item, "http:" * address.startswith("//") + address, kind, kind, title
    return Source(
        Table.of(folder, ("id", "image", "category", "subcategory", "title"), rows.values()),
        folder,
        Table.of(folder, OUTFIT_COLUMNS[:2], members),
        words_are_types=True,
    )


def _fields(path: Path, count: int, bad: BadRows) -> Iterator[list[str]]:
    """The last field may hold commas. The files are too large to read whole."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if len(fields := line.strip().split(",", count - 1)) == count:
                yield fields
            elif line.strip():
                bad.add(
                    f"{path}, line {number}", f"there are not {count} fields", "mend or remove it"
                )
