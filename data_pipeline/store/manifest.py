"""What a prepared folder holds. Parts are named by their paths within it."""

from pathlib import Path

import numpy as np

from data_pipeline.encoders import RESNET, RESNET_STAGES, Identity
from data_pipeline.io.folders import FolderFormat, Json, Manifest

DRAFT, PHOTOS = ".draft", "photos"


class FeaturesPart(Manifest, frozen=True):
    encoder: Identity
    source: str  # what to load the encoder from
    file: str
    stages: tuple[int, ...] = ()  # the widths of the layers that the features join, if several


class OutfitsPart(Manifest, frozen=True):
    folder: str
    splits: dict[str, int]


class DataManifest(Manifest, frozen=True):
    items: str
    photo_root: str
    features: list[FeaturesPart]  # the most recently prepared first
    outfits: OutfitsPart | None = None
    questions: str | None = None
    skipped: str | None = None

    @property
    def parts(self) -> set[str]:
        named = (
            self.items,
            self.questions,
            self.skipped,
            self.outfits.folder if self.outfits else None,
        )
        return {*filter(None, named), *(part.file for part in self.features)}


def _from_version_1(stored: Json, folder: Path) -> Json:
    """Version 1 knew a ResNet's features by their width alone."""
    for part in stored["features"]:
        encoder = Identity(**part["encoder"])
        if encoder.weights or encoder.matches(RESNET):
            width = np.load(folder / part["file"], mmap_mode="r").shape[1]
            part["stages"] = RESNET_STAGES if width == sum(RESNET_STAGES) else ()
    return stored


DATA = FolderFormat("uscm-data", DataManifest, "uscm prepare", [_from_version_1])
