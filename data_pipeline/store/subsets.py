"""A part of prepared data as prepared data of its own."""

from pathlib import Path

import numpy as np

from data_pipeline.outfits.sets import SPLITS
from data_pipeline.store import parts
from data_pipeline.store.manifest import DATA, PHOTOS
from data_pipeline.store.prepared import PreparedData


def subset(data: PreparedData, kept: np.ndarray, out: Path) -> PreparedData:
    """Writes the items that are `kept` [N], and the outfits that hold no others, to `out`."""
    rows, places = np.flatnonzero(kept), data.catalog.rows
    splits = {
        split: [each for each in data.outfits(split) if all(kept[places[i]] for i in each.items)]
        for split in SPLITS
    }
    with DATA.claim(out) as previous:
        features = [
            entry.changed(
                file=parts.write_array(out, "features", [each.values[rows]], len(rows)), spare=None
            )
            for entry, each in zip(data.manifest.features, data.feature_sets, strict=True)
        ]
        written = {
            "items": parts.write_table(out, "items", data.catalog.table.take(rows)),
            "variants": None,
            "rows_are_variants": False,
            "outfits": parts.write_outfits(out, splits) if any(splits.values()) else None,
            "questions": None,
            "skipped": None,
            "features": features,
        }
        if not (out / PHOTOS).is_symlink():
            (out / PHOTOS).symlink_to(data.catalog.held_root.absolute())
        parts.switch(out, data.manifest.changed(**written), previous)
    return PreparedData.open(out)
