"""Polyvore Outfits (Vasileva et al., 2018), with its photos as files or inside Parquet."""

from collections.abc import Iterator
from pathlib import Path

from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.tables import Table
from data_pipeline.outfits.questions import Records
from data_pipeline.outfits.sets import SPLITS
from data_pipeline.sources.base import OUTFIT_COLUMNS, Source, polyvore_questions, read_json

NAME = "Polyvore Outfits"
VARIANTS = ("nondisjoint", "disjoint")


def is_here(folder: Path) -> bool:
    return bool(_variants(folder))


def read(folder: Path, bad: BadRows) -> Source:
    variant, *more = _variants(folder)
    if more:
        remedy = f"name {variant} or {more[0]}, whose splits overlap each other's"
        raise InputError(folder, "both variants of Polyvore Outfits are here", remedy)
    root = variant.parent
    members = []
    items = {}
    questions = Records()
    splits = [split for split in SPLITS if (variant / f"{split}.json").exists()]
    for split in splits:
        for outfit in read_json(variant / f"{split}.json"):
            for item in outfit["items"]:
                items[f"{outfit['set_id']}_{item['index']}"] = item["item_id"]
                members.append((outfit["set_id"], item["item_id"], split))
    for split in splits:
        files = variant / f"compatibility_{split}.txt", variant / f"fill_in_blank_{split}.json"
        questions |= polyvore_questions(split, *files, items)

    metadata = read_json(root / "polyvore_item_metadata.json")
    packed = (
        []
        if (root / "images").is_dir()
        else sorted((root / "data" / variant.name).glob("*.parquet"))
    )
    rows = []
    for item in dict.fromkeys(items.values()):
        facts = metadata.get(item, {})
        title = facts.get("title", "").removesuffix("Untitled") or facts.get("url_name", "")
        image = f"held:{item}" if packed else f"images/{item}.jpg"
        rows.append(
            (
                item,
                image,
                facts.get("semantic_category", ""),
                str(facts.get("category_id", "")),
                title,
            )
        )
    return Source(
        Table.of(variant, ("id", "image", "category", "subcategory", "title"), rows),
        root,
        Table.of(variant, OUTFIT_COLUMNS, members),
        questions,
        lambda: _unpacked(packed),
    )


def _variants(folder: Path) -> list[Path]:
    places = [folder] if folder.name in VARIANTS else [folder / name for name in VARIANTS]
    return [
        place for place in places if any((place / f"{split}.json").exists() for split in SPLITS)
    ]


def _unpacked(files: list[Path]) -> Iterator[tuple[str, bytes]]:
    import pyarrow as pa
    from pyarrow import parquet

    for file in files:
        try:
            for batch in parquet.ParquetFile(file).iter_batches(256, columns=["item_id", "image"]):
                for row in batch.to_pylist():
                    image = row["image"]
                    yield (
                        f"held:{row['item_id']}",
                        image["bytes"] if isinstance(image, dict) else image,
                    )
        except (pa.ArrowInvalid, KeyError):
            raise InputError(
                file, "this is not Parquet with item_id and image", "download it again"
            ) from None
