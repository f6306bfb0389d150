"""The score command."""

from dataclasses import dataclass
from typing import TypedDict

from uscm_jax.cli.common import File, WithStylist


class ScoreLine(TypedDict):
    items: list[str]
    score: float
    unwearable: str | None


@dataclass(frozen=True)
class Score(WithStylist):
    """Say how well each outfit's items go together."""

    file: File
    """One {"items": [ids]} a line."""

    def execute(self) -> None:
        from data_pipeline.io.lines import Lines
        from data_pipeline.io.results import write_results

        lines = Lines.read(self.file)
        stylist = self.stylist()
        outfits = lines.field("items")
        judged = zip(
            outfits, stylist.score(outfits, where=lines.where), stylist.faults(outfits), strict=True
        )
        write_results(
            ({"items": ids, "score": round(x, 6), "unwearable": fault} for ids, x, fault in judged),
            ScoreLine,
            self.out,
        )
