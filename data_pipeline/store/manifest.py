"""What a prepared folder holds. Parts are named by their paths within it."""

import contextlib
from pathlib import Path

import numpy as np

from data_pipeline.encoders import RESNET, RESNET_STAGES, Identity, is_reproducible
from data_pipeline.io.folders import FolderFormat, Json, Manifest

DRAFT, PHOTOS = ".draft", "photos"


class FeaturesPart(Manifest, frozen=True):
    encoder: Identity
    source: str  # what to load the encoder from
    file: str
    stages: tuple[int, ...] = ()  # the widths of the layers that the features join, if several
    spare: str | None = None  # the features of photos that have left the catalogue
    centres: str | None = None  # fitted on opening, where there are none

    @property
    def is_reproducible(self) -> bool:
        return is_reproducible(self.source, self.encoder)


class OutfitsPart(Manifest, frozen=True):
    folder: str
    splits: dict[str, int]


class Remembered(Manifest, frozen=True):
    """What earlier calls of `prepare` were told, and what they learnt."""

    columns: dict[str, str] = {}
    categories: dict[str, str] = {}
    photo_root: str | None = None
    placeholders: list[str] = []  # digests of photos that stood for missing ones
    inputs: list[str] = []  # files that no result may replace


class DataManifest(Manifest, frozen=True):
    items: str
    variants: str | None = None
    rows_are_variants: bool = False  # so products are made of them on opening
    photo_root: str
    features: list[FeaturesPart]  # the most recently prepared first
    outfits: OutfitsPart | None = None
    questions: str | None = None
    skipped: str | None = None
    remembered: Remembered = Remembered()

    @property
    def parts(self) -> set[str]:
        named = (
            self.items,
            self.variants,
            self.questions,
            self.skipped,
            self.outfits.folder if self.outfits else None,
        )
        features = (
            name for part in self.features for name in (part.file, part.spare, part.centres)
        )
        return set(filter(None, (*named, *features)))


def _from_version_1(stored: Json, folder: Path) -> Json:
    """Version 1 had a row for each size, and knew a ResNet's features by their width alone."""
    for part in stored["features"]:
        encoder = Identity(**part["encoder"])
        if encoder.weights or encoder.matches(RESNET):
            with contextlib.suppress(
                OSError, ValueError, EOFError
            ):  # named when the part is opened
                width = np.load(folder / part["file"], mmap_mode="r").shape[1]
                part["stages"] = RESNET_STAGES if width == sum(RESNET_STAGES) else ()
    return stored | {"rows_are_variants": True}


DATA = FolderFormat("uscm-data", DataManifest, "uscm prepare", [_from_version_1])
