"""Reading users' text, and writing so that nothing is left half-done or overwritten."""

import contextlib
import hashlib
import json
import os
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from data_pipeline.io.errors import InputError

# Among all code pages, a short file is often taken for the wrong one.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    text = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=ENCODINGS).best()
    if text is None:
        raise InputError(
            path, "this is not text in UTF-8, UTF-16 or Windows-1252", "save it as UTF-8"
        )
    return str(text)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: Any) -> str:
    """A short name for any JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A name for a file that takes `path`'s place if the block ends well, or else vanishes."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.draft")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        error.filename = str(path) if error.filename in (None, str(draft)) else error.filename
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """An open draft of `path`, which reaches the disk before it takes its place."""
    if path.is_dir():
        raise InputError(path, "this is a folder", "name a file to write")
    encoding = None if "b" in mode else "utf-8"
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        with path.open(mode, encoding=encoding) as file:
            yield file
        return
    with drafting(path) as draft, draft.open(mode, encoding=encoding) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def writing_to(out: Path | None) -> Iterator[IO[str]]:
    """Standard output, or a file that becomes `out` once all is well."""
    with replacing(out) if out else contextlib.nullcontext(sys.stdout) as file:
        yield file
        file.flush()
