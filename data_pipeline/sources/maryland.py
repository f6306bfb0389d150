"""Maryland Polyvore (Han et al., 2017)."""

import re
from pathlib import Path

from data_pipeline.catalog.vocabulary import category_of
from data_pipeline.io.errors import BadRows
from data_pipeline.io.files import read_text
from data_pipeline.io.tables import Table
from data_pipeline.outfits.sets import SPLITS
from data_pipeline.sources.base import OUTFIT_COLUMNS, Source, polyvore_questions, read_json

NAME = "Maryland Polyvore"


def is_here(folder: Path) -> bool:
    return any((folder / f"{split}_no_dup.json").exists() for split in SPLITS)


def read(folder: Path, bad: BadRows) -> Source:
    """A product is known by the `tid` in its address, and shown by any photo of it here."""
    lines = filter(None, map(str.strip, read_text(folder / "category_id.txt").splitlines()))
    kinds = dict(line.split(maxsplit=1) for line in lines)
    rows: dict[str, tuple[str, ...]] = {}
    members, items, pictured = [], {}, set()
    for split in SPLITS:
        file = folder / f"{split}_no_dup.json"
        for outfit in read_json(file) if file.exists() else []:
            for item in outfit["items"]:
                token = f"{outfit['set_id']}_{item['index']}"
                image = f"images/{outfit['set_id']}/{item['index']}.jpg"
                tid = re.search(r"tid=(\d+)", item["image"])
                product = items[token] = tid[1] if tid else token
                members.append((str(outfit["set_id"]), product, split))
                if product not in pictured:
                    kind = kinds.get(str(item["categoryid"]), "")
                    price = item["price"]
                    shown = f"{price:.2f}" if price > 0 else ""  # -1 stands for unknown
                    rows[product] = (
                        product,
                        image,
                        category_of(kind) or "other",
                        kind,
                        item["name"],
                        shown,
                    )
                    pictured |= {product} if (folder / image).exists() else set()
    files = folder / "fashion_compatibility_prediction.txt", folder / "fill_in_blank_test.json"
    has_test = (folder / "test_no_dup.json").exists()
    return Source(
        Table.of(
            folder, ("id", "image", "category", "subcategory", "title", "price"), rows.values()
        ),
        folder,
        Table.of(folder, OUTFIT_COLUMNS, members),
        polyvore_questions("test", *files, items) if has_test else {},
    )
