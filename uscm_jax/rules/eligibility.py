"""Which products a shop's rules let be added, whatever the outfit."""

import dataclasses
import functools
import logging
import operator
import re
from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Int

from data_pipeline.catalog import roles
from data_pipeline.catalog.audience import read_gender
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES, category_code
from data_pipeline.catalog.cells import price_reader, read_stock
from data_pipeline.catalog.columns import GARMENT, WEAR
from data_pipeline.catalog.garments import Garment
from data_pipeline.catalog.products import with_columns
from data_pipeline.io.errors import InputError
from data_pipeline.io.tables import plain
from data_pipeline.store.prepared import FeatureSet
from mcts.quotas import ANY
from uscm_jax.rules.options import Rules
from uscm_jax.taste import attributes

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

log = logging.getLogger(__name__)


def eligible(catalog: Catalog, rules: Rules) -> Bool[np.ndarray, "N"]:
    """A product is, if one of its variants is in stock and meets every filter."""
    allowed = ~catalog.flawed & ~catalog.is_external
    allowed &= ~np.isin(catalog.categories, [category_code(name, "ban") for name in rules.ban])
    if gone := [item for item in rules.exclude if item not in catalog.rows]:
        log.warning("%d excluded ids are not in the catalogue, such as %r", len(gone), gone[0])
    allowed[[catalog.rows[item] for item in rules.exclude if item in catalog.rows]] = False
    if rules.budget is not None:
        catalog.named("price")
        allowed &= ~np.isnan(catalog.prices)
    variants, products = catalog.by_variant if rules.filters else (catalog, np.arange(len(catalog)))
    offered = variants.in_stock | rules.include_out_of_stock
    for condition in rules.filters:
        offered &= _meets(variants, condition)
    return allowed & (np.bincount(products, offered, len(catalog)) > 0)


def with_attributes(catalog: Catalog, features: FeatureSet, rules: Rules) -> Catalog:
    """With the roles that photos show, and a column for each attribute that a rule alone names."""
    chances = functools.partial(attributes.attributes_of, catalog, features)
    if attributes.knows(features):
        garments = list(catalog.garments)
        for rule in attributes.TABLE["roles"]:
            shown = chances()[:, attributes.VALUES.index(tuple(rule["value"]))] > rule["chance"]
            for row in (
                x
                for x in np.flatnonzero(shown)
                if rule["of"] in (garments[x].slot, garments[x].wear)
            ):
                name, wear = garments[row]
                garments[row] = Garment(rule.get("garment", name), rule.get("wear", wear))
        roles_shown = dict(zip((GARMENT, WEAR), zip(*garments, strict=True), strict=True))
        catalog = dataclasses.replace(catalog, table=with_columns(catalog.table, **roles_shown))
    named = {
        plain(re.split("[<>!=]", condition)[0])
        for condition in (*rules.filters, *rules.match, *rules.sides)
    }
    if not (
        wanted := named.intersection(attributes.TABLE["words"]).difference(
            catalog.table.column_names
        )
    ):
        return catalog
    columns = {name: cells for name, cells in attributes.named(chances()).items() if name in wanted}
    variants, products = catalog.by_variant
    sizes = with_columns(
        variants.table, **{x: np.take(y, products).tolist() for x, y in columns.items()}
    )
    return dataclasses.replace(
        catalog, table=with_columns(catalog.table, **columns), variants=catalog.variants and sizes
    )


def tags(catalog: Catalog, rules: Rules) -> tuple[Int[np.ndarray, "N M"], list[tuple[int, ...]]]:
    """What must agree within a look, and the catalogue's audiences, whose tags come first."""
    kept_apart = [catalog.codes("gender", "unisex")] * (not rules.mix_genders)
    kept_apart += [catalog.codes("age_group")] * (not rules.mix_ages)
    kept_apart = [column for column in kept_apart if len(np.unique(column[column != ANY])) > 1]
    matched = [np.where(catalog.is_external, ANY, catalog.labels(name)) for name in rules.match]
    stacked = np.array(kept_apart + matched, np.int32).reshape(-1, len(catalog)).T.copy()
    audiences = (
        np.unique(stacked[~catalog.is_external, : len(kept_apart)], axis=0)
        if kept_apart
        else np.zeros((0, 0), int)
    )
    return stacked, list(map(tuple, audiences.tolist()))


def marks(catalog: Catalog, rules: Rules) -> tuple[Int[np.ndarray, "N"], Int[np.ndarray, "N"]]:
    """Bits for the kinds of look that an item does not suit and its sides; and those it bars."""
    own = roles.of_each(roles.unsuited, catalog.garments)
    bars = np.zeros(len(catalog), np.int32)
    for number, condition in enumerate(rules.sides):
        meets = _meets(catalog, condition).astype(np.int32)
        own |= meets << (len(roles.KINDS) + number)
        bars |= meets << (len(roles.KINDS) + (number ^ 1))
    return own, bars


def _meets(catalog: Catalog, condition: str) -> np.ndarray:
    """[N]. Text is compared whatever its case, and a cell that is no number meets no bound."""
    parts = re.fullmatch(r"(.+?)(<=|>=|!=|=|<|>)(.*)", condition)
    if not parts:
        remedy = "write it like colour=red,blue or brand!=Acme or price<=50"
        raise InputError("filters", f"{condition!r} is not a condition", remedy)
    name = catalog.named(parts[1])
    sign = parts[2]
    wanted = parts[3].strip()
    cells = catalog.column(name)
    try:
        if sign in COMPARISONS:
            bound, numbers = float(wanted), _numbers(cells)
            return COMPARISONS[sign](np.array([numbers[cell] for cell in cells]), bound)
        ours: dict[str, Callable[[str], str]] = {
            "gender": read_gender,
            "in_stock": read_stock,
            "price": price_reader(["0.5"]),
        }
        ours["category"] = lambda word: CATEGORIES[category_code(word, "filters")]
        values = {ours.get(name, str.casefold)(value.strip()) for value in wanted.split(",")}
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            "filters", f"{condition!r} cannot be read ({error})", "mend its value"
        ) from None
    folded = list(map(str.casefold, cells))
    if wanted.casefold() in folded:  # a cell may hold a comma itself
        values = {wanted.casefold()}
    if absent := values.difference(folded):
        log.warning("No item's %s is %r", name, min(absent))
    return np.array([cell in values for cell in folded]) == (sign == "=")


def _numbers(cells: list[str]) -> dict[str, float]:
    read = price_reader(cell.removeprefix("-") for cell in cells)
    numbers = {}
    for cell in set(cells):
        try:
            numbers[cell] = float(read(cell.removeprefix("-"))) * (
                -1 if cell.startswith("-") else 1
            )
        except ValueError:
            numbers[cell] = np.nan
    return numbers
