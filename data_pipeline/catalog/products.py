"""From a row for each variant to a row for each product: the rows of a group that share a photo."""

import collections
import dataclasses
from collections.abc import Container, Sequence

import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.columns import ALIASES, FLAW, HIDDEN, OTHER_ID, PHOTO_DIGEST, PRODUCT
from data_pipeline.catalog.labels import first_alike

MOST_SIZES = 30  # rows with one photo and no common group_id
MOST_GROUPS = 4  # with one photo; a regular, a petite and a tall cut may share one
MOST_CATEGORIES = 2  # a photo may show a suit, but not three categories
PLACEHOLDER = "placeholder photo"


def with_columns(table: pa.Table, **columns: Sequence[str]) -> pa.Table:
    known = dict(zip(table.column_names, table.columns, strict=True))
    return pa.table(known | {name: pa.array(cells, pa.string()) for name, cells in columns.items()})


def into_products(
    variants: Catalog,
    *,
    earlier: Catalog | None = None,
    named_by_group: bool = False,
    known_placeholders: Container[str] = (),
) -> tuple[Catalog, Int[np.ndarray, "N"]]:
    """The products, and the variant's row that each has its cells from.

    Args:
        variants: a catalogue with a row for each.
        earlier: last night's, whose products keep their ids.
        named_by_group: a `group_id` is an id that the shop knows, such as a parent's SKU.
        known_placeholders: digests of photos that stand for a missing one.
    """
    digests, groups = variants.column(PHOTO_DIGEST), variants.column("group_id")
    is_placeholder = _placeholders(variants) | [digest in known_placeholders for digest in digests]
    traits = zip(*map(variants.column, ("category", "gender", "age_group")), strict=True)
    keys = (
        (group or colour, digest, trait)
        if digest and not stands_in
        else group and (group, image, colour, trait)
        for group, digest, image, colour, trait, stands_in in zip(
            groups,
            digests,
            variants.column("image"),
            variants.column("colour"),
            traits,
            is_placeholder.tolist(),
            strict=True,
        )
    )
    firsts, product = np.unique(first_alike(keys), return_inverse=True)
    hidden = np.array(list(map(bool, variants.column(HIDDEN))), bool)
    shown = np.bincount(product, ~hidden) > 0
    on_sale = variants.in_stock & (~hidden | ~shown[product])
    in_stock = np.bincount(product, on_sale) > 0
    no_photo = np.array([not image for image in variants.column("image")])[firsts]
    flaws = np.select(
        [~shown, no_photo, is_placeholder[firsts]], ["hidden", "no photo", PLACEHOLDER], ""
    )
    ids, aliases = _names(variants, firsts, product, earlier, named_by_group)

    own = {"id": ids, FLAW: flaws.tolist(), ALIASES: aliases}
    sizes = {PRODUCT: [ids[row] for row in product.tolist()]}
    if "in_stock" in variants.table.column_names or (hidden & shown[product]).any():
        own["in_stock"], sizes["in_stock"] = _flags(in_stock), _flags(on_sale)
    if "price" in variants.table.column_names:
        order = np.lexsort((variants.prices, np.isnan(variants.prices), ~on_sale, product))
        cheapest = order[np.unique(product[order], return_index=True)[1]]
        own["price"] = variants.table["price"].take(cheapest).to_pylist()
    table = variants.table.drop_columns(
        [x for x in (HIDDEN, OTHER_ID) if x in variants.table.column_names]
    )
    is_plain = ids == variants.ids
    products = dataclasses.replace(
        variants.take(firsts),
        table=with_columns(table if is_plain else table.take(firsts), **own),
        variants=None if is_plain else with_columns(table, **sizes),
    )
    return products, firsts


def _flags(mask: Bool[np.ndarray, "N"]) -> list[str]:
    return ["true" if each else "false" for each in mask.tolist()]


def _placeholders(variants: Catalog) -> Bool[np.ndarray, "V"]:
    """Whether each photo is shared by too many products to be of any of them."""
    photos, groups, categories = (
        first_alike(variants.column(x)) for x in (PHOTO_DIGEST, "group_id", "category")
    )
    grouped, known = (
        np.array(list(map(bool, variants.column(x))), bool) for x in ("group_id", "category")
    )

    def spread(labels: Int[np.ndarray, "V"]) -> Int[np.ndarray, "V"]:
        pairs = np.unique(photos * (labels.max() + 1) + labels)
        return np.bincount(pairs // (labels.max() + 1))[photos]

    return (
        (spread(groups) > MOST_SIZES)
        | (spread(np.where(grouped, groups + 1, 0)) > MOST_GROUPS)
        | (spread(np.where(known, categories + 1, 0)) > MOST_CATEGORIES)
    )


def _names(
    variants: Catalog,
    firsts: Int[np.ndarray, "N"],
    product: Int[np.ndarray, "V"],
    earlier: Catalog | None,
    named_by_group: bool,
) -> tuple[list[str], list[str]]:
    """Each product's id, and the ids besides its variants' that name it, one a line."""
    owner = dict(zip(variants.ids, product.tolist(), strict=True))
    ids = [variants.ids[row] for row in firsts.tolist()]
    others: dict[int, list[str]] = collections.defaultdict(list)

    def claim(name: str, row: int) -> bool:
        """Unless the name is another product's."""
        if name and name not in owner:
            others[row].append(name)
        return bool(name) and owner.setdefault(name, row) == row

    renamed: set[int] = set()
    if (
        earlier is not None
    ):  # a size that leaves the feed takes neither the id nor its own name along
        heirs = {
            earlier.rows[item]: row for item, row in reversed(owner.items()) if item in earlier.rows
        }
        for old, row in heirs.items():
            if row not in renamed and claim(earlier.ids[old], row):
                ids[row] = earlier.ids[old]
                renamed.add(row)
        for item, old in earlier.rows.items():
            if old in heirs:
                claim(item, heirs[old])
    groups = variants.column("group_id")
    colourways = collections.Counter(groups[row] for row in firsts.tolist())
    for row, first in enumerate(firsts.tolist() if named_by_group else []):
        if claim(groups[first], row) and colourways[groups[first]] == 1 and row not in renamed:
            ids[row] = groups[first]
    for name, row in zip(variants.column(OTHER_ID), product.tolist(), strict=True):
        claim(name, row)
    return ids, ["\n".join(sorted(set(others.get(row, [])) - {own})) for row, own in enumerate(ids)]
