"""Reading the prepared folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from jaxtyping import Shaped

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.encoders import Identity, has_text_tower, is_known, load_text_tower
from data_pipeline.io.errors import InputError
from data_pipeline.io.files import fingerprint
from data_pipeline.outfits.questions import TASKS, Questions, file_name, read_questions
from data_pipeline.outfits.sets import Outfit, padded
from data_pipeline.store.manifest import DATA, PHOTOS, DataManifest, FeaturesPart


@dataclass(frozen=True)
class FeatureSet:
    encoder: Identity
    file: str  # named after its content, so it is the fingerprint too
    values: Shaped[Any, "N F"]  # memory-mapped
    source: str  # what to load the encoder from
    stages: tuple[int, ...] = ()  # the widths of the layers that the features join, if several

    @classmethod
    def open(cls, folder: Path, part: FeaturesPart) -> "FeatureSet":
        values = np.load(folder / part.file, mmap_mode="r")
        return cls(part.encoder, part.file, values, part.source, part.stages)

    @property
    def is_reproducible(self) -> bool:
        """Whether we know the encoder, and so can make more such features."""
        return is_known(self.source) or bool(self.source and self.encoder.weights)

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
    def open(cls, folder: Path | str) -> "PreparedData":
        folder = Path(folder)
        manifest = DATA.read(folder)
        try:
            table = pa.ipc.open_file(pa.memory_map(str(folder / manifest.items))).read_all()
            feature_sets = [FeatureSet.open(folder, entry) for entry in manifest.features]
        except (OSError, ValueError, EOFError) as error:
            problem = f"a part is missing or damaged ({error})"
            raise InputError(folder, problem, "prepare the data again in a new folder") from None
        catalog = Catalog(table, Path(manifest.photo_root), folder / PHOTOS)
        return cls(folder, manifest, catalog, feature_sets)

    def features(self, encoder: Identity | None = None) -> FeatureSet:
        """The feature set that `encoder` made; without one, the most recently prepared."""
        for feature_set in self.feature_sets:
            if encoder is None or feature_set.encoder.matches(encoder):
                return feature_set
        held = ", ".join(str(feature_set.encoder) for feature_set in self.feature_sets)
        problem = f"features of the encoder {encoder} are needed, and these are from {held}"
        raise InputError(self.folder, problem, "prepare again with that --encoder")

    def outfits(self, split: str) -> list[Outfit]:
        """Less the items that have left the catalogue since. The stored outfits stay whole."""
        from data_pipeline.store.dataset import read_outfits

        stored = self.manifest.outfits
        if stored is None or not stored.splits[split]:
            return []
        try:
            outfits = read_outfits(self.folder / stored.folder, split)
        except Exception as error:  # TFDS and ArrayRecord raise many kinds
            problem = f"its outfits are missing or damaged ({type(error).__name__})"
            raise InputError(
                self.folder, problem, "prepare the data again in a new folder"
            ) from error
        rows = self.catalog.rows
        kept = (Outfit(name, tuple(i for i in items if i in rows)) for name, items in outfits)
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
        return read_questions(self.folder / part, split, self.catalog, known_only=True)

    def fingerprint(self, features: FeatureSet) -> str:
        """Of all that training reads."""
        outfits = self.manifest.outfits and self.manifest.outfits.model_dump()
        parts = outfits, self.manifest.questions, features.file
        return fingerprint(
            parts, [self.catalog.column(name) for name in ("id", "category", "title")]
        )
