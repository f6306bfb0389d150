"""The score command."""

from dataclasses import dataclass

from uscm_jax.cli.common import File, WithStylist


@dataclass(frozen=True)
class Score(WithStylist):
    """Say how well each outfit's items go together."""

    file: File
    """One {"items": [ids]} a line."""

    def execute(self) -> None:
        from data_pipeline.io.lines import Lines
        from data_pipeline.io.results import write_results
        from uscm_jax.scoring.standard import ScoreLine

        lines = Lines.read(self.file)
        stylist = self.stylist()
        outfits = lines.field("items")
        write_results(
            stylist.standard.lines(outfits, stylist.rows(outfits, lines.where)), ScoreLine, self.out
        )
