"""Reading users' text, and writing so that nothing is left half-done or overwritten."""

import contextlib
import hashlib
import json
import os
import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import filelock

from data_pipeline.errors import InputError

MANIFEST = "manifest.json"


def read_text(path: Path) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    # The threshold is lifted because ids and paths look like noise to the library.
    matches = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    )
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None:
        raise InputError(path, "this is not readable text", "save it as UTF-8")
    return str(match)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: Any) -> str:
    """A short name for any JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@contextlib.contextmanager
def replacing(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """A file that takes `path`'s place when the block ends well, and vanishes otherwise."""
    if path.is_dir():
        raise InputError(path, "this is a folder", "name a file to write")
    encoding = None if "b" in mode else "utf-8"
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        with path.open(mode, encoding=encoding) as file:
            yield file
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.draft")
    try:
        with draft.open(mode, encoding=encoding) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        error.filename = str(path) if error.filename in (None, str(draft)) else error.filename
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def writing_to(out: Path | None) -> Iterator[IO[str]]:
    """Standard output, or a file that becomes `out` once all is well."""
    with replacing(out) if out else contextlib.nullcontext(sys.stdout) as file:
        yield file
        file.flush()


@dataclass(frozen=True)
class FolderFormat:
    """A kind of folder that this project writes, known by its manifest."""

    name: str
    version: int
    made_by: str  # the command to suggest

    def read(self, folder: Path) -> dict[str, Any]:
        path = folder / MANIFEST
        if not self._is_ours(folder):
            problem = f"no {self.name} manifest can be read here"
            raise InputError(folder, problem, f"name a folder made by `{self.made_by}`")
        manifest = json.loads(path.read_bytes())
        if manifest["version"] > self.version:
            problem = f"format version {manifest['version']} is newer than {self.version}"
            raise InputError(path, problem, "upgrade uscm-jax")
        return manifest

    def write(self, folder: Path, content: dict[str, Any]) -> None:
        with replacing(folder / MANIFEST) as file:
            json.dump({"format": self.name, "version": self.version, **content}, file, indent=2)

    @contextlib.contextmanager
    def claim(self, folder: Path, called: Path | None = None) -> Iterator[dict[str, Any] | None]:
        """Locks a new, empty or own folder for writing, and yields its manifest if it has one."""
        lock = folder / f".{self.name}.lock"  # also marks a folder whose first write was cut short
        is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
        if not (is_free or lock.exists() or self._is_ours(folder)):
            problem = f"this exists and was not made by `{self.made_by}`"
            raise InputError(folder, problem, "choose a new or empty folder")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(lock, blocking=False).acquire()
        except filelock.Timeout:
            raise InputError(
                called or folder, "another job is writing here", "wait for it to end"
            ) from None
        with held:
            for draft in folder.glob(f".{MANIFEST}.*.draft"):  # left by a job that was killed
                draft.unlink()
            yield self.read(folder) if (folder / MANIFEST).exists() else None

    def _is_ours(self, folder: Path) -> bool:
        try:
            return json.loads((folder / MANIFEST).read_bytes())["format"] == self.name
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            return False
