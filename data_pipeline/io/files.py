"""Reading users' text, and writing so that nothing is left half-done or overwritten."""

import contextlib
import gzip
import hashlib
import json
import logging
import os
import sys
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import chardet

from data_pipeline.io.errors import InputError

# One Latin code page only, since a short file cannot tell them apart.
ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252 cp1251 gb18030 cp932".split()  # noqa: SIM905

log = logging.getLogger(__name__)


def suffix_of(path: Path) -> str:
    """In lower case, and without any .gz."""
    return Path(path.name.casefold().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """Unpacked, if the name ends in .gz."""
    try:
        return (
            gzip.decompress(path.read_bytes())
            if path.suffix.casefold() == ".gz"
            else path.read_bytes()
        )
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(path, "this is not a whole gzip file", "download it again") from None


def read_text(path: Path) -> str:
    content = read_bytes(path)
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)
    encoding = found["encoding"] or "utf-8"
    if not encoding.lower().startswith(("utf", "ascii")):
        log.warning(
            "%s is read as %s. If its letters come out wrong, save it as UTF-8", path, encoding
        )
    try:
        return content.decode(encoding)
    except (LookupError, UnicodeError):
        raise InputError(path, "this is not readable text", "save it as UTF-8") from None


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
