"""A shop's catalogue table and outfit table."""

import logging
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from data_pipeline.catalog import Catalog
from data_pipeline.categories import CATEGORIES
from data_pipeline.errors import InputError
from data_pipeline.lines import Lines
from data_pipeline.outfits import MAX_ITEMS, SPLITS, Outfit
from data_pipeline.questions import TASKS, Records, file_name, read_questions
from data_pipeline.splits import split
from data_pipeline.tables import read_table

OUTFIT_COLUMNS = ("outfit_id", "item_id", "split")
SPLIT_WORDS = {name: name for name in SPLITS} | {"val": "valid", "validation": "valid"}

log = logging.getLogger(__name__)


def read_catalog(path: Path, renames: Mapping[str, str]) -> Catalog:
    renames = {ours: theirs for ours, theirs in renames.items() if ours not in OUTFIT_COLUMNS}
    table = read_table(path, ["id", "image", "category", *renames], renames)
    categories = [word.casefold() for word in table.columns["category"]]
    first_row: dict[str, int] = {}
    for row, (item, category) in enumerate(zip(table.columns["id"], categories, strict=True)):
        if not item:
            raise InputError(table.where(row), "the id is empty", "give every product an id")
        if first_row.setdefault(item, row) != row:
            problem = f"id {item!r} is already in row {table.lines[first_row[item]]}"
            raise InputError(table.where(row), problem, "keep one row for each id")
        if category not in CATEGORIES:
            problem = f"unknown category {table.columns['category'][row]!r}"
            raise InputError(table.where(row), problem, f"use one of {', '.join(CATEGORIES)}")
    columns = table.columns | {"category": categories}
    return Catalog(pa.table(columns), path.absolute().parent, table.where)


def read_outfits(
    path: Path, catalog: Catalog, renames: Mapping[str, str]
) -> dict[str, list[Outfit]]:
    """The outfits of each split. An item that an outfit lists twice counts once."""
    renames = {ours: theirs for ours, theirs in renames.items() if ours in OUTFIT_COLUMNS}
    table = read_table(path, ["outfit_id", "item_id", *renames], renames)
    words = table.columns.get("split", ["train"] * len(table.lines))
    items: dict[str, dict[str, None]] = {}
    split_of: dict[str, str] = {}
    rows = zip(table.columns["outfit_id"], table.columns["item_id"], words, strict=True)
    for row, (outfit, item, word) in enumerate(rows):
        if not outfit:
            raise InputError(table.where(row), "the outfit_id is empty", "fill it in on every row")
        if item not in catalog.rows:
            remedy = "add it to the catalogue, or remove this row"
            raise InputError(table.where(row), f"unknown item id {item!r}", remedy)
        if (name := SPLIT_WORDS.get(word.casefold())) is None:
            raise InputError(
                table.where(row), f"unknown split {word!r}", "use train, valid or test"
            )
        if split_of.setdefault(outfit, name) != name:
            problem = f"outfit {outfit!r} is in both {split_of[outfit]} and {name}"
            raise InputError(table.where(row), problem, "give all its rows one split")
        items.setdefault(outfit, {})[item] = None
        if len(items[outfit]) > MAX_ITEMS:
            problem = f"outfit {outfit!r} has more than {MAX_ITEMS} items"
            raise InputError(table.where(row), problem, "give each outfit its own outfit_id")

    outfits = [Outfit(outfit, tuple(held)) for outfit, held in items.items() if len(held) > 1]
    if not outfits:
        raise InputError(path, "no outfit has two items", "give an outfit's rows one outfit_id")
    if lone := len(items) - len(outfits):
        log.warning("%s: left out %d outfits of a single item", path, lone)
    if "split" not in table.columns:
        return split(outfits)
    return {name: [outfit for outfit in outfits if split_of[outfit.id] == name] for name in SPLITS}


def own_questions(outfits: Path, catalog: Catalog, splits: Mapping[str, list[Outfit]]) -> Records:
    """The files in `questions` beside the outfit table, for each split that they belong to."""
    folder, records = outfits.parent / "questions", Records()
    for name in SPLITS:
        files = [file_name(name, task) for task in TASKS]
        if not all((folder / file).exists() for file in files):
            continue
        lines = {file: Lines.read(folder / file).records for file in files}
        held = {frozenset(outfit.items) for outfit in splits[name]}
        real = (line["items"] for line in lines[files[0]] if line.get("label") == 1)
        if all(isinstance(ids, list) and frozenset(map(str, ids)) in held for ids in real):
            read_questions(folder, name, catalog)  # refuses them now, if it ever would
            records |= lines
        else:
            log.warning("%s is not about these %s outfits, and is left out", folder, name)
    return records
