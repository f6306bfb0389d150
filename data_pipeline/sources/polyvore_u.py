"""Polyvore-U (Lu et al., 2019): users' outfits, as places in three lists of photos."""

import csv
import re
from pathlib import Path

from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.files import read_text
from data_pipeline.io.tables import Table
from data_pipeline.sources.base import OUTFIT_COLUMNS, Source

NAME = "Polyvore-U"
TYPES = {"top": "tops", "bottom": "bottoms", "shoe": "shoes"}


def is_here(folder: Path) -> bool:
    return bool(_variants(folder))


def read(folder: Path, bad: BadRows) -> Source:
    variant, *more = _variants(folder)
    if more:
        raise InputError(
            folder, "several variants of Polyvore-U are here", f"name one, such as {variant}"
        )
    lists = {kind: read_text(variant / f"image_list_{kind}").split() for kind in TYPES}
    rows: dict[str, tuple[str, ...]] = {}
    members = []
    for split in ("train", "val", "test"):
        file = variant / f"tuples_{split}_posi"
        header, *outfits = (
            filter(None, csv.reader(read_text(file).splitlines())) if file.exists() else [[]]
        )
        kinds = [re.findall("|".join(TYPES), name.casefold())[0] for name in header[1:]]
        for number, (_, *places) in enumerate(outfits):
            for kind, place in zip(kinds, map(int, places), strict=True):
                if place >= 0:
                    photo = lists[kind][place]
                    rows.setdefault(photo, (photo, f"images/291x291/{photo}", TYPES[kind]))
                    members.append((f"{split}-{number}", photo, split))
    items = Table.of(variant, ("id", "image", "category"), rows.values())
    return Source(items, variant.parent, Table.of(variant, OUTFIT_COLUMNS, members))


def _variants(folder: Path) -> list[Path]:
    places = [folder, *sorted(folder.glob("tuples_*"))]
    return [place for place in places if (place / "image_list_top").exists()]
