"""The prepared folder.

Its parts are named after their content and never change. Preparing again writes new parts and
then replaces the manifest, so a job that has the old ones open is not disturbed.
"""

import hashlib
import itertools
import json
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from data_pipeline.catalog import Catalog
from data_pipeline.encoders import Identity, has_text_tower, is_known, load_text_tower
from data_pipeline.errors import InputError
from data_pipeline.files import FolderFormat, file_digest, fingerprint, replacing
from data_pipeline.outfits import Outfit, padded
from data_pipeline.questions import TASKS, Questions, Records, file_name, read_questions

DATA = FolderFormat("uscm-data", version=1, made_by="uscm prepare")
PART = re.compile(r"(items|features|outfits|questions|skipped)-[0-9a-f]{16}(\.arrow|\.npy|\.txt)?")
DRAFT, PHOTOS = ".draft", "photos"


@dataclass(frozen=True)
class FeatureSet:
    encoder: Identity
    file: str  # named after its content, so it is the fingerprint too
    values: Any  # [N, F], memory-mapped
    source: str  # what to load the encoder from

    @classmethod
    def open(cls, folder: Path, entry: dict[str, Any]) -> "FeatureSet":
        values = np.load(folder / entry["file"], mmap_mode="r")
        return cls(Identity(**entry["encoder"]), entry["file"], values, entry["source"])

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
    manifest: dict[str, Any]
    catalog: Catalog
    feature_sets: list[FeatureSet]  # the most recently prepared first

    @classmethod
    def open(cls, folder: Path | str) -> "PreparedData":
        folder = Path(folder)
        manifest = DATA.read(folder)
        try:
            table = pa.ipc.open_file(pa.memory_map(str(folder / manifest["items"]))).read_all()
            feature_sets = [FeatureSet.open(folder, entry) for entry in manifest["features"]]
        except (OSError, ValueError, EOFError) as error:
            problem = f"a part is missing or damaged ({error})"
            raise InputError(folder, problem, "prepare the data again in a new folder") from None
        catalog = Catalog(table, Path(manifest["photo_root"]), folder / PHOTOS)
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
        from data_pipeline.dataset import read_outfits  # generation need not wait for TFDS

        stored = self.manifest["outfits"]
        if stored is None or not stored["splits"][split]:
            return []
        try:
            outfits = read_outfits(self.folder / stored["folder"], split)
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
        part = self.manifest["questions"]
        if part is None or not (self.folder / part / file_name(split, TASKS[0])).exists():
            return None
        return read_questions(self.folder / part, split, self.catalog, known_only=True)

    def fingerprint(self, features: FeatureSet) -> str:
        """Of all that training reads."""
        parts = self.manifest["outfits"], self.manifest["questions"], features.file
        return fingerprint(
            parts, [self.catalog.column(name) for name in ("id", "category", "title")]
        )


def write_items(folder: Path, table: pa.Table) -> str:
    with (
        replacing(folder / DRAFT / "items", "wb") as file,
        pa.ipc.new_file(file, table.schema) as w,
    ):
        w.write_table(table)
    return _publish(folder, "items", f"{file_digest(folder / DRAFT / 'items')[:16]}.arrow")


def write_features(folder: Path, blocks: Iterable[np.ndarray], rows: int) -> str:
    """Streams blocks [some rows, F] into one .npy file."""
    blocks = iter(blocks)
    first = next(blocks)
    header = np.lib.format.header_data_from_array_1_0(np.ascontiguousarray(first))
    header["shape"] = (rows, first.shape[1])
    digest = hashlib.sha256(repr(header).encode())
    with replacing(folder / DRAFT / "features", "wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for block in itertools.chain([first], blocks):
            file.write(content := block.tobytes())
            digest.update(content)
    return _publish(folder, "features", f"{digest.hexdigest()[:16]}.npy")


def write_outfits(folder: Path, splits: Mapping[str, list[Outfit]]) -> dict[str, Any]:
    from data_pipeline import dataset

    name = fingerprint({split: sorted(outfits) for split, outfits in splits.items()})
    if not (folder / f"outfits-{name}").exists():
        _remove(folder / DRAFT / "outfits")
        dataset.write_outfits(splits, folder / DRAFT / "outfits")
        _publish(folder, "outfits", name)
    counts = {split: len(outfits) for split, outfits in splits.items()}
    return {"folder": f"outfits-{name}", "splits": counts}


def write_questions(folder: Path, records: Records) -> str:
    name = fingerprint(records)
    if not (folder / f"questions-{name}").exists():
        _remove(folder / DRAFT / "questions")
        for part, lines in records.items():
            with replacing(folder / DRAFT / "questions" / part) as file:
                file.writelines(json.dumps(line) + "\n" for line in lines)
        _publish(folder, "questions", name)
    return f"questions-{name}"


def write_skipped(folder: Path, lines: list[str]) -> str:
    with replacing(folder / DRAFT / "skipped") as file:
        file.writelines(f"{line}\n" for line in lines)
    return _publish(folder, "skipped", f"{fingerprint(lines)}.txt")


def switch(folder: Path, manifest: dict[str, Any], previous: dict[str, Any] | None) -> None:
    """Makes `manifest` current. The previous one's parts stay, for jobs that have just read it."""
    DATA.write(folder, manifest)
    kept = _parts(manifest) | (_parts(previous) if previous else set())
    for path in folder.iterdir():
        if path.name == DRAFT or (PART.fullmatch(path.name) and path.name not in kept):
            _remove(path)


def _parts(manifest: dict[str, Any]) -> set[str]:
    outfits = [manifest["outfits"]["folder"]] if manifest["outfits"] else []
    features = [entry["file"] for entry in manifest["features"]]
    return {manifest["items"], manifest["questions"], manifest["skipped"], *outfits, *features}


def _publish(folder: Path, part: str, content_name: str) -> str:
    return (folder / DRAFT / part).replace(folder / f"{part}-{content_name}").name


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
