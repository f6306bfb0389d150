"""The commands that explain and mend outfits: diagnose and revise."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from uscm_jax.cli.styling import File, ShopRules, WithStylist
from uscm_jax.rules import Rules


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
        from data_pipeline.lines import Lines

        lines, stylist = Lines.read(self.file), self.stylist()
        found = stylist.diagnose(lines.field("items"), method=self.method, where=lines.where)
        self.publish(found, self.html, "Diagnoses", stylist)


@dataclass(frozen=True)
class Revise(WithStylist):
    """Mend weak outfits by swapping their worst items within their categories."""

    file: File
    """One {"items": [ids]} a line, optionally with "locked" (ids that must stay)."""
    html: Path | None = None
    """Also write a page that shows each outfit before and after."""
    threshold: float | None = None
    """The score that needs no mending; the run's pass mark when absent."""
    max_swaps: int = 3
    """The most items to replace in one outfit."""
    shop: ShopRules = field(default_factory=Rules)

    def execute(self) -> None:
        from data_pipeline.lines import Lines

        lines, stylist = Lines.read(self.file), self.stylist()
        found = stylist.revise(
            lines.field("items"),
            locked=lines.field("locked"),
            threshold=self.threshold,
            max_swaps=self.max_swaps,
            rules=self.shop,
            where=lines.where,
        )
        self.publish(found, self.html, "Revisions", stylist)
