"""What a prepared folder held before tonight, as far as it is whole."""

import logging
from pathlib import Path
from typing import NamedTuple, Self

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.store.manifest import DataManifest, FeaturesPart, Remembered
from data_pipeline.store.parts import Damaged
from data_pipeline.store.prepared import FeatureSet, open_catalog

log = logging.getLogger(__name__)


class Earlier(NamedTuple):
    remembered: Remembered = Remembered()
    catalog: Catalog | None = None
    features: tuple[tuple[FeaturesPart, FeatureSet | None], ...] = ()

    @classmethod
    def open(cls, folder: Path, manifest: DataManifest | None) -> Self:
        """A damaged part counts as absent, so that it is made again and spreads nowhere."""
        if manifest is None:
            return cls()
        try:
            catalog, rows = open_catalog(folder, manifest)
        except Damaged:
            log.warning("The earlier catalogue is damaged, so tonight's is not compared with it")
            catalog, rows = None, None

        def whole(part: FeaturesPart) -> FeatureSet | None:
            try:
                return FeatureSet.open(folder, part, rows) if catalog else None
            except Damaged:
                log.warning("%s is damaged, and is made again", folder / part.file)
                return None

        return cls(manifest.remembered, catalog, tuple((x, whole(x)) for x in manifest.features))

    @property
    def encoder(self) -> str:
        """The one to use when none is named."""
        return (
            self.features[0][0].source
            if self.features and self.features[0][0].is_reproducible
            else "siglip"
        )
