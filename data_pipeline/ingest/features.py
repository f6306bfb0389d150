"""One feature vector for each catalogue row: from its photo, or from a ready-made file."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_pipeline.catalog.catalog import PHOTO_DIGEST, Catalog
from data_pipeline.compute.blocks import ROW_BLOCK, in_row_blocks
from data_pipeline.encoders import RESNET, RESNET_STAGES, Identity, load_encoder
from data_pipeline.encoders.encoding import encoded
from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.files import fingerprint, replacing
from data_pipeline.store.manifest import DRAFT
from data_pipeline.store.prepared import PreparedData

JOURNAL_PHOTOS = 256  # the most work that a killed job loses

log = logging.getLogger(__name__)


class Encoding:
    """One encoder's features by photo: those prepared before, and a journal of the new ones."""

    def __init__(self, name: str, out: Path, previous: PreparedData | None) -> None:
        self.name, self.identity = name, Identity.of_name(name)
        self.journal = out / DRAFT / f"encoded-{fingerprint(self.identity)}"
        self.known: dict[str, tuple[np.ndarray, int]] = {}
        self.stages: tuple[int, ...] = RESNET_STAGES if self.identity.matches(RESNET) else ()
        for old in previous.feature_sets if previous else []:
            if previous and old.encoder.matches(self.identity):
                self.identity, self.stages = old.encoder, old.stages
                self._learn(previous.catalog.column(PHOTO_DIGEST), old.values)
        for path in sorted(self.journal.glob("*.npy")):
            self._read(path)

    def blocks(self, catalog: Catalog) -> Iterator[np.ndarray]:
        """Encodes the photos that are new, and then gives [some rows, F] in catalogue order."""
        digests = catalog.column(PHOTO_DIGEST)
        new = list(
            {each: row for row, each in enumerate(digests) if each not in self.known}.values()
        )
        if new:
            encoder = load_encoder(self.name)
            if not encoder.identity.matches(self.identity):  # the hub has other weights now
                self.known.clear()
                new = list({digest: row for row, digest in enumerate(digests)}.values())
            self.identity, self.stages = encoder.identity, encoder.stages
        with tqdm(
            desc="Encoding", total=len(new), unit=" photos", disable=None, delay=1
        ) as progress:
            for start in range(0, len(new), JOURNAL_PHOTOS):
                rows = new[start : start + JOURNAL_PHOTOS]
                values, names = (
                    encoded(catalog, encoder, np.array(rows)),
                    [digests[r] for r in rows],
                )
                entries = np.zeros(
                    len(rows), [("digest", "U16"), ("values", "f2", values.shape[1:])]
                )
                entries["digest"], entries["values"] = names, values
                with replacing(path := self.journal / f"{fingerprint(names)}.npy", "wb") as file:
                    np.save(file, entries)
                self._read(path)
                progress.update(len(rows))
        log.info("Encoded %d new or changed photos", len(new))
        found = [self.known[digest] for digest in digests]
        dtype = np.result_type(*{values.dtype for values, _ in found})
        parts = (found[at : at + ROW_BLOCK] for at in range(0, len(found), ROW_BLOCK))
        return (np.array([values[row] for values, row in part], dtype) for part in parts)

    def _read(self, path: Path) -> None:
        entries = np.load(path)
        self._learn(entries["digest"].tolist(), entries["values"])

    def _learn(self, digests: list[str], values: np.ndarray) -> None:
        values = np.asarray(values)  # a plain view is far quicker to index than a memmap
        self.known |= {digest: (values, row) for row, digest in enumerate(digests) if digest}


class ReadyMade:
    """A .npy file with one row for each row of the catalogue's table."""

    def __init__(self, path: Path, ids: list[str]) -> None:
        try:
            values = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, EOFError):
            raise InputError(
                path, "this is not a whole .npy array", "save it with numpy.save"
            ) from None
        if values.ndim != 2 or len(values) != len(ids) or values.dtype.kind not in "fiu":
            remedy = f"give one row of numbers for each of the {len(ids)} catalogue rows"
            raise InputError(path, f"holds {values.dtype} of shape {values.shape}", remedy)
        self.path, self.ids, self.values = path, ids, values

    def sound(self, bad: BadRows) -> np.ndarray:
        """[N] which rows can be used."""
        blocks = self.blocks(np.arange(len(self.ids)))
        finite, filled = np.hstack([[np.isfinite(x).all(1), x.any(1)] for x in blocks])
        for row in np.flatnonzero(~(finite & filled)):
            fault = "all zero" if finite[row] else "not finite"
            problem = f"the features of item {self.ids[row]!r} are {fault}"
            bad.add(f"{self.path}, row {row} from 0", problem, "encode that item again")
        return finite & filled

    def blocks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The rows [R] as float16 or float32 [some rows, F]."""
        for block in in_row_blocks(self.values, rows):
            with np.errstate(over="ignore"):
                narrowed = block.astype(np.float16 if block.dtype == np.float16 else np.float32)
            yield narrowed
