"""Writing the prepared folder's parts, and reading them back whole.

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
from typing import Any

import numpy as np
import pyarrow as pa

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import file_digest, fingerprint, replacing
from data_pipeline.outfits.questions import Records
from data_pipeline.outfits.sets import Outfit
from data_pipeline.store.manifest import DATA, DRAFT, DataManifest, OutfitsPart

PART = re.compile(
    r"(items|variants|features|spare|centres|outfits|questions|skipped)-[0-9a-f]{16}(\.arrow|\.npy|\.txt)?"
)


class Damaged(InputError):
    def __init__(
        self, path: Path, remedy: str = "run `uscm prepare` again, which mends it"
    ) -> None:
        super().__init__(path, "this part is missing or damaged", remedy)


def write_table(folder: Path, part: str, table: pa.Table) -> str:
    with (
        replacing(folder / DRAFT / part, "wb") as file,
        pa.ipc.new_file(file, table.schema) as writer,
    ):
        writer.write_table(table)
    return _publish(folder, part, f"{file_digest(folder / DRAFT / part)[:16]}.arrow")


def read_table(path: Path) -> pa.Table:
    if not path.is_file() or file_digest(path)[:16] not in path.name:
        raise Damaged(path)
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def write_array(folder: Path, part: str, blocks: Iterable[np.ndarray], rows: int) -> str:
    """Streams blocks [some rows, ...] into one .npy file."""
    blocks = iter(blocks)
    first = next(blocks)
    header = _header(first.dtype, (rows, *first.shape[1:]))
    digest = hashlib.sha256(repr(header).encode())
    with replacing(folder / DRAFT / part, "wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for block in itertools.chain([first], blocks):
            file.write(content := block.tobytes())
            digest.update(content)
    return _publish(folder, part, f"{digest.hexdigest()[:16]}.npy")


def read_array(path: Path) -> np.memmap:
    """Memory-mapped. It is checked through the file, which keeps its pages out of this process."""
    try:
        values = np.lib.format.open_memmap(path, "r")
        header = hashlib.sha256(repr(_header(values.dtype, values.shape)).encode())
        with path.open("rb") as file:
            file.seek(values.offset)
            digest = hashlib.file_digest(file, lambda: header).hexdigest()[:16]
    except Exception:  # NumPy passes on those of Python's parser for a damaged header
        raise Damaged(path) from None
    if digest not in path.name or not values.flags.c_contiguous:
        raise Damaged(path)
    return values


def _header(dtype: np.dtype, shape: tuple[int, ...]) -> dict[str, Any]:
    return {"shape": shape, "fortran_order": False, "descr": np.lib.format.dtype_to_descr(dtype)}


def write_outfits(folder: Path, splits: Mapping[str, list[Outfit]]) -> OutfitsPart:
    from data_pipeline.store import dataset

    name = fingerprint({split: sorted(outfits) for split, outfits in splits.items()})
    if not _holds_outfits(folder / f"outfits-{name}", splits):
        _remove(folder / DRAFT / "outfits")
        dataset.write_outfits(splits, folder / DRAFT / "outfits")
        _publish(folder, "outfits", name)
    counts = {split: len(outfits) for split, outfits in splits.items()}
    return OutfitsPart(folder=f"outfits-{name}", splits=counts)


def _holds_outfits(folder: Path, splits: Mapping[str, list[Outfit]]) -> bool:
    from data_pipeline.store.dataset import read_outfits

    try:
        return all(
            sorted(read_outfits(folder, x)) == sorted(held) for x, held in splits.items() if held
        )
    except Exception:  # TFDS and ArrayRecord raise many kinds
        return False


def holds_questions(folder: Path) -> bool:
    """Whether they are there, and as they were written."""
    try:
        records = {
            x.name: list(map(json.loads, x.read_bytes().splitlines())) for x in folder.iterdir()
        }
    except (OSError, ValueError):
        return False
    return fingerprint(records) in folder.name


def write_questions(folder: Path, records: Records) -> str:
    name = fingerprint(records)
    if not holds_questions(folder / f"questions-{name}"):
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
    if (path := folder / f"{part}-{content_name}").is_dir():  # a damaged twin
        _remove(path)
    return (folder / DRAFT / part).replace(path).name


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
