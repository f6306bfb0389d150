"""Each row's category and role: from the shop's mapping, its words, and then its photo."""

import collections
import dataclasses
import functools
import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.catalog.classifying import (
    Classified,
    Doubt,
    classify,
    garment_of,
    photo_choices,
    settled_by_photo,
)
from data_pipeline.catalog.columns import DOUBT, GARMENT, WEAR
from data_pipeline.catalog.garments import NOT_WORN, PHOTO_WORDS, Garment, google_categories
from data_pipeline.catalog.products import with_columns
from data_pipeline.catalog.vocabulary import GOOGLE
from data_pipeline.encoders.guessing import word_scores
from data_pipeline.ingest.checking import Checker
from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.files import read_text
from data_pipeline.io.tables import read_table
from data_pipeline.sources import Source
from data_pipeline.store.prepared import FeatureSet

LARGE = 200  # products
MOST_WORDS_TOLD = 10
REMEDY = f"use one of {', '.join(CATEGORIES)}, or map it with --categories"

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
    mapping = {word.casefold(): str(ours) for word, ours in pairs}
    if unknown := [ours for ours in mapping.values() if not garment_of(ours)]:
        remedy = f"use one of {', '.join(CATEGORIES)}, or a garment such as cardigan or nightwear"
        raise InputError(path, f"unknown category {unknown[0]!r}", remedy)
    return mapping


def by_words(
    checker: Checker, source: Source, mapping: Mapping[str, str], can_guess: bool
) -> list[Classified]:
    """Without a text tower to ask, a row whose words leave its category open is bad."""
    names = dict.fromkeys(["category", "subcategory", *source.category_columns])
    columns = [checker.cells(name) for name in names]
    numbered = (
        columns if source.words_are_types else list(map(_with_google_numbers, names, columns))
    )
    has_photo = list(map(bool, checker.cells("image")))

    def read(row: tuple[tuple[str, ...], tuple[str, ...], str, bool]) -> Classified:
        cells, paths, title, pictured = row
        mapped = next((mapping[x] for x in map(str.casefold, cells) if x in mapping), None)
        if mapped and mapped.casefold() not in CATEGORIES:
            return classify([mapped], "")
        found = classify(
            paths,
            title,
            mapped.casefold() if mapped else cells[0] * (cells[0] in CATEGORIES) or None,
        )
        if found.is_settled or (can_guess and pictured):
            return found
        if not found.garments and not source.has_parents and pictured:
            raise ValueError(f"unknown category {cells[0]!r:.60}")
        if (
            not can_guess
            and pictured
            and not source.has_parents
            and found.garments[0].name != NOT_WORN
        ):
            raise ValueError(f"{cells[0]!r:.60} may mean several categories")
        return Classified(found.garments[:1] or (Garment(NOT_WORN),), found.doubt or Doubt.UNKNOWN)

    rows = zip(
        zip(*columns, strict=True),
        zip(*numbered, strict=True),
        checker.cells("title"),
        has_photo,
        strict=True,
    )
    return checker.convert(list(rows), read, REMEDY, Classified(()))


def as_columns(found: Sequence[Classified]) -> dict[str, list[str]]:
    """Empty where the photo must still decide."""

    @functools.cache
    def cells(each: Classified) -> tuple[str, ...]:
        return (
            (each.garments[0].category, *each.garments[0], each.doubt.value)
            if each.is_settled
            else ("",) * 4
        )

    columns = map(list, zip(*map(cells, found), strict=True))
    return dict(zip(("category", GARMENT, WEAR, DOUBT), columns, strict=True))


def by_photos(
    catalog: Catalog, found: Sequence[Classified], feature_sets: list[FeatureSet], by_word: bool
) -> Catalog:
    """Settles the open categories, and says how.

    `by_word` gives all of a word the commonest guess.
    """
    rows = np.flatnonzero([not each for each in catalog.column("category")])
    found = list(found)
    if not len(rows):
        return catalog
    features = max(feature_sets, key=lambda x: x.has_text_tower)
    words = catalog.column("shop_category")
    allowed = functools.cache(lambda each: np.isin(list(PHOTO_WORDS), photo_choices(each)))
    scores = word_scores(features.values, rows, features.embed_texts)
    seen = np.take(
        list(PHOTO_WORDS), np.where([allowed(found[x]) for x in rows], scores, -np.inf).argmax(1)
    )
    guesses: dict[str, list[tuple[int, str]]] = collections.defaultdict(list)
    for row, word in zip(rows.tolist(), seen.tolist(), strict=True):
        guesses[words[row]].append((row, word))
    for number, (own, some) in enumerate(sorted(guesses.items(), key=lambda x: -len(x[1]))):
        tally = collections.Counter(PHOTO_WORDS[word].category for _, word in some)
        commonest = max(
            (word for _, word in some), key=lambda word: tally[PHOTO_WORDS[word].category]
        )
        for row, word in some:
            found[row] = settled_by_photo(found[row], commonest if by_word else word)
        if number < MOST_WORDS_TOLD:
            shares = ", ".join(f"{count} {category}" for category, count in tally.most_common())
            log.info(
                "By their photos, the products of %s are %s",
                repr(own) if own else "no category",
                shares,
            )
    columns, variants = as_columns(found), catalog.variants
    if variants is not None:
        products = catalog.by_variant[1].tolist()
        variants = with_columns(
            variants, **{x: [y[row] for row in products] for x, y in columns.items()}
        )
    return dataclasses.replace(
        catalog, table=with_columns(catalog.table, **columns), variants=variants
    )


def warn_of_gaps(categories: list[str]) -> None:
    """A large catalogue with no shoes or no tops may have a wrong mapping."""
    held = set(categories)
    if len(categories) >= LARGE and (lacking := [x for x in ("shoes", "tops") if x not in held]):
        message = (
            "The category words give no %s at all. Check --column category=NAME and --categories"
        )
        log.warning(message, " and no ".join(lacking))


def _with_google_numbers(name: str, cells: list[str]) -> list[str]:
    """Marks them, unless they may be the shop's own: some are not Google's, or all are small."""
    numbers = {cell for cell in set(cells) if cell.isdecimal()}
    known = {cell for cell in numbers if int(cell) in google_categories()}
    is_sure = known == numbers and any(int(cell) > 160 for cell in known)
    return (
        [GOOGLE + x if x in known else x for x in cells] if is_sure or "google" in name else cells
    )
