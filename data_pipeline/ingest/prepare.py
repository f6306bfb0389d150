"""From a source of products, photos and outfits to a prepared folder."""

import collections
import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from data_pipeline.catalog import colours
from data_pipeline.catalog.catalog import SELLABLE, Catalog, held_name
from data_pipeline.catalog.columns import COLOURS, DOUBT, FLAW, PHOTO_DIGEST
from data_pipeline.catalog.products import PLACEHOLDER, into_products, with_columns
from data_pipeline.encoders import (
    has_text_tower,
    is_known,
    source_of,
)
from data_pipeline.ingest import categorising, gathering
from data_pipeline.ingest.baskets import baskets_of, read_baskets, stored_apart, with_baskets
from data_pipeline.ingest.checking import Checker
from data_pipeline.ingest.earlier import Earlier
from data_pipeline.ingest.features import Encoding, other_features, with_centres
from data_pipeline.ingest.losses import refuse_losses
from data_pipeline.ingest.outfits import checked_outfits
from data_pipeline.ingest.ready_made import ReadyMade
from data_pipeline.ingest.variants import variants_of, with_photos
from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.fetching import Fetcher
from data_pipeline.io.tables import plain
from data_pipeline.outfits.questions import questions_about
from data_pipeline.sources import read_source
from data_pipeline.store import parts
from data_pipeline.store.manifest import DATA, PHOTOS, DataManifest, Remembered
from data_pipeline.store.prepared import FeatureSet, PreparedData

log = logging.getLogger(__name__)


def prepare(
    source: Path | str,
    out: Path | str,
    *,
    outfits: Path | str | None = None,
    baskets: Path | str | None = None,
    encoder: str | None = None,
    features: Path | str | None = None,
    columns: Mapping[str, str] | None = None,
    categories: Path | str | None = None,
    photo_root: Path | str | None = None,
    skip_bad: bool = False,
    allow_private: bool = False,
    accept_losses: bool = False,
) -> PreparedData:
    """Writes or updates the prepared folder `out`, encoding only photos that are new to it.

    Args:
        source: a shop's export or other table, a folder of photos, or a public data set's folder.
        out: a new or empty folder, or one prepared before. Its outfits stay unless new ones are
            given, and other encoders' features are brought up to date too.
        outfits: the outfit table.
        baskets: a table of orders, whose items count as weak outfits as far as they can be worn
            together. Each of the two tables replaces only its own kind.
        encoder: `siglip`, `fashion-clip`, `resnet50`, `pixels`, or a model's hub name or folder.
            When absent, the one that `out` was last prepared with, or else `siglip`. Beside
            `features`, any name for what made them.
        features: a .npy file with one row for each catalogue row, used in place of the photos.
        columns: maps our column names to the tables' own, to a template such as `images/{id}.jpg`,
            or to nothing. The folder remembers these, and the next two, for later calls.
        categories: a file that maps the shop's category words to ours.
        photo_root: where the photos' paths start, if not at or just above the table's folder.
        skip_bad: leaves bad rows out, and records them, in place of refusing.
        allow_private: lets photo addresses lead to this machine or its private network.
        accept_losses: goes on even if a fifth of the sellable products, or a core category, go.
    """
    source, out, bad = Path(source), Path(out), BadRows()
    source.stat()  # a mistyped name makes no folder
    with DATA.claim(out) as manifest:
        earlier = Earlier.open(out, manifest)
        told = _told(
            earlier.remembered,
            columns or {},
            categories,
            photo_root,
            source,
            outfits,
            baskets,
            features,
        )
        given = read_source(source, Path(outfits) if outfits else None, told.columns, bad)
        ready = ReadyMade(Path(features), given.items.columns["id"]) if features else None
        name = source_of(encoder or ("" if ready else earlier.encoder))
        origin = ready or Encoding(name, out, earlier)

        can_guess = has_text_tower(name) and (not ready or is_known(name))
        can_guess |= any(each and each.has_text_tower for _, each in earlier.features)
        checker = Checker.of(given.items, bad)
        found = categorising.by_words(checker, given, told.categories, can_guess)
        whole = variants_of(
            given, checker, categorising.as_columns(found), told.photo_root, out / PHOTOS
        )
        placeholders = set(told.placeholders)
        trusted = origin.known if isinstance(origin, Encoding) else None
        whole = with_photos(whole, given, checker, Fetcher(allow_private), placeholders, trusted)
        rows = np.flatnonzero(checker.sound & (ready.sound(checker.sound, bad) if ready else True))
        if not len(rows) or not (ready or any(whole.take(rows).column(PHOTO_DIGEST))):
            bad.refuse()
            raise InputError(
                source, "no product has a photo", "export the products with their photos"
            )
        catalog, firsts = into_products(
            whole.take(rows),
            earlier=earlier.catalog,
            named_by_group=given.has_parents,
            known_placeholders=placeholders,
        )
        rows = rows[firsts]
        absent = {*whole.ids, *(earlier.catalog.rows if earlier.catalog else ())}
        splits = checked_outfits(given.outfits, catalog, absent, bad) if given.outfits else None
        orders = read_baskets(Path(baskets), told.columns, bad) if baskets else None
        if not skip_bad:
            bad.refuse()

        main = (
            origin.write(catalog) if isinstance(origin, Encoding) else origin.write(out, name, rows)
        )
        stored = [main, *other_features(earlier, out, catalog, main.encoder)]
        feature_sets = [FeatureSet.open(out, each) for each in stored]
        catalog = categorising.by_photos(
            catalog, [found[row] for row in rows], feature_sets, given.words_are_types
        )
        if earlier.catalog and not accept_losses:
            refuse_losses(source, earlier.catalog, catalog)

        table = with_columns(
            catalog.table, **{COLOURS: colours.cells_for(catalog, earlier.catalog)}
        )
        fresh = DataManifest(
            items=parts.write_table(out, "items", table),
            variants=parts.write_table(out, "variants", catalog.variants)
            if catalog.variants
            else None,
            photo_root=str(catalog.photo_root),
            features=[
                with_centres(*each, catalog, earlier, out)
                for each in zip(stored, feature_sets, strict=True)
            ],
            outfits=manifest.outfits if manifest else None,
            questions=manifest.questions if manifest else None,
            skipped=parts.write_skipped(out, bad.lines) if bad.lines else None,
            remembered=told.changed(
                placeholders=sorted({*told.placeholders, *_placeholders(catalog)})
            ),
        )
        if splits:
            records = questions_about(given.questions, splits, catalog)
            fresh = fresh.changed(
                questions=parts.write_questions(out, records) if records else None
            )
        if splits or orders:
            styled, bought = stored_apart(out, manifest, bool(splits))
            bought = baskets_of(orders, catalog) if orders else bought
            splits = with_baskets(splits or styled, bought, catalog)
            fresh = fresh.changed(outfits=parts.write_outfits(out, splits))
        parts.switch(out, fresh, manifest)
        gathering.drop_superseded(out / PHOTOS, filter(None, [catalog, earlier.catalog]))
    data = PreparedData.open(out)
    _summarise(data, bad)
    return data


def _told(
    before: Remembered,
    columns: Mapping[str, str],
    categories: Path | str | None,
    photo_root: Path | str | None,
    *inputs: Path | str | None,
) -> Remembered:
    """Tonight's options on top of the remembered ones."""
    files = {str(Path(path).resolve()) for path in (categories, *inputs) if path}
    return before.changed(
        columns=before.columns | {plain(ours): theirs for ours, theirs in columns.items()},
        categories=categorising.read_mapping(Path(categories)) if categories else before.categories,
        photo_root=str(Path(photo_root).absolute()) if photo_root else before.photo_root,
        inputs=sorted(path for path in {*before.inputs, *files} if Path(path).exists()),
    )


def _placeholders(catalog: Catalog) -> set[str]:
    """The digests of fetched ones. Next time, a single product with such a photo is known by it."""
    cells = zip(*map(catalog.column, (PHOTO_DIGEST, FLAW, "image")), strict=True)
    return {digest for digest, flaw, image in cells if flaw == PLACEHOLDER and held_name(image)}


def _summarise(data: PreparedData, bad: BadRows) -> None:
    catalog, stored = data.catalog, data.manifest.outfits
    if data.manifest.skipped:
        log.warning("Left out %s, listed in %s", bad.count, data.folder / data.manifest.skipped)
    categorising.warn_of_gaps(catalog.column("category"))
    counts = ", ".join(f"{n} {split}" for split, n in stored.splits.items()) if stored else "no"
    encoder = data.features().encoder.name
    log.info(
        "Prepared %s: %d products, %s outfits, %s features",
        data.folder,
        len(catalog),
        counts,
        encoder,
    )
    notes = [
        f"{n} {why}"
        for why, n in collections.Counter(catalog.statuses).most_common()
        if why != SELLABLE
    ]
    notes += [f"{n} of doubtful category"] if (n := sum(map(bool, catalog.column(DOUBT)))) else []
    if notes:
        log.info("Of these: %s. `uscm inspect --data %s` shows them", "; ".join(notes), data.folder)
