"""A part of prepared data as prepared data of its own."""

from pathlib import Path

import numpy as np

from data_pipeline import store
from data_pipeline.outfits import SPLITS
from data_pipeline.store import PreparedData


def subset(data: PreparedData, kept: np.ndarray, out: Path) -> PreparedData:
    """Writes the items that are `kept` [N], and the outfits that hold no others, to `out`."""
    rows, places = np.flatnonzero(kept), data.catalog.rows
    splits = {
        split: [each for each in data.outfits(split) if all(kept[places[i]] for i in each.items)]
        for split in SPLITS
    }
    with store.DATA.claim(out) as previous:
        features = [
            entry | {"file": store.write_features(out, [each.values[rows]], len(rows))}
            for entry, each in zip(data.manifest["features"], data.feature_sets, strict=True)
        ]
        parts = {
            "items": store.write_items(out, data.catalog.table.take(rows)),
            "outfits": store.write_outfits(out, splits) if any(splits.values()) else None,
            "questions": None,
            "skipped": None,
            "features": features,
        }
        if not (out / store.PHOTOS).is_symlink():
            (out / store.PHOTOS).symlink_to(data.catalog.held_root.absolute())
        store.switch(out, data.manifest | parts, previous)
    return PreparedData.open(out)
