"""Making sure of every photo: fetched if it has an address, readable, and known by its content."""

import collections
import itertools
import re
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path
from typing import Any

from tqdm.contrib.concurrent import thread_map

from data_pipeline.catalog.catalog import Catalog, held_name
from data_pipeline.catalog.photos import UNREADABLE, open_photo
from data_pipeline.io.fetching import Fetcher, Refused
from data_pipeline.io.files import file_digest, replacing

DOWNLOADS_AT_ONCE, READS_AT_ONCE = 16, 4
FAILURES_OF_A_DEAD_SERVER = 48  # in a row; the rest is then not tried


def hold(catalog: Catalog, image: str, content: bytes) -> None:
    """Keeps a photo that has no file of its own in the prepared folder."""
    path = catalog.held_root / str(held_name(image))
    if not path.exists() or path.read_bytes() != content:
        with replacing(path, "wb") as file:
            file.write(content)


def _doubtful(catalog: Catalog, addresses: list[str], placeholders: Container[str]) -> set[str]:
    """Those whose held picture is a placeholder or another's too, as in an outage."""
    held = {x: path for x in addresses if (path := catalog.path_of(x)).exists()}
    sizes = collections.Counter(path.stat().st_size for path in held.values())
    found = {
        x: file_digest(path)[:16]
        for x, path in held.items()
        if placeholders or sizes[path.stat().st_size] > 1
    }
    uses = collections.Counter(found.values())
    return {x for x, digest in found.items() if uses[digest] > 1 or digest in placeholders}


def fetch_missing(
    catalog: Catalog, fetcher: Fetcher, placeholders: Container[str]
) -> dict[str, str]:
    """Downloads each address that is not held yet, or is in doubt.

    Says why any failed.
    """
    streaks = collections.Counter[str]()

    def fetch(address: str) -> str:
        host = address.split("/")[2]
        if streaks[host] >= FAILURES_OF_A_DEAD_SERVER:
            return f"{host} keeps failing"
        try:
            content = fetcher.fetch(address)
        except OSError as error:
            streaks[host] += not isinstance(error, Refused)
            return str(error)
        streaks[host] = 0
        hold(catalog, address, content)
        return ""

    addresses = [
        x
        for x in dict.fromkeys(catalog.column("image"))
        if x[:4].lower() == "http" and held_name(x)
    ]
    again = _doubtful(catalog, addresses, placeholders)
    addresses = [x for x in addresses if x in again or not catalog.path_of(x).exists()]
    failures = _in_threads(fetch, addresses, "Fetching", DOWNLOADS_AT_ONCE)
    return {address: why for address, why in zip(addresses, failures, strict=True) if why}


def digests(catalog: Catalog, trusted: Container[str] | None) -> list[tuple[str, str]]:
    """Each row's photo's digest, or nothing and the reason.

    Photos are decoded as a check, unless their digest is `trusted` or that is None.
    """

    def digest(image: str) -> tuple[str, str]:
        path = catalog.path_of(image)
        try:
            found = file_digest(path)[:16]
            if trusted is not None and found not in trusted:
                open_photo(path, 32)
        except UNREADABLE as error:
            if held_name(image):
                path.unlink(missing_ok=True)  # perhaps an error page: ask again next time
            return "", getattr(error, "strerror", None) or str(error).replace(
                repr(str(path)), ""
            ).strip()
        return found, ""

    images = list(filter(None, dict.fromkeys(catalog.column("image"))))
    groups = list(itertools.batched(images, 64))
    results = _in_threads(
        lambda some: list(map(digest, some)), groups, "Checking photos", READS_AT_ONCE
    )
    found = dict(zip(images, itertools.chain.from_iterable(results), strict=True))
    return [found.get(image, ("", "")) for image in catalog.column("image")]


def drop_superseded(held_root: Path, catalogs: Iterable[Catalog]) -> None:
    """Deletes the held photos that none of these catalogues shows."""
    if held_root.is_dir() and not held_root.is_symlink():
        kept = {
            held_name(image) for each in catalogs for image in each.by_variant[0].column("image")
        }
        for path in held_root.glob("??/*"):
            name = path.relative_to(held_root).as_posix()
            if name not in kept and re.fullmatch(r"[0-9a-f]{2}/[0-9a-f]{30}", name):
                path.unlink()


def _in_threads[T](
    work: Callable[[Any], T], tasks: Sequence[Any], label: str, threads: int
) -> list[T]:
    return thread_map(work, tasks, max_workers=threads, desc=label, disable=None, delay=1)
