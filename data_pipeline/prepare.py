"""From a catalogue table, its photos and an outfit table to a prepared folder."""

import dataclasses
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from data_pipeline import store
from data_pipeline.catalog import Catalog
from data_pipeline.encoders import Identity, load_encoder
from data_pipeline.encoders.base import KNOWN
from data_pipeline.errors import InputError
from data_pipeline.features import ROW_BATCH, encoded, ready_made
from data_pipeline.files import file_digest
from data_pipeline.outfits import SPLITS
from data_pipeline.photos import unreadable
from data_pipeline.sources.table import own_questions, read_catalog, read_outfits
from data_pipeline.store import PreparedData

# No header can give this name, since reading a table turns spaces into underscores.
PHOTO_DIGEST = "photo digest"

log = logging.getLogger(__name__)


def prepare(
    source: Path | str,
    out: Path | str,
    *,
    outfits: Path | str | None = None,
    encoder: str | None = None,
    features: Path | str | None = None,
    columns: Mapping[str, str] | None = None,
) -> PreparedData:
    """Writes or updates the prepared folder `out`.

    Args:
        source: the catalogue table.
        out: a new or empty folder, or one prepared before. Its outfits stay unless new ones are
            given, and so do other encoders' features while they still cover every photo.
        outfits: the outfit table.
        encoder: `siglip` (the default), `pixels`, or a SigLIP model's hub name or folder.
            Beside `features`, any name for what made them.
        features: a .npy file with one row for each catalogue row, used in place of the photos.
        columns: maps our column names to the tables' own.
    """
    out = Path(out)
    catalog = read_catalog(Path(source), columns or {})
    splits = read_outfits(Path(outfits), catalog, columns or {}) if outfits else None
    catalog = _with_photo_digests(catalog, photos_needed=features is None)

    with store.DATA.claim(out) as manifest:
        previous = PreparedData.open(out) if manifest else None
        stored = store.write_outfits(out, splits) if splits else _kept_outfits(previous, catalog)
        identity, blocks = _features(catalog, encoder, features)
        name = encoder or ("" if features else "siglip")
        source = (
            str(Path(name).resolve())
            if name and name not in KNOWN and Path(name).is_dir()
            else name
        )
        feature_sets = [(identity, source, blocks), *_kept_features(previous, catalog, identity)]
        entries = [
            {
                "encoder": made_by._asdict(),
                "source": source,
                "file": store.write_features(out, rows, len(catalog)),
            }
            for made_by, source, rows in feature_sets
        ]
        questions = (previous and not splits and previous.manifest["questions"]) or None
        if outfits and splits and (records := own_questions(Path(outfits), catalog, splits)):
            questions = store.write_questions(out, records)
        content = {
            "items": store.write_items(out, catalog.table),
            "photo_root": str(catalog.photo_root),
            "outfits": stored,
            "questions": questions,
            "features": entries,
        }
        store.switch(out, content, manifest)
    counts = ", ".join(f"{n} {split}" for split, n in stored["splits"].items()) if stored else "no"
    log.info(
        "Prepared %s: %d items, %s outfits, %s features", out, len(catalog), counts, identity.name
    )
    return PreparedData.open(out)


def _with_photo_digests(catalog: Catalog, photos_needed: bool) -> Catalog:
    """Records each photo's content, which tells whether stored features still describe it."""
    digests = []
    for row in range(len(catalog)):
        try:
            digests.append(file_digest(catalog.photo(row))[:16])
        except (OSError, ValueError):
            if photos_needed:
                raise unreadable(catalog, row) from None
            digests.append("")
    if missing := digests.count(""):
        first = unreadable(catalog, digests.index(""))
        log.warning("%d items will have no picture in lookbooks. The first is %s", missing, first)
    return dataclasses.replace(catalog, table=catalog.table.append_column(PHOTO_DIGEST, [digests]))


def _features(
    catalog: Catalog, encoder: str | None, file: Path | str | None
) -> tuple[Identity, Iterator[np.ndarray]]:
    if file is None:
        loaded = load_encoder(encoder or "siglip")
        return loaded.identity, encoded(catalog, loaded)
    # Features of unstated origin match nothing but themselves.
    identity = Identity.of_name(encoder or f"unnamed-{file_digest(Path(file))[:8]}")
    return identity, ready_made(catalog, Path(file))


def _kept_outfits(previous: PreparedData | None, catalog: Catalog) -> dict[str, Any] | None:
    if previous is None:
        return None
    for outfit in (outfit for split in SPLITS for outfit in previous.outfits(split)):
        if gone := [item for item in outfit.items if item not in catalog.rows]:
            problem = f"its outfit {outfit.id!r} holds {gone[0]!r}, which this catalogue lacks"
            raise InputError(previous.folder, problem, "give new --outfits, or another --out")
    return previous.manifest["outfits"]


def _kept_features(
    previous: PreparedData | None, catalog: Catalog, replaced: Identity
) -> Iterator[tuple[Identity, str, Iterator[np.ndarray]]]:
    """Other encoders' features in the new catalogue's order, if they cover all its photos."""
    if previous is None:
        return

    def photos(catalog: Catalog) -> Iterator[tuple[str, str]]:
        return zip(catalog.ids, catalog.column(PHOTO_DIGEST), strict=True)

    old_row = {photo: row for row, photo in enumerate(photos(previous.catalog))}
    rows = np.array([old_row.get(photo, -1) for photo in photos(catalog)])
    blocks = np.split(rows, range(ROW_BATCH, len(rows), ROW_BATCH))
    for old in previous.feature_sets:
        if old.encoder.matches(replaced):
            continue
        if (rows >= 0).all():
            yield old.encoder, old.source, map(old.values.__getitem__, blocks)
        else:
            message = "The %s features lack new or changed photos; prepare with that encoder again"
            log.warning(message, old.encoder.name)
