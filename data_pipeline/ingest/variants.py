"""From a source's rows to sound variants, each with its words understood and its photo at hand."""

import dataclasses
import logging
from collections.abc import Container
from pathlib import Path

import pyarrow as pa

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.catalog.columns import HIDDEN, PHOTO_DIGEST
from data_pipeline.catalog.products import with_columns
from data_pipeline.ingest import gathering, photo_paths
from data_pipeline.ingest.checking import Checker, checked_columns
from data_pipeline.io.fetching import Fetcher
from data_pipeline.sources import Source

log = logging.getLogger(__name__)


def variants_of(
    source: Source,
    checker: Checker,
    categories: dict[str, list[str]],
    photo_root: str | None,
    held_root: Path,
) -> Catalog:
    """A row for each of the table's. `checker` learns which are sound."""
    columns = checked_columns(checker, source.category_columns)
    words = checker.cells("category")
    if any(word.casefold() not in ("", *CATEGORIES) for word in set(words)):
        columns.setdefault("shop_category", words)
    folder = source.photo_root.absolute()
    images = checker.cells("image")
    root = (
        Path(photo_root)
        if photo_root
        else photo_paths.find_root(folder, images)
        if source.is_table
        else folder
    )
    allowed = [path.resolve() for path in (folder, Path(), Path(photo_root or folder))]
    remedy = "give --photo-root with a folder that holds it"
    columns["image"] = checker.convert(
        images, lambda x: photo_paths.confined(x, root, allowed), remedy
    )
    return Catalog(pa.table(columns | categories), root, held_root, source.items.where)


def with_photos(
    variants: Catalog,
    source: Source,
    checker: Checker,
    fetcher: Fetcher,
    placeholders: Container[str],
    trusted: Container[str] | None,
) -> Catalog:
    """Adds each photo's digest.

    With no `trusted` digests, no photo is encoded, and none is needed.
    """
    for image, content in source.embedded_photos():
        gathering.hold(variants, image, content)
    failures = gathering.fetch_missing(variants, fetcher, placeholders)
    digests, faults = zip(*gathering.digests(variants, trusted), strict=True)
    images = variants.column("image")
    hidden = variants.column(HIDDEN)
    given = checker.cells("image")
    lacking = [row for row, digest in enumerate(digests) if not digest and checker.table.lines[row]]
    remedy = f"give an address, or an image file within {variants.photo_root} or --photo-root"
    for row in lacking if trusted is not None else []:
        if hidden[row]:  # a draft's photo is often not there yet
            images[row] = ""
        elif images[row]:
            cause = failures.get(images[row], faults[row])
            checker.refuse(row, f"cannot read the photo {images[row]!r:.200} ({cause})", remedy)
        elif not given[row] and not source.has_parents:
            checker.refuse(row, "the photo cell is empty", remedy)
    if trusted is None:
        images = [image or "none" for image in images]  # its features stand for it
        if lacking:
            log.warning(
                "%d items will have no picture in pages. The first is %s",
                len(lacking),
                variants.where(lacking[0]),
            )
    table = with_columns(variants.table, image=images, **{PHOTO_DIGEST: digests})
    return dataclasses.replace(variants, table=table)
