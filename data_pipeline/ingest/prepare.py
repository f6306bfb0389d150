"""From a source of products, photos and outfits to a prepared folder."""

import collections
import dataclasses
import logging
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from data_pipeline.catalog.catalog import PHOTO_DIGEST, Catalog
from data_pipeline.compute.blocks import in_row_blocks
from data_pipeline.encoders import (
    RESNET,
    RESNET_STAGES,
    Identity,
    has_text_tower,
    is_known,
    source_of,
)
from data_pipeline.encoders.guessing import by_majority, guess_categories
from data_pipeline.ingest import checking, gathering
from data_pipeline.ingest.features import Encoding, ReadyMade
from data_pipeline.io.errors import BadRows
from data_pipeline.io.fetching import Fetcher
from data_pipeline.io.files import file_digest
from data_pipeline.outfits.questions import questions_about
from data_pipeline.outfits.sets import Outfit
from data_pipeline.sources import Source, read_source
from data_pipeline.store import parts
from data_pipeline.store.manifest import DATA, PHOTOS, DataManifest, FeaturesPart
from data_pipeline.store.prepared import FeatureSet, PreparedData

log = logging.getLogger(__name__)


def prepare(
    source: Path | str,
    out: Path | str,
    *,
    outfits: Path | str | None = None,
    encoder: str | None = None,
    features: Path | str | None = None,
    columns: Mapping[str, str] | None = None,
    categories: Path | str | None = None,
    photo_root: Path | str | None = None,
    skip_bad: bool = False,
    allow_private: bool = False,
) -> PreparedData:
    """Writes or updates the prepared folder `out`, encoding only photos that are new to it.

    Args:
        source: a catalogue table, a folder of photos, or a public data set's folder.
        out: a new or empty folder, or one prepared before. Its outfits stay unless new ones are
            given, and other encoders' features are brought up to date too.
        outfits: the outfit table.
        encoder: `siglip`, `fashion-clip`, `resnet50`, `pixels`, or a model's hub name or folder.
            When absent, the one that `out` was last prepared with, or else `siglip`. Beside
            `features`, any name for what made them.
        features: a .npy file with one row for each catalogue row, used in place of the photos.
        columns: maps our column names to the tables' own.
        categories: a file that maps the shop's category words to ours.
        photo_root: where the photos' paths start, if not at or just above the table's folder.
        skip_bad: leaves bad rows out, and records them, in place of refusing.
        allow_private: lets photo addresses lead to this machine or its private network.
    """
    out, bad = Path(out), BadRows()
    given = read_source(
        Path(source), Path(outfits) if outfits else None, columns or {}, photo_root, bad
    )
    mapping = checking.read_mapping(Path(categories)) if categories else {}
    ready = ReadyMade(Path(features), given.items.columns["id"]) if features else None

    with DATA.claim(out) as manifest:
        previous = PreparedData.open(out) if manifest else None
        name = source_of(encoder or ("" if ready else _usual_encoder(previous)))
        earlier = previous.feature_sets if previous else []
        can_guess = has_text_tower(name) and (not ready or is_known(name))
        can_guess |= any(each.has_text_tower for each in earlier)
        cells, sound = checking.checked_items(given.items, mapping, can_guess, bad)
        checking.warn_of_gaps(cells["category"])
        encoding = None if ready else Encoding(name, out, previous)
        whole = Catalog(pa.table(cells), given.photo_root, out / PHOTOS, given.items.where)
        trusted = encoding.known if encoding else None
        whole, readable = _with_photos(whole, given, Fetcher(allow_private), trusted, bad)
        rows = np.flatnonzero(sound & (ready.sound(bad) if ready else readable))
        catalog = whole.take(rows)
        if not len(catalog):
            bad.refuse()
        splits = None
        if given.outfits:
            splits = checking.checked_outfits(given.outfits, catalog, set(whole.ids), bad)
        if not skip_bad:
            bad.refuse()
        written = _outfit_parts(out, given, splits, catalog, previous)

        if ready:
            # Features of unstated origin match nothing but themselves.
            identity = Identity.of_name(name or f"unnamed-{file_digest(ready.path)[:8]}")
            blocks, width = ready.blocks(rows), ready.values.shape[1]
            is_resnet = identity.matches(RESNET) and width == sum(RESNET_STAGES)
            stages = RESNET_STAGES * is_resnet
        elif encoding:
            blocks, identity, stages = encoding.blocks(catalog), encoding.identity, encoding.stages
        entries = [_feature_entry(out, identity, name, blocks, len(catalog), stages)]
        entries += _kept_features(previous, catalog, identity)
        catalog = _with_guesses(catalog, given, [FeatureSet.open(out, each) for each in entries])
        written |= {
            "items": parts.write_items(out, catalog.table),
            "photo_root": str(catalog.photo_root),
            "features": entries,
            "skipped": parts.write_skipped(out, bad.lines) if bad.lines else None,
        }
        parts.switch(out, DataManifest(**written), manifest)
    data = PreparedData.open(out)
    _summarise(data, len(bad.lines))
    return data


def _usual_encoder(previous: PreparedData | None) -> str:
    return (
        previous.features().source if previous and previous.features().is_reproducible else "siglip"
    )


def _with_photos(
    catalog: Catalog, given: Source, fetcher: Fetcher, trusted: Container[str] | None, bad: BadRows
) -> tuple[Catalog, np.ndarray]:
    """Adds each photo's digest, and says [N] which can be read. With no `trusted`, none need be."""
    for image, content in given.embedded_photos():
        gathering.hold(catalog, image, content)
    failures = gathering.fetch_missing(catalog, fetcher)
    digests, faults = zip(*gathering.digests(catalog, trusted), strict=True)
    lacking = [row for row, fault in enumerate(faults) if fault and given.items.lines[row]]
    needless = BadRows()
    for row in lacking if trusted is not None else lacking[:1]:
        image = catalog.cell("image", row)
        problem = f"cannot read the photo {image!r:.200} ({failures.get(image, faults[row])})"
        remedy = f"give an address, or an image file within {catalog.photo_root}"
        (needless if trusted is None else bad).add(catalog.where(row), problem, remedy)
    for first in needless.lines:
        log.warning("%d items will have no picture in pages. The first is %s", len(lacking), first)
    table = catalog.table.append_column(PHOTO_DIGEST, [list(digests)])
    return dataclasses.replace(catalog, table=table), np.array(list(map(bool, digests)))


def _outfit_parts(
    out: Path,
    given: Source,
    splits: dict[str, list[Outfit]] | None,
    catalog: Catalog,
    previous: PreparedData | None,
) -> dict[str, Any]:
    if not splits:
        return {
            part: previous and getattr(previous.manifest, part) for part in ("outfits", "questions")
        }
    records = questions_about(given.questions, splits, catalog)
    return {
        "outfits": parts.write_outfits(out, splits),
        "questions": parts.write_questions(out, records) if records else None,
    }


def _feature_entry(
    out: Path,
    identity: Identity,
    source: str,
    blocks: Iterator[np.ndarray],
    rows: int,
    stages: tuple[int, ...],
) -> FeaturesPart:
    file = parts.write_features(out, blocks, rows)
    return FeaturesPart(encoder=identity, source=source, file=file, stages=stages)


def _with_guesses(catalog: Catalog, given: Source, feature_sets: list[FeatureSet]) -> Catalog:
    """Settles the empty categories from the photos, and says how."""
    categories, words = catalog.column("category"), catalog.column("shop_category")
    rows = np.flatnonzero([not category for category in categories])
    if not len(rows):
        return catalog
    features = max(feature_sets, key=lambda each: each.has_text_tower)
    guesses = guess_categories(features.values, rows, features.embed_texts)
    if given.words_are_types:
        guesses = by_majority(guesses, [words[row] for row in rows])
    tallies: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for row, guess in zip(rows, guesses, strict=True):
        categories[row] = guess
        tallies[words[row]][guess] += 1
    for word, tally in tallies.items():
        shares = ", ".join(f"{count} {category}" for category, count in tally.most_common())
        log.info(
            "From their photos, the items of %s are %s",
            repr(word) if word else "no category",
            shares,
        )
    checking.warn_of_gaps(categories)
    place = catalog.table.column_names.index("category")
    return dataclasses.replace(
        catalog, table=catalog.table.set_column(place, "category", [categories])
    )


def _kept_features(
    previous: PreparedData | None, catalog: Catalog, replaced: Identity
) -> Iterator[FeaturesPart]:
    """Other encoders' features in the new catalogue's order, extended to any new photos."""
    others = (
        [x for x in previous.feature_sets if not x.encoder.matches(replaced)] if previous else []
    )
    if not previous or not others:
        return

    def photos(catalog: Catalog) -> Iterator[tuple[str, str]]:
        return zip(catalog.ids, catalog.column(PHOTO_DIGEST), strict=True)

    old_row = {photo: row for row, photo in enumerate(photos(previous.catalog))}
    rows = np.array([old_row.get(photo, -1) for photo in photos(catalog)])
    for old in others:
        if (rows >= 0).all():
            blocks, identity = in_row_blocks(old.values, rows), old.encoder
        elif old.is_reproducible and all(catalog.column(PHOTO_DIGEST)):
            encoding = Encoding(old.source, previous.folder, previous)
            blocks, identity = encoding.blocks(catalog), encoding.identity
        else:
            message = "The %s features lack new or changed photos; prepare with them again"
            log.warning(message, old.encoder.name)
            continue
        yield _feature_entry(
            previous.folder, identity, old.source, blocks, len(catalog), old.stages
        )


def _summarise(data: PreparedData, skipped: int) -> None:
    catalog, stored = data.catalog, data.manifest.outfits
    if data.manifest.skipped:
        log.warning(
            "Left out %d bad rows, listed in %s", skipped, data.folder / data.manifest.skipped
        )
    digests = np.array(catalog.column(PHOTO_DIGEST)) if catalog.placeholders.any() else np.zeros(0)
    for digest in np.unique(digests[catalog.placeholders] if len(digests) else digests):
        rows = np.flatnonzero(digests == digest)
        message = (
            "%d items share the photo %r. It looks like a placeholder, so they are never added"
        )
        log.warning(message, len(rows), catalog.cell("image", int(rows[0])))
    counts = ", ".join(f"{n} {split}" for split, n in stored.splits.items()) if stored else "no"
    encoder = data.features().encoder.name
    log.info(
        "Prepared %s: %d items, %s outfits, %s features", data.folder, len(catalog), counts, encoder
    )
