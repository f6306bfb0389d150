"""Writing the prepared folder's parts.

They are named after their content and never change. Preparing again writes new parts and then
replaces the manifest, so a job that has the old ones open is not disturbed.
"""

import hashlib
import itertools
import json
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from data_pipeline.io.files import file_digest, fingerprint, replacing
from data_pipeline.outfits.questions import Records
from data_pipeline.outfits.sets import Outfit
from data_pipeline.store.manifest import DATA, DRAFT, DataManifest, OutfitsPart

PART = re.compile(r"(items|features|outfits|questions|skipped)-[0-9a-f]{16}(\.arrow|\.npy|\.txt)?")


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


def write_outfits(folder: Path, splits: Mapping[str, list[Outfit]]) -> OutfitsPart:
    from data_pipeline.store import dataset

    name = fingerprint({split: sorted(outfits) for split, outfits in splits.items()})
    if not (folder / f"outfits-{name}").exists():
        _remove(folder / DRAFT / "outfits")
        dataset.write_outfits(splits, folder / DRAFT / "outfits")
        _publish(folder, "outfits", name)
    counts = {split: len(outfits) for split, outfits in splits.items()}
    return OutfitsPart(folder=f"outfits-{name}", splits=counts)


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


def switch(folder: Path, manifest: DataManifest, previous: DataManifest | None) -> None:
    """Makes `manifest` current. The previous one's parts stay, for jobs that have just read it."""
    DATA.write(folder, manifest)
    kept = manifest.parts | (previous.parts if previous else set())
    for path in folder.iterdir():
        if path.name == DRAFT or (PART.fullmatch(path.name) and path.name not in kept):
            _remove(path)


def _publish(folder: Path, part: str, content_name: str) -> str:
    return (folder / DRAFT / part).replace(folder / f"{part}-{content_name}").name


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
