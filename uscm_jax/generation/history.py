"""What a job is told of earlier nights: the looks that were published, and the verdicts on them."""

import contextlib
import dataclasses
import logging
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import fingerprint
from data_pipeline.io.results import read_results
from data_pipeline.outfits.verdicts import Stated, Verdicts
from uscm_jax.generation.looks import Look
from uscm_jax.rules.status import Status

DAY = 24 * 60 * 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class History:
    published: Mapping[Stated, str] = field(default_factory=dict)  # with their scores
    verdicts: Verdicts = Verdicts()  # noqa: RUF009
    refresh: float = 0.0
    night: int = 0  # decides whose turn it is to be refreshed

    @classmethod
    def read(
        cls,
        previous: Path | str | None,
        verdicts: Path | str | None,
        refresh: float,
        known: Mapping[str, int],
    ) -> Self:
        if not 0 <= refresh <= 1:
            raise InputError("refresh", f"{refresh} is no share", "give 0 to 1")
        lines = read_results(Path(previous)) if previous and _exists(previous) else []
        fit = (
            (where, x)
            for where, x in lines
            if str(x.get("status", "ok")).casefold() == Status.OK.value
        )
        published = {Stated.of(line, where): str(line.get("score")) for where, line in fit}
        judged = Verdicts.read(Path(verdicts), known) if verdicts else Verdicts()
        # By the file's day and not today's, so that a job resumes after midnight too.
        written = Path(previous).stat().st_mtime if previous and published and refresh else 0
        return cls(published, judged, refresh, int(written // DAY))

    @property
    def fingerprint(self) -> str:
        return fingerprint(list(self.published.items()), self.verdicts, self.refresh, self.night)

    def steadied(self, look: Look) -> Look:
        """With its published score if only rounding has moved that, so that its line stays too."""
        stated = Stated(tuple(look.seed), tuple(look.items[len(look.seed) :]))
        with contextlib.suppress(KeyError, ValueError):
            if abs((score := float(self.published[stated])) - look.score) < 5e-4:
                return dataclasses.replace(look, score=score)
        return look

    def is_refreshed(self, seed: Sequence[str]) -> bool:
        """The turn moves on each day, so that every seed has one within 1 / `refresh` nights."""
        place = zlib.crc32("\n".join(seed).encode()) / 2**32
        return (place + self.night * self.refresh) % 1 < self.refresh


def _exists(path: Path | str) -> bool:
    if not (exists := Path(path).exists()):
        log.info("There is no %s yet, as on a first night", path)
    return exists
