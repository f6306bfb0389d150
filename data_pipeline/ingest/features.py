"""Encoding each photo once: features are kept by photo, from night to night and across a kill."""

import contextlib
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.columns import PHOTO_DIGEST
from data_pipeline.compute.blocks import ROW_BLOCK, in_row_blocks
from data_pipeline.encoders import RESNET, RESNET_STAGES, Identity, load_encoder
from data_pipeline.encoders.encoding import encoded
from data_pipeline.ingest.earlier import Earlier
from data_pipeline.io.files import fingerprint
from data_pipeline.store import parts
from data_pipeline.store.centres import Centres
from data_pipeline.store.manifest import DRAFT, FeaturesPart
from data_pipeline.store.prepared import FeatureSet

JOURNAL_PHOTOS = 256  # the most work that a killed job loses
SPARE_PHOTOS = 20_000  # kept for products that return; or as many as the catalogue has

log = logging.getLogger(__name__)


class Encoding:
    """One encoder's features by photo: those prepared before, and a journal of the new ones."""

    def __init__(self, name: str, out: Path, earlier: Earlier) -> None:
        self.name = name
        self.out = out
        self.identity = Identity.of_name(name)
        self.stages = RESNET_STAGES * self.identity.matches(RESNET)
        self.journal = out / DRAFT / f"encoded-{fingerprint(self.identity)}"
        self.known: dict[str, tuple[np.ndarray, int]] = {}  # the oldest first
        for part, features in earlier.features:
            if part.encoder.matches(self.identity):
                self.identity, self.stages = part.encoder, part.stages
                if part.spare:
                    self._read(out / part.spare)
                if features and earlier.catalog:
                    self._learn(earlier.catalog.column(PHOTO_DIGEST), features.values)
        for path in sorted(self.journal.glob("*.npy")):
            self._read(path)

    def write(self, catalog: Catalog) -> FeaturesPart:
        """Encodes the photos that are new, and stores all. A product without one gets zeros."""
        digests = catalog.column(PHOTO_DIGEST)
        self._encode_new(catalog, digests)
        file = parts.write_array(self.out, "features", self._blocks(digests), len(digests))
        used = set(digests)
        gone = [x for x in self.known if x not in used][-max(SPARE_PHOTOS, len(digests)) :]
        spare = (
            _write_entries(self.out, gone, np.concatenate([*self._blocks(gone)])) if gone else None
        )
        return FeaturesPart(
            encoder=self.identity, source=self.name, file=file, stages=self.stages, spare=spare
        )

    def _encode_new(self, catalog: Catalog, digests: list[str]) -> None:
        def unknown() -> list[int]:
            return list(
                {x: row for row, x in enumerate(digests) if x and x not in self.known}.values()
            )

        if unknown():
            encoder = load_encoder(self.name)
            if not encoder.identity.matches(self.identity):  # the hub has other weights now
                self.known.clear()
            self.identity, self.stages = encoder.identity, encoder.stages
        new = unknown()
        with tqdm(
            desc="Encoding", total=len(new), unit=" photos", disable=None, delay=1
        ) as progress:
            for rows in itertools.batched(new, JOURNAL_PHOTOS):
                names = [digests[row] for row in rows]
                values = encoded(catalog, encoder, np.array(rows))
                _write_entries(self.journal, names, values)
                self._learn(names, values)
                progress.update(len(rows))
        log.info("Encoded %d new or changed photos", len(new))

    def _blocks(self, digests: Sequence[str]) -> Iterator[np.ndarray]:
        blank = np.zeros_like(next(iter(self.known.values()))[0][:1]), 0
        found = [self.known.get(digest, blank) for digest in digests]
        dtype = np.result_type(*{values.dtype for values, _ in found})
        some = itertools.batched(found, ROW_BLOCK)
        return (np.array([values[row] for values, row in each], dtype) for each in some)

    def _read(self, path: Path) -> None:
        with contextlib.suppress(parts.Damaged):  # its photos are then encoded again
            entries = parts.read_array(path)
            self._learn(entries["digest"].tolist(), entries["values"])

    def _learn(self, digests: list[str], values: np.ndarray) -> None:
        values = np.asarray(values)  # a plain view is far quicker to index than a memmap
        self.known |= {digest: (values, row) for row, digest in enumerate(digests) if digest}


def _write_entries(folder: Path, digests: list[str], values: np.ndarray) -> str:
    entries = np.zeros(
        len(digests), [("digest", "U16"), ("values", values.dtype, values.shape[1:])]
    )
    entries["digest"], entries["values"] = digests, values
    return parts.write_array(folder, "spare", [entries], len(entries))


def other_features(
    earlier: Earlier, out: Path, catalog: Catalog, replaced: Identity
) -> Iterator[FeaturesPart]:
    """Other encoders' features in the new catalogue's order, extended to any new photos."""
    others = [(part, x) for part, x in earlier.features if not part.encoder.matches(replaced)]

    def photos(each: Catalog | None) -> list[tuple[str, str]]:
        return (
            list(zip(each.ids, each.column(PHOTO_DIGEST), strict=True)) if each and others else []
        )

    old_row = {photo: row for row, photo in enumerate(photos(earlier.catalog))}
    rows = np.array([old_row.get(photo, -1) for photo in photos(catalog)])
    pictured = np.array(list(map(bool, catalog.column(PHOTO_DIGEST)))) | catalog.flawed
    for part, features in others:
        if part.is_reproducible and pictured.all():
            yield Encoding(part.source, out, earlier).write(catalog)
        elif features and (rows >= 0).all():
            file = parts.write_array(
                out, "features", in_row_blocks(features.values, rows), len(rows)
            )
            yield part.changed(file=file)
        else:
            log.warning(
                "The %s features lack new or changed photos; prepare with them again",
                part.encoder.name,
            )


def with_centres(
    part: FeaturesPart, features: FeatureSet, catalog: Catalog, earlier: Earlier, out: Path
) -> FeaturesPart:
    before = (x.centres for old, x in earlier.features if x and old.encoder.matches(part.encoder))
    fitting = (x for x in before if x is not None and len(x.axis) == features.values.shape[1])
    rows = Centres.fit(features.values, catalog.categories, next(fitting, None)).as_array()
    return part.changed(centres=parts.write_array(out, "centres", [rows], len(rows)))
