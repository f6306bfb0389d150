"""The diagnose command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from uscm_jax.cli.common import File, WithStylist
from uscm_jax.cli.outputs import publish


@dataclass(frozen=True)
class Diagnose(WithStylist):
    """Say which items and pairs hold each outfit's score down."""

    file: File
    """One {"items": [ids]} a line."""
    html: Path | None = None
    """Also write a page that draws each diagnosis."""
    method: Literal["shortfall", "gradient", "removal"] | None = None
    """shortfall for an MCN and removal for others, when absent. gradient is the MCN paper's."""

    def execute(self) -> None:
        from data_pipeline.io.lines import Lines

        lines = Lines.read(self.file)
        stylist = self.stylist()
        found = stylist.diagnose(lines.field("items"), method=self.method, where=lines.where)
        from uscm_jax.editing.diagnosis import DiagnosisLine

        publish(found, DiagnosisLine, self.out, self.html, "Diagnoses", stylist)
