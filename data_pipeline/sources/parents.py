"""Giving the variants of a platform's export what their parent rows hold."""

import collections
import re
from collections.abc import Callable, Sequence

from data_pipeline.catalog.columns import HIDDEN, OTHER_ID
from data_pipeline.sources.base import SALE
from data_pipeline.sources.platforms import Platform

COLOUR = re.compile(r"colou?r|couleur|farbe|colore", re.IGNORECASE)
MOST_OPTIONS = 6
NEVER_INHERITED = ("id", "other_id", "image", "parent_image", "sku", "variant_sku", "in_stock")

Columns = dict[str, list[str]]


def resolve(
    platform: Platform, columns: Columns, lines: Sequence[int], marked: Callable[[str], list[bool]]
) -> list[int]:
    """Completes the variants' cells in place. Returns their lines, and 0 for every other row."""
    rows = range(len(lines))
    for name in ("id", "group_id", "title", "image", "parent_image", "colour"):
        columns[name] = list(columns.get(name) or [""] * len(lines))
    columns["id"] = [
        cell.removeprefix("'") for cell in columns["id"]
    ]  # a spreadsheet's mark of text
    translated = _translations(columns)
    skipped, is_photo, is_parent, alone = map(marked, ("skip", "photo", "parent", "hidden_alone"))
    kept = [row for row in rows if lines[row] and not skipped[row] and row not in translated]
    parent_of = _parents(platform, columns, kept)
    has_variants = {
        parent for row, parent in parent_of.items() if row != parent and not is_photo[row]
    }
    variants = [
        row for row in kept if not is_photo[row] and not (is_parent[row] and row in has_variants)
    ]

    galleries: dict[int, str] = {}
    for row in kept:
        own = columns["parent_image"][row] or (columns["image"][row] if is_parent[row] else "")
        galleries[parent_of[row]] = galleries.get(parent_of[row]) or own
    options = {row: _options(platform, columns, row, parent_of[row]) for row in variants}
    _inherit(columns, [(row, parent_of[row]) for row in variants], is_parent)
    for row in variants:
        colour = next((value for name, value in options[row] if COLOUR.search(name)), "")
        columns["colour"][row] = colour or columns["colour"][row]
        is_childless = is_parent[row] and platform.parent_rows == "named"  # so none can be bought
        if alone[parent_of[row]] or is_childless:
            columns[HIDDEN][row] = "yes"
    _share_photos(columns, variants, parent_of, galleries)
    _name(columns, variants, parent_of, options)
    if "other_id" in columns:
        columns[OTHER_ID] = columns.pop("other_id")
    is_variant = set(variants)
    return [line if row in is_variant else 0 for row, line in enumerate(lines)]


def _translations(columns: Columns) -> set[int]:
    """Rows that only give another store view's words for a product that has a row already."""
    views = columns.get("translation")
    first = dict[str, int]()
    rows = sorted(range(len(views)), key=lambda row: bool(views[row])) if views else []
    return {
        row
        for row in rows
        if first.setdefault(columns["id"][row], row) != row and views and views[row]
    }


def _parents(platform: Platform, columns: Columns, rows: list[int]) -> dict[int, int]:
    """Each row's parent, which is the row itself if it has none."""
    groups, ids = columns["group_id"], columns["id"]
    if platform.parent_rows == "first":
        first: dict[str, int] = {}
        return {row: first.setdefault(groups[row], row) if groups[row] else row for row in rows}
    named = {f"id:{columns['other_id'][row]}": row for row in rows if "other_id" in columns}
    named |= {ids[row]: row for row in rows if ids[row]}
    listing = {
        child: row
        for row in (rows if "children" in columns else [])
        for child in re.findall(r"(?:^|[|,])sku=([^,|]+)", columns["children"][row])
    }
    return {row: named.get(groups[row], listing.get(ids[row], row)) for row in rows}


def _options(platform: Platform, columns: Columns, row: int, parent: int) -> list[tuple[str, str]]:
    """The names and values of a variant's options, such as its colour and its size."""
    if "attributes" in columns:
        return re.findall(r'(?:^|,)(colou?r|size)="?([^,"]*)', columns["attributes"][row])

    def cell(headers: Sequence[str], number: int, *rows: int) -> str:
        found = (
            columns[x][row]
            for header in headers
            for row in rows
            if (x := header.format(number)) in columns
        )
        return next(filter(None, found), "")

    names, values = platform.option_names[:1], platform.option_names[1:]
    pairs = (
        (cell(names, n, row, parent), cell(values, n, row)) for n in range(1, MOST_OPTIONS + 1)
    )
    return [(name, value.rpartition(":")[2]) for name, value in pairs if value]


def _inherit(columns: Columns, pairs: list[tuple[int, int]], is_parent: list[bool]) -> None:
    pairs = [(row, parent) for row, parent in pairs if row != parent]
    unpriced = [pair for pair in pairs if "price" in columns and not columns["price"][pair[0]]]
    for name, cells in columns.items():
        if name == "in_stock":  # a first row's stock is that of its own size
            heirs = [(row, parent) for row, parent in pairs if is_parent[parent]]
        else:
            heirs = [] if name in NEVER_INHERITED else unpriced if name in SALE else pairs
        for row, parent in heirs:
            # A variant's own title has its size and colour added.
            cells[row] = (
                cells[parent] or cells[row] if name == "title" else cells[row] or cells[parent]
            )


def _share_photos(
    columns: Columns, variants: list[int], parent_of: dict[int, int], galleries: dict[int, str]
) -> None:
    """A variant without a photo takes its colour's, or its parent's if no other colour has it."""
    images, colours = columns["image"], columns["colour"]
    of_colour = {
        (parent_of[row], colours[row]): images[row] for row in reversed(variants) if images[row]
    }
    taken = {(parent, image) for (parent, colour), image in of_colour.items() if colour}
    for row in variants:
        parent = parent_of[row]
        shared = "" if (parent, galleries[parent]) in taken and colours[row] else galleries[parent]
        images[row] = images[row] or of_colour.get((parent, colours[row])) or shared


def _name(
    columns: Columns,
    variants: list[int],
    parent_of: dict[int, int],
    options: dict[int, list[tuple[str, str]]],
) -> None:
    """Gives each variant its group, and an id by its options if its SKU is missing or shared."""
    ids, groups = columns["id"], columns["group_id"]
    names = {row: groups[parent_of[row]] or ids[parent_of[row]] for row in variants}
    uses = collections.Counter(ids[row] for row in variants)
    sizes = collections.Counter(names.values())
    for row in variants:
        groups[row] = names[row]
        if not ids[row] or uses[ids[row]] > 1:
            values = [value for _, value in options[row]] * (sizes[names[row]] > 1)
            ids[row] = "/".join([names[row], *values])
