"""A shop's catalogue table and outfit table."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path

from data_pipeline.io.errors import BadRows
from data_pipeline.io.lines import Lines
from data_pipeline.io.tables import read_table
from data_pipeline.outfits.questions import TASKS, file_name
from data_pipeline.outfits.sets import SPLITS
from data_pipeline.sources.base import OUTFIT_COLUMNS, Source

FOLDERS_UP, SAMPLE = 2, 20


def read(path: Path, renames: Mapping[str, str], bad: BadRows) -> Source:
    renames = {ours: theirs for ours, theirs in renames.items() if ours not in OUTFIT_COLUMNS}
    items = read_table(path, ["id", "image", *renames], renames, bad)
    images = items.columns["image"]
    sample = [image.replace("\\", "/") for image in images[:: max(1, len(images) // SAMPLE)]]
    # An export's paths often start a folder or two above the table.
    roots = Path(os.path.normpath(path.absolute())).parents[: FOLDERS_UP + 1]
    found = [sum(os.path.isfile(root / image) for image in sample) for root in roots]  # noqa: PTH113
    return Source(items, roots[found.index(max(found))])


def with_outfits(source: Source, path: Path, renames: Mapping[str, str], bad: BadRows) -> Source:
    """Adds the table's outfits, and any questions in the folder `questions` beside it."""
    renames = {ours: theirs for ours, theirs in renames.items() if ours in OUTFIT_COLUMNS}
    outfits = read_table(path, ["outfit_id", "item_id", *renames], renames, bad)
    files = (
        path.parent / "questions" / file_name(split, task) for split in SPLITS for task in TASKS
    )
    questions = {file.name: Lines.read(file).records for file in files if file.exists()}
    return dataclasses.replace(source, outfits=outfits, questions=questions)
