"""The revise command."""

from dataclasses import dataclass, field
from pathlib import Path

from uscm_jax.cli.common import File, ShopRules, WithStylist
from uscm_jax.cli.outputs import publish
from uscm_jax.rules.options import Rules


@dataclass(frozen=True)
class Revise(WithStylist):
    """Mend weak outfits by swapping their worst items within their categories."""

    file: File
    """One {"items": [ids]} a line, optionally with "locked" (ids that must stay)."""
    html: Path | None = None
    """Also write a page that shows each outfit before and after."""
    threshold: float | None = None
    """A score to reach, in place of mending until an outfit is fit to publish."""
    max_swaps: int = 3
    """The most items to replace in one outfit."""
    shop_rules: ShopRules = field(default_factory=Rules)

    def execute(self) -> None:
        from data_pipeline.io.lines import Lines

        lines = Lines.read(self.file)
        stylist = self.stylist()
        found = stylist.revise(
            lines.field("items"),
            locked=lines.field("locked"),
            threshold=self.threshold,
            max_swaps=self.max_swaps,
            rules=self.shop_rules,
            where=lines.where,
        )
        from uscm_jax.editing.revision import RevisionLine

        publish(found, RevisionLine, self.out, self.html, "Revisions", stylist)
