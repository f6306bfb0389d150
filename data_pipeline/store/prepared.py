"""Reading the prepared folder."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Shaped

from data_pipeline.catalog.audience import audience, is_age_group
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.classifying import classify
from data_pipeline.catalog.columns import GARMENT, WEAR
from data_pipeline.catalog.products import into_products, with_columns
from data_pipeline.encoders import Identity, has_text_tower, is_reproducible, load_text_tower
from data_pipeline.io.errors import InputError
from data_pipeline.io.files import fingerprint
from data_pipeline.outfits.questions import TASKS, Questions, file_name, read_questions
from data_pipeline.outfits.sets import Outfit, padded
from data_pipeline.store import parts
from data_pipeline.store.centres import Centres
from data_pipeline.store.manifest import DATA, PHOTOS, DataManifest, FeaturesPart


@dataclass(frozen=True)
class FeatureSet:
    encoder: Identity
    file: str  # named after its content, so it is the fingerprint too
    values: Shaped[Any, "N F"]  # memory-mapped
    source: str  # what to load the encoder from
    stages: tuple[int, ...] = ()  # the widths of the layers that the features join, if several
    centres: Centres | None = None

    @classmethod
    def open(cls, folder: Path, part: FeaturesPart, rows: np.ndarray | None = None) -> Self:
        values: np.ndarray = parts.read_array(folder / part.file)
        values = values if rows is None or len(rows) == len(values) else values[rows]
        centres = (
            Centres.from_array(parts.read_array(folder / part.centres)) if part.centres else None
        )
        return cls(part.encoder, part.file, values, part.source, part.stages, centres)

    def with_centres(self, catalog: Catalog) -> Self:
        if self.centres is not None:
            return self
        return dataclasses.replace(self, centres=Centres.fit(self.values, catalog.categories))

    @property
    def is_reproducible(self) -> bool:
        return is_reproducible(self.source, self.encoder)

    @property
    def has_text_tower(self) -> bool:
        return self.is_reproducible and has_text_tower(self.source)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """[len(texts), F] unit vectors from the same encoder's text tower."""
        if not self.has_text_tower:
            problem = "this encoder has no text tower"
            raise InputError(self.encoder, problem, "prepare and train with siglip or fashion-clip")
        return load_text_tower(self.source, self.encoder)(texts)


@dataclass(frozen=True)
class PreparedData:
    folder: Path
    manifest: DataManifest
    catalog: Catalog
    feature_sets: list[FeatureSet]  # the most recently prepared first

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        """Checks every table and array against the digest in its name."""
        folder = Path(folder)
        manifest = DATA.read(folder)
        catalog, rows = open_catalog(folder, manifest)
        features = [FeatureSet.open(folder, part, rows) for part in manifest.features]
        return cls(folder, manifest, catalog, features)

    def features(self, encoder: Identity | None = None) -> FeatureSet:
        """The feature set that `encoder` made; without one, the most recently prepared."""
        for feature_set in self.feature_sets:
            if encoder is None or feature_set.encoder.matches(encoder):
                return feature_set
        held = ", ".join(str(feature_set.encoder) for feature_set in self.feature_sets)
        problem = f"features of the encoder {encoder} are needed, and these are from {held}"
        raise InputError(self.folder, problem, "prepare again with that --encoder")

    def outfits(self, split: str) -> list[Outfit]:
        """By product ids, less the items that have left the catalogue.

        The stored ones stay whole.
        """
        rows, ids = self.catalog.rows, self.catalog.ids
        kept = (
            Outfit(name, tuple({ids[rows[i]]: 0 for i in items if i in rows}))
            for name, items in stored_outfits(self.folder, self.manifest, split)
        )
        return [outfit for outfit in kept if len(outfit.items) > 1]

    def outfit_rows(self, split: str) -> np.ndarray:
        """A split as catalogue rows, int32 [outfits, S] padded with EMPTY."""
        rows = self.catalog.rows
        return padded([[rows[item] for item in outfit.items] for outfit in self.outfits(split)])

    def questions(self, split: str) -> Questions | None:
        """The data set's own, if it came with any."""
        part = self.manifest.questions
        if part is None or not (self.folder / part / file_name(split, TASKS[0])).exists():
            return None
        if not parts.holds_questions(self.folder / part):
            raise parts.Damaged(self.folder / part, "prepare it again with --outfits")
        return read_questions(self.folder / part, split, self.catalog, known_only=True)

    def fingerprint(self, features: FeatureSet) -> str:
        """Of all that training reads."""
        outfits = self.manifest.outfits and self.manifest.outfits.model_dump()
        parts = outfits, self.manifest.questions, features.file
        return fingerprint(
            parts, [self.catalog.column(name) for name in ("id", "category", "title")]
        )


def stored_outfits(folder: Path, manifest: DataManifest, split: str) -> list[Outfit]:
    from data_pipeline.store.dataset import read_outfits  # generation need not wait for TFDS

    stored = manifest.outfits
    if stored is None or not stored.splits[split]:
        return []
    try:
        return read_outfits(folder / stored.folder, split)
    except Exception as error:  # TFDS and ArrayRecord raise many kinds
        raise parts.Damaged(folder / stored.folder, "prepare it again with --outfits") from error


def open_catalog(folder: Path, manifest: DataManifest) -> tuple[Catalog, np.ndarray | None]:
    """The products, and their rows in the features if those are not simply in order."""
    table = parts.read_table(folder / manifest.items)
    variants = parts.read_table(folder / manifest.variants) if manifest.variants else None
    catalog = Catalog(table, Path(manifest.photo_root), folder / PHOTOS, variants=variants)
    return into_products(_understood(catalog)) if manifest.rows_are_variants else (catalog, None)


def _understood(catalog: Catalog) -> Catalog:
    """With the columns that version 1 lacked. Its categories stay as they were."""
    words = zip(*map(catalog.column, ("subcategory", "shop_category", "category")), strict=True)
    garments = [classify(paths, "", category).garments[0] for *paths, category in words]
    stated = (x if is_age_group(x) else "" for x in catalog.column("age_group"))
    genders, ages = zip(*map(audience, catalog.column("gender"), stated), strict=True)
    columns = dict(zip((GARMENT, WEAR), zip(*garments, strict=True), strict=True))
    table = with_columns(catalog.table, gender=genders, age_group=ages, **columns)
    return dataclasses.replace(catalog, table=table)
