"""A shop's outfit table."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from data_pipeline.io.errors import BadRows
from data_pipeline.io.lines import Lines
from data_pipeline.io.tables import read_table
from data_pipeline.outfits.questions import TASKS, file_name
from data_pipeline.outfits.sets import SPLITS
from data_pipeline.sources.base import OUTFIT_COLUMNS, Source

COLUMNS = (*OUTFIT_COLUMNS, "label")


def with_outfits(source: Source, path: Path, renames: Mapping[str, str], bad: BadRows) -> Source:
    """Adds the table's outfits, and any questions in the folder `questions` beside it."""
    named = {ours: theirs for ours, theirs in renames.items() if ours in COLUMNS and theirs}
    outfits = read_table(path, ["outfit_id", "item_id", *named], named, bad)
    for name in ("split", "label"):
        if renames.get(name) == "":
            outfits.columns.pop(name, None)
    files = (
        path.parent / "questions" / file_name(split, task) for split in SPLITS for task in TASKS
    )
    questions = {file.name: Lines.read(file).records for file in files if file.exists()}
    return dataclasses.replace(source, outfits=outfits, questions=questions)
