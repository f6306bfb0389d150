"""The study command."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import tyro

from data_pipeline.io.errors import InputError
from uscm_jax.cli.listening import Listening, ListeningOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    """Compare looks blindly: serve the cases to raters, draw them, or report the votes."""

    sides: Annotated[tuple[str, ...], tyro.conf.Positional]
    """Two to four files of looks. One may be valid or test, for that split's stylists' outfits."""
    data: Path
    """The prepared folder of the looks."""
    votes: Path = Path("votes.jsonl")
    """Where the votes are kept. The cases are stored beside them."""
    cases: int = 30
    """How many seeds to compare on."""
    random_seed: int = 0
    """Decides the seeds and the order of the sides."""
    sheets: Path | None = None
    """Draw the cases into this folder, and serve nothing."""
    report: bool = False
    """Print the win rates and the raters' agreement, and serve nothing."""
    listening: ListeningOptions = field(default_factory=Listening)

    def execute(self) -> None:
        from data_pipeline.store.prepared import PreparedData
        from uscm_jax.study.cases import Study as Stored
        from uscm_jax.study.sheets import write_sheets
        from uscm_jax.study.votes import read_votes, tally

        if self.cases < 1 or self.random_seed < 0:
            raise InputError(
                "study", "--cases or --random-seed is too low", "give a positive number"
            )
        data = PreparedData.open(self.data)
        cases = Stored.beside(self.votes, self.sides, data, self.cases, self.random_seed).cases
        if self.sheets:
            self.sheets.mkdir(parents=True, exist_ok=True)
            write_sheets(cases, data.catalog, self.sheets)
            log.info("Drew %d cases into %s", len(cases), self.sheets)
        elif self.report:
            print(json.dumps(tally(read_votes(self.votes, cases), cases, self.sides)))
        else:
            listener = self.listening.listen()
            from uscm_jax.server.study import study_app

            self.listening.serve(study_app(cases, data.catalog, self.votes), listener)
