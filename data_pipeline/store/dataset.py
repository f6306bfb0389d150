"""The outfits as a tensorflow-datasets data set, which needs no TensorFlow."""

import contextlib
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow_datasets.public_api as tfds

from data_pipeline.outfits.sets import Outfit


class Outfits(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Stylists' outfits: an id, and the catalogue ids of the items."""

    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, splits: Mapping[str, list[Outfit]], data_dir: Path) -> None:
        self._splits = splits
        super().__init__(data_dir=data_dir, file_format="array_record")

    def _info(self) -> Any:
        text = tfds.features.Text
        features = {"outfit_id": text(), "items": tfds.features.Sequence(text())}
        return tfds.core.DatasetInfo(
            builder=self, description=self.__doc__, features=tfds.features.FeaturesDict(features)
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        return {name: self._generate_examples(held) for name, held in self._splits.items() if held}

    def _generate_examples(self, outfits: list[Outfit]) -> Iterator[tuple[str, dict[str, Any]]]:
        for outfit in outfits:
            yield outfit.id, {"outfit_id": outfit.id, "items": list(outfit.items)}


def write_outfits(splits: Mapping[str, list[Outfit]], folder: Path) -> None:
    """Builds the data set in `folder`/outfits/1.0.0."""
    config = tfds.download.DownloadConfig(try_download_gcs=False)
    # TFDS prints its bars and our draft's path; standard output is kept for results.
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        Outfits(splits, folder).download_and_prepare(download_config=config)


def read_outfits(folder: Path, split: str) -> list[Outfit]:
    """A split's outfits, in the shuffled but fixed order of the records."""
    builder = tfds.builder_from_directory(folder / Outfits.name / str(Outfits.VERSION))
    source = builder.as_data_source(split=split)
    return [
        Outfit(record["outfit_id"].decode(), tuple(item.decode() for item in record["items"]))
        for record in source.__getitems__(range(len(source)))
    ]
