"""The suggest command."""

import dataclasses
from dataclasses import dataclass
from typing import TypedDict

from uscm_jax.cli.common import File, ShopRules, WithStylist
from uscm_jax.rules.options import Rules


class SuggestionLine(TypedDict):
    items: list[str]
    suggestions: list[str]


@dataclass(frozen=True)
class Suggest(WithStylist):
    """Rank the items that could join each outfit."""

    file: File
    """One {"items": [ids]} a line, optionally with "choices" (ids) or "category"."""
    top: int = 10
    """How many suggestions each outfit gets."""
    shop_rules: ShopRules = dataclasses.field(default_factory=Rules)

    def execute(self) -> None:
        from data_pipeline.io.lines import Lines
        from data_pipeline.io.results import write_results

        lines = Lines.read(self.file)
        found = self.stylist().suggest(
            lines.field("items"),
            top=self.top,
            choices=lines.field("choices"),
            categories=lines.field("category"),
            rules=self.shop_rules,
            where=lines.where,
        )
        pairs = zip(lines.field("items"), found, strict=True)
        write_results(
            ({"items": ids, "suggestions": best} for ids, best in pairs), SuggestionLine, self.out
        )
