"""Features that come in a file, in place of photos to encode."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Int

from data_pipeline.compute.blocks import in_row_blocks
from data_pipeline.encoders import RESNET, RESNET_STAGES, Identity
from data_pipeline.io.errors import BadRows, InputError
from data_pipeline.io.files import file_digest
from data_pipeline.store import parts
from data_pipeline.store.manifest import FeaturesPart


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

    def sound(self, needed: Bool[np.ndarray, "N"], bad: BadRows) -> Bool[np.ndarray, "N"]:
        """Which rows can be used."""
        blocks = self.blocks(np.arange(len(self.ids)))
        finite, filled = np.hstack([[np.isfinite(x).all(1), x.any(1)] for x in blocks])
        for row in np.flatnonzero(needed & ~(finite & filled)):
            fault = "all zero" if finite[row] else "not finite"
            problem = f"the features of item {self.ids[row]!r} are {fault}"
            bad.add(f"{self.path}, row {row} from 0", problem, "encode that item again")
        return finite & filled

    def write(self, out: Path, name: str, rows: Int[np.ndarray, "R"]) -> FeaturesPart:
        """Stores these rows. Features of unstated origin match nothing but themselves."""
        identity = Identity.of_name(name or f"unnamed-{file_digest(self.path)[:8]}")
        is_resnet = identity.matches(RESNET) and self.values.shape[1] == sum(RESNET_STAGES)
        file = parts.write_array(out, "features", self.blocks(rows), len(rows))
        return FeaturesPart(
            encoder=identity, source=name, file=file, stages=RESNET_STAGES * is_resnet
        )

    def blocks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The rows [R] as float16 or float32 [some rows, F]."""
        for block in in_row_blocks(self.values, rows):
            with np.errstate(over="ignore"):
                narrowed = block.astype(np.float16 if block.dtype == np.float16 else np.float32)
            yield narrowed
