"""Making sure of every photo: fetched if it has an address, readable, and known by its content."""

import itertools
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, TypeVar

from tqdm.contrib.concurrent import thread_map

from data_pipeline.catalog.catalog import Catalog, held_name
from data_pipeline.catalog.photos import UNREADABLE, open_photo
from data_pipeline.io.fetching import Fetcher
from data_pipeline.io.files import file_digest, replacing

DOWNLOADS_AT_ONCE, READS_AT_ONCE = 16, 4

T = TypeVar("T")


def hold(catalog: Catalog, image: str, content: bytes) -> None:
    """Keeps a photo that has no file of its own in the prepared folder."""
    path = catalog.held_root / str(held_name(image))
    if not path.exists() or path.read_bytes() != content:
        with replacing(path, "wb") as file:
            file.write(content)


def fetch_missing(catalog: Catalog, fetcher: Fetcher) -> dict[str, str]:
    """Downloads each address that is not held yet. Returns why any failed."""

    def fetch(address: str) -> str:
        try:
            content = fetcher.fetch(address)
        except OSError as error:
            return str(error)
        hold(catalog, address, content)
        return ""

    addresses = [
        image
        for image in dict.fromkeys(catalog.column("image"))
        if image[:4].lower() == "http"
        and (name := held_name(image))
        and not (catalog.held_root / name).exists()
    ]
    failures = _in_threads(fetch, addresses, "Fetching", DOWNLOADS_AT_ONCE)
    return {address: why for address, why in zip(addresses, failures, strict=True) if why}


def digests(catalog: Catalog, trusted: Container[str] | None) -> Iterator[tuple[str, str]]:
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

    def several(images: tuple[str, ...]) -> list[tuple[str, str]]:
        return list(map(digest, images))

    images = list(dict.fromkeys(catalog.column("image")))
    groups = [tuple(images[at : at + 64]) for at in range(0, len(images), 64)]
    results = _in_threads(several, groups, "Checking photos", READS_AT_ONCE)
    found = dict(zip(images, itertools.chain.from_iterable(results), strict=True))
    return (found[image] for image in catalog.column("image"))


def _in_threads(
    work: Callable[[Any], T], tasks: Sequence[Any], label: str, threads: int
) -> list[T]:
    return thread_map(work, tasks, max_workers=threads, desc=label, disable=None, delay=1)
