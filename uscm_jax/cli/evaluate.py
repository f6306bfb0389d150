"""The evaluate command."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from uscm_jax.cli.common import WithStylist

Split = Literal["train", "valid", "test"]


@dataclass(frozen=True)
class Evaluate(WithStylist):
    """Measure a run on held-out outfits: its judgement, its looks and its revisions."""

    out: Path | None = field(default=None, kw_only=True)
    """The file for the tables, or for --json. Standard output when absent."""
    questions: Path | None = None
    """A folder of questions, in place of the data set's own or drawn ones."""
    split: Split = "test"
    """Whose outfits and questions to use."""
    within: str | None = None
    """Draw questions whose wrong items share this column with the right one."""
    judge: Path | None = None
    """A run that scores the looks. When absent, one is trained once and cached."""
    json: bool = False
    """Write JSON in place of tables."""

    def execute(self) -> None:
        stylist = self.stylist()
        from data_pipeline.io.files import writing_to
        from uscm_jax.evaluation.summary import as_text, evaluate

        summary = evaluate(
            stylist,
            split=self.split,
            questions=self.questions,
            within=self.within,
            judge=self.judge,
        )
        with writing_to(self.out) as file:
            print(json.dumps(summary) if self.json else as_text(summary), file=file)
