"""Polyvore-T (Wang et al., 2019): Maryland's outfits, cut to five types."""

from pathlib import Path

from data_pipeline.catalog.vocabulary import category_of
from data_pipeline.io.errors import BadRows
from data_pipeline.io.tables import Table
from data_pipeline.outfits.sets import SPLITS
from data_pipeline.sources.base import OUTFIT_COLUMNS, Source, read_json

NAME = "Polyvore-T"
FILE = "{}_no_dup_with_category_3more_name.json"
# Each type's usual category, then the others that a title may name: dresses count as `bottom`.
TYPES = {
    "upper": ("tops", "outerwear"),
    "bottom": ("bottoms", "all-body"),
    "shoe": ("shoes",),
    "bag": ("bags",),
    "accessory": ("accessories", "hats", "scarves", "sunglasses", "jewellery"),
}


def is_here(folder: Path) -> bool:
    return any((folder / FILE.format(split)).exists() for split in SPLITS)


def read(folder: Path, bad: BadRows) -> Source:
    rows, members = [], []
    for split in SPLITS:
        file = folder / FILE.format(split)
        for outfit, parts in (read_json(file) if file.exists() else {}).items():
            for kind, item in parts.items():
                name = f"{outfit}_{item['index']}"
                named = category_of(item["name"])
                category = named if named and named in TYPES[kind] else TYPES[kind][0]
                rows.append((name, f"images/{outfit}/{item['index']}.jpg", category, item["name"]))
                members.append((outfit, name, split))
    items = Table.of(folder, ("id", "image", "category", "title"), rows)
    return Source(items, folder, Table.of(folder, OUTFIT_COLUMNS, members))
