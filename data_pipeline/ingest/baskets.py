"""Order baskets as weak outfits: what was bought together, as far as it can be worn together."""

import collections
import logging
from collections.abc import Mapping
from pathlib import Path

from data_pipeline.catalog import roles
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.tables import Missing, plain, read_columns
from data_pipeline.outfits.sets import BASKET, SPLITS, Outfit
from data_pipeline.outfits.splits import split
from data_pipeline.store.manifest import DataManifest
from data_pipeline.store.parts import Damaged
from data_pipeline.store.prepared import stored_outfits

Splits = dict[str, list[Outfit]]

HEADERS = {  # the last of each is Shopify's
    "order_id": ("order_id", "order", "order_number", "basket_id", "name"),
    "item_id": ("item_id", "sku", "product_id", "lineitem_sku"),
}

log = logging.getLogger(__name__)


def read_baskets(path: Path, renames: Mapping[str, str], bad: BadRows) -> dict[str, list[str]]:
    """Each order's ids. Nothing else of the table is kept, since orders hold customers' details."""
    headers = {ours: (plain(renames.get(ours, "")), *names) for ours, names in HEADERS.items()}

    def missing(header: list[str]) -> Missing:
        return [
            (x, x)
            for x, names in headers.items()
            if not any(name in header for name in names if name)
        ]

    table = read_columns(path, missing, bad)
    orders = collections.defaultdict(list)
    columns = (
        next(table.columns[x] for x in names if x in table.columns) for names in headers.values()
    )
    for line, order, item in zip(table.lines, *columns, strict=True):
        if line and order:
            orders[order].append(item.removeprefix("'"))
    return orders


def baskets_of(orders: Mapping[str, list[str]], catalog: Catalog) -> list[Outfit]:
    worn = (wearable_part(items, catalog) for items in orders.values())
    baskets = [
        Outfit(f"{BASKET}{n}", tuple(items)) for n, items in enumerate(worn) if len(items) > 1
    ]
    log.info("%d of %d orders hold products that can be worn together", len(baskets), len(orders))
    return baskets


def with_baskets(splits: Splits | None, baskets: list[Outfit], catalog: Catalog) -> Splits:
    """Beside stylists' outfits, baskets only train, and none may give a held-out outfit away."""
    if not splits:
        if not baskets:
            raise InputError(
                "--baskets", "no order holds two known products that go together", "check its ids"
            )
        return split(baskets)
    held_in = collections.defaultdict(set)
    known = catalog.rows
    for outfit in (outfit for name in SPLITS[1:] for outfit in splits[name]):
        for item in outfit.items:
            held_in[known.get(item, item)].add(outfit.id)
    fresh = [
        x for x in baskets if not set.intersection(*(held_in[known.get(i, i)] for i in x.items))
    ]
    return splits | {"train": splits["train"] + fresh}


def stored_apart(
    folder: Path, manifest: DataManifest | None, has_outfits: bool
) -> tuple[Splits | None, list[Outfit]]:
    """A folder's own stylists' outfits and baskets, since a new table replaces only its kind.

    Damaged ones are given up only if tonight `has_outfits` to put in their place.
    """
    try:
        found = {x: stored_outfits(folder, manifest, x) for x in SPLITS} if manifest else {}
    except Damaged:
        if not has_outfits:
            raise
        log.warning("The earlier outfits and baskets are damaged, so only tonight's are kept")
        found = {}
    styled = {
        name: [x for x in each if not x.id.startswith(BASKET)] for name, each in found.items()
    }
    baskets = [x for each in found.values() for x in each if x.id.startswith(BASKET)]
    return styled if any(styled.values()) else None, baskets


def wearable_part(items: list[str], catalog: Catalog) -> list[str]:
    """Two pairs of jeans, or a dress and a skirt, are alternatives, so neither says anything."""
    rows = {catalog.rows[item] for item in items if item in catalog.rows}
    worn = {x: catalog.garments[x] for x in sorted(rows) if catalog.garments[x].category != "other"}
    for column in ("gender", "age_group"):
        if len({catalog.cell(column, row) for row in worn} - {"", "unisex"}) > 1:
            return []
    return [
        catalog.ids[row]
        for row, garment in worn.items()
        if roles.has_room([other for at, other in worn.items() if at != row], garment)
    ]
