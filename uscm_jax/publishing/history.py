"""What a job is told of earlier nights: the looks that were published, and the verdicts on them."""

import dataclasses
import logging
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from data_pipeline.io.files import fingerprint
from data_pipeline.io.results import read_results
from data_pipeline.outfits.verdicts import StoredLook, Verdicts
from uscm_jax.generation.looks import Look
from uscm_jax.generation.options import Options
from uscm_jax.rules.status import Status

DAY = 24 * 60 * 60

log = logging.getLogger(__name__)


class Line(NamedTuple):
    """A line of a file of looks."""

    look: StoredLook
    score: float
    status: str
    approval: float | None

    @property
    def is_ok(self) -> bool:
        return self.status.casefold() == Status.OK.value


def read_looks(path: Path) -> Iterator[Line]:
    """Those lines that have a look."""
    for where, line in read_results(path):
        if (look := StoredLook.of(line, where)).added:
            score, approval = _number(line.get("score")), _number(line.get("approval"))
            yield Line(look, score or 0, str(line.get("status", "ok")), approval)


def _number(cell: Any) -> float | None:
    """None for one that a spreadsheet has spoilt, since a night works it out again."""
    try:
        return float(cell)
    except (TypeError, ValueError):
        return None


@dataclass(frozen=True)
class History:
    published: Mapping[StoredLook, float] = field(default_factory=dict)  # with their scores
    verdicts: Verdicts = Verdicts()  # noqa: RUF009
    refresh: float = 0.0
    night: int = 0  # decides whose turn it is to be refreshed

    @classmethod
    def read(cls, options: Options, known: Mapping[str, int]) -> Self:
        previous = Path(options.previous) if options.previous else None
        if previous and not previous.exists():
            log.info("There is no %s yet, as on a first night", previous)
            previous = None
        published = {x.look: x.score for x in read_looks(previous) if x.is_ok} if previous else {}
        verdicts = Verdicts.read(Path(options.verdicts), known) if options.verdicts else Verdicts()
        # By the file's day and not today's, so that a job resumes after midnight too.
        written = previous.stat().st_mtime if previous and options.refresh else 0
        return cls(published, verdicts, options.refresh, int(written // DAY))

    @property
    def fingerprint(self) -> str:
        return fingerprint(list(self.published.items()), self.verdicts, self.refresh, self.night)

    def steadied(self, look: Look) -> Look:
        """With its published score if only rounding has moved that, so that its line stays too."""
        score = self.published.get(
            StoredLook(tuple(look.seed), tuple(look.items[len(look.seed) :]))
        )
        if score is None or abs(score - look.score) > 5e-4:
            return look
        return dataclasses.replace(look, score=score)

    def is_refreshed(self, seed: Sequence[str]) -> bool:
        """The turn moves on each day, so that every seed has one within 1 / `refresh` nights."""
        place = zlib.crc32("\n".join(seed).encode()) / 2**32
        return (place + self.night * self.refresh) % 1 < self.refresh
