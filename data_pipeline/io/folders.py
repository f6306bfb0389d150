"""Folders that this project writes, each known by a manifest with a format and a version."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import filelock
import pydantic

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import replacing

MANIFEST = "manifest.json"

Json = dict[str, Any]


class Manifest(pydantic.BaseModel, frozen=True, extra="forbid", ser_json_inf_nan="constants"):
    """The base of every manifest and of its parts. On its own it holds nothing."""

    def changed(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class FolderFormat[M: Manifest]:
    name: str
    manifest: type[M]
    made_by: str  # the command to suggest
    migrations: Sequence[
        Callable[[Json, Path], Json]
    ] = ()  # from each version, from 1, to the next

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def read(self, folder: Path) -> M:
        path = folder / MANIFEST
        if (stored := self._stored(folder)) is None:
            problem = f"no {self.name} manifest can be read here"
            raise InputError(folder, problem, f"name a folder made by `{self.made_by}`")
        try:
            if (version := stored.pop("version")) > self.version:
                problem = f"format version {version} is newer than {self.version}"
                raise InputError(path, problem, "upgrade uscm-jax")
            for migrate in self.migrations[version - 1 :]:
                stored = migrate(stored, folder)
            return self.manifest.model_validate(stored)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            if isinstance(error, pydantic.ValidationError):
                error = KeyError(".".join(map(str, error.errors()[0]["loc"])))
            remedy = f"put back a copy, or run `{self.made_by}` with a new folder"
            raise InputError(path, f"this is damaged ({error})", remedy) from None

    def write(self, folder: Path, manifest: M) -> None:
        head = {"format": self.name, "version": self.version}
        with replacing(folder / MANIFEST) as file:
            json.dump(head | manifest.model_dump(mode="json"), file, indent=2)

    @contextlib.contextmanager
    def claim(self, folder: Path, called: Path | None = None) -> Iterator[M | None]:
        """Locks a new, empty or own folder for writing, and yields its manifest if it has one."""
        lock = folder / f".{self.name}.lock"  # also marks a folder whose first write was cut short
        is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
        if not (is_free or lock.exists() or self._stored(folder) is not None):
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

    def _stored(self, folder: Path) -> Json | None:
        """The manifest as it stands, if the folder has one of this format."""
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            return stored if stored.pop("format") == self.name else None
        except (
            FileNotFoundError,
            NotADirectoryError,
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
        ):
            return None
