"""A part of prepared data as prepared data of its own."""

import shutil
from pathlib import Path

import numpy as np

from data_pipeline.outfits.sets import SPLITS
from data_pipeline.store import parts
from data_pipeline.store.manifest import DATA, PHOTOS
from data_pipeline.store.prepared import PreparedData


def subset(data: PreparedData, kept: np.ndarray, out: Path, share: float = 1) -> PreparedData:
    """Writes the items that are `kept` [N], and a `share` of the outfits that hold no others."""
    rows, places = np.flatnonzero(kept), data.catalog.rows
    splits = {
        split: [each for each in data.outfits(split) if all(kept[places[i]] for i in each.items)]
        for split in SPLITS
    }
    for split, outfits in splits.items():
        drawn = np.random.default_rng(0).permutation(len(outfits))
        splits[split] = [outfits[at] for at in sorted(drawn[: round(share * len(outfits))])]
    questions = data.manifest.questions if share == 1 else None
    with DATA.claim(out) as previous:
        features = [
            entry.changed(
                file=parts.write_array(out, "features", [each.values[rows]], len(rows)),
                spare=None,
                centres=None,
            )
            for entry, each in zip(data.manifest.features, data.feature_sets, strict=True)
        ]
        written = {
            "items": parts.write_table(out, "items", data.catalog.table.take(rows)),
            "variants": None,
            "rows_are_variants": False,
            "outfits": parts.write_outfits(out, splits) if any(splits.values()) else None,
            "questions": questions,
            "skipped": None,
            "features": features,
        }
        if questions:  # those about other items are skipped on reading
            shutil.copytree(data.folder / questions, out / questions, dirs_exist_ok=True)
        if not (out / PHOTOS).is_symlink():
            (out / PHOTOS).symlink_to(data.catalog.held_root.absolute())
        parts.switch(out, data.manifest.changed(**written), previous)
    return PreparedData.open(out)
