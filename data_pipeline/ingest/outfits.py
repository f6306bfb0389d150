"""From a source's table of outfits to sound, split outfits."""

import logging
from collections.abc import Container

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.tables import Table
from data_pipeline.outfits.sets import MAX_ITEMS, SPLITS, Outfit
from data_pipeline.outfits.splits import split

log = logging.getLogger(__name__)


SPLIT_WORDS = {name: name for name in SPLITS} | {"val": "valid", "validation": "valid"}
GOOD = ("", "1", "1.0", "true", "yes", "good", "approved")
BAD = ("0", "0.0", "-1", "false", "no", "bad", "rejected")


def checked_outfits(
    table: Table, catalog: Catalog, absent: Container[str], bad: BadRows
) -> dict[str, list[Outfit]]:
    """The outfits of each split. They keep unknown items, which may return, and repeat none."""
    words = table.columns.get("split", ["train"] * len(table.lines))
    items: dict[str, dict[str, None]] = {}
    split_of: dict[str, str] = {}
    rows = zip(table.columns["outfit_id"], table.columns["item_id"], words, strict=True)
    for row, (outfit, item, word) in enumerate(rows):
        if not table.lines[row]:
            continue
        if item not in catalog.rows and item not in absent:
            remedy = "add it to the catalogue, or remove this row"
            bad.add(table.where(row), f"unknown item id {item!r}", remedy)
        if not outfit:
            bad.add(table.where(row), "the outfit_id is empty", "fill it in on every row")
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
    if unsound := _labelled_bad(table, bad):
        log.warning("%s: left out %d outfits that are labelled as bad", table.path, len(unsound))
        outfits = [outfit for outfit in outfits if outfit.id not in unsound]
    if not outfits:
        bad.refuse()
        raise InputError(
            table.path,
            "no good outfit has two items" if unsound else "no outfit has two items",
            "give an outfit's rows one outfit_id",
        )
    if lone := sum(len(held) == 1 for held in items.values()):
        log.warning("%s: left out %d outfits of a single item", table.path, lone)
    if "split" not in table.columns:
        return split(
            outfits, lambda item: catalog.ids[catalog.rows[item]] if item in catalog.rows else item
        )
    return {name: [outfit for outfit in outfits if split_of[outfit.id] == name] for name in SPLITS}


def _labelled_bad(table: Table, bad: BadRows) -> set[str]:
    """A `label` column without any of these words holds names, and is no judgement."""
    labels = [cell.casefold() for cell in table.columns.get("label", [])]
    if not set(labels) & set(BAD):
        return set()
    for row, label in enumerate(labels):
        if table.lines[row] and label not in GOOD + BAD:
            bad.add(table.where(row), f"unknown label {label!r}", "use 1 for good and 0 for bad")
    return {x for x, label in zip(table.columns["outfit_id"], labels, strict=True) if label in BAD}
