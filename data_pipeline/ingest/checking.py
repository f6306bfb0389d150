"""From a source's tables of text to a sound catalogue and sound outfits."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from data_pipeline.catalog import cells
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES, category_code
from data_pipeline.catalog.vocabulary import category_of
from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.files import read_text
from data_pipeline.io.tables import Table, read_table
from data_pipeline.outfits.sets import MAX_ITEMS, SPLITS, Outfit
from data_pipeline.outfits.splits import split

SPLIT_WORDS = {name: name for name in SPLITS} | {"val": "valid", "validation": "valid"}
ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
STOCK_HEADERS = ("availability", "available", "instock", "stock", "stock_status", "inventory")
LARGE = 200  # items

log = logging.getLogger(__name__)


def read_mapping(path: Path) -> dict[str, str]:
    """A shop's own category words: a table of `word` and `category`, or a JSON object."""
    if path.suffix.casefold() == ".json":
        try:
            pairs = json.loads(read_text(path)).items()
        except (ValueError, AttributeError):
            raise InputError(
                path, "this is not a JSON object", 'write {"word": "category"}'
            ) from None
    else:
        table = read_table(path, ["word", "category"], {}, bad := BadRows())
        bad.refuse()
        pairs = zip(table.columns["word"], table.columns["category"], strict=True)
    return {word.casefold(): CATEGORIES[category_code(ours, str(path))] for word, ours in pairs}


def checked_items(
    table: Table, mapping: Mapping[str, str], can_guess: bool, bad: BadRows
) -> tuple[dict[str, list[str]], np.ndarray]:
    """The columns in our words, and [N] which rows are sound. A category to guess is left empty."""
    columns, sound = dict(table.columns), np.array(table.lines) != 0

    def refuse(row: int, problem: str, remedy: str) -> None:
        if table.lines[row]:
            bad.add(table.where(row), problem, remedy)
            sound[row] = False

    def convert(name: str, read: Callable[[str], str], remedy: str) -> None:
        known: dict[str, str] = {}
        for row, cell in enumerate(columns[name]):
            if cell not in known:
                try:
                    known[cell] = read(cell)
                except ValueError as error:
                    refuse(row, str(error), remedy)
        columns[name] = [known.get(cell, "") for cell in columns[name]]

    def category(word: str) -> str:
        ours = mapping.get(word.casefold()) or category_of(word)
        if not ours and not can_guess:
            raise ValueError(f"unknown category {word!r:.60}")
        return ours or ""

    first_row: dict[str, int] = {}
    for row, item in enumerate(columns["id"]):
        if not item:
            refuse(row, "the id is empty", "give every product an id")
        elif ROUNDED.fullmatch(item):
            refuse(row, f"a spreadsheet has rounded the id to {item}", "export the column as text")
        elif sound[row] and first_row.setdefault(item, row) != row:
            problem = f"id {item!r} is already in row {table.lines[first_row[item]]}"
            refuse(row, problem, "keep one row for each id")

    words = columns.setdefault("category", [""] * len(sound))
    convert(
        "category", category, f"use one of {', '.join(CATEGORIES)}, or map it with --categories"
    )
    if any(word.casefold() not in ("", *CATEGORIES) for word in set(words)):
        columns.setdefault("shop_category", words)
    if "price" in columns:
        convert("price", cells.price_reader(columns["price"]), "write it like 1234.50")
    if "in_stock" in columns:
        if blank := columns["in_stock"].count(""):
            log.warning("%d items have an empty in_stock cell, and count as out of stock", blank)
        convert("in_stock", cells.read_stock, "write true or false, or a quantity")
    elif alike := [name for name in STOCK_HEADERS if name in columns]:
        # Ignoring it would put sold-out products into looks.
        problem = f"the column {alike[0]!r} may tell the stock"
        raise InputError(table.path, problem, f"give --column in_stock={alike[0]}, or rename it")
    if "gender" in columns:
        convert("gender", cells.read_gender, "")
        if own := sorted(set(columns["gender"]) - {"", *cells.GENDERS}):
            log.warning("Each of these is a gender of its own: %s", ", ".join(own[:10]))
    return columns, sound


def warn_of_gaps(categories: list[str]) -> None:
    """A large catalogue with no shoes or no tops more likely has a wrong mapping."""
    held = set(categories)
    if len(categories) >= LARGE and (lacking := [x for x in ("shoes", "tops") if x not in held]):
        fate = "yet, and the photos will settle the rest" if "" in held else "at all"
        message = "The category words give no %s %s. Check --column category=NAME and --categories"
        log.warning(message, " and no ".join(lacking), fate)


def checked_outfits(
    table: Table, catalog: Catalog, left_out: set[str], bad: BadRows
) -> dict[str, list[Outfit]]:
    """The outfits of each split, less the items that were `left_out` as bad. Repeats count once."""
    words = table.columns.get("split", ["train"] * len(table.lines))
    items: dict[str, dict[str, None]] = {}
    split_of: dict[str, str] = {}
    rows = zip(table.columns["outfit_id"], table.columns["item_id"], words, strict=True)
    for row, (outfit, item, word) in enumerate(rows):
        if not table.lines[row] or (item in left_out and item not in catalog.rows):
            continue
        if not outfit:
            bad.add(table.where(row), "the outfit_id is empty", "fill it in on every row")
        elif item not in catalog.rows:
            remedy = "add it to the catalogue, or remove this row"
            bad.add(table.where(row), f"unknown item id {item!r}", remedy)
        elif (name := SPLIT_WORDS.get(word.casefold())) is None:
            bad.add(table.where(row), f"unknown split {word!r}", "use train, valid or test")
        elif split_of.setdefault(outfit, name) != name:
            problem = f"outfit {outfit!r} is in both {split_of[outfit]} and {name}"
            bad.add(table.where(row), problem, "give all its rows one split")
        elif item not in (held := items.setdefault(outfit, {})):
            held[item] = None
            if len(held) == MAX_ITEMS + 1:
                problem = f"outfit {outfit!r} has more than {MAX_ITEMS} items"
                bad.add(table.where(row), problem, "give each outfit its own outfit_id")

    outfits = [
        Outfit(name, tuple(held)) for name, held in items.items() if 1 < len(held) <= MAX_ITEMS
    ]
    if not outfits:
        bad.refuse()
        raise InputError(
            table.path, "no outfit has two items", "give an outfit's rows one outfit_id"
        )
    if lone := sum(len(held) == 1 for held in items.values()):
        log.warning("%s: left out %d outfits of a single item", table.path, lone)
    if "split" not in table.columns:
        return split(outfits)
    return {name: [outfit for outfit in outfits if split_of[outfit.id] == name] for name in SPLITS}
