"""A paper's claims, set against the measured intervals."""

from collections.abc import Iterable, Mapping

from uscm_jax.core.metrics import Row
from uscm_jax.evaluation.tables import COLUMNS, cell

LOWER_IS_BETTER = {"category_jsd"}

Claim = tuple[str, str, str]  # one row beats another in a measure


def verdicts(rows: Mapping[str, Row], claims: Iterable[Claim]) -> str:
    """A list in Markdown. A claim holds or is reversed only if the intervals do not overlap."""
    lines = []
    for winner, loser, measure in claims:
        one, other = rows[winner].get(measure), rows[loser].get(measure)
        if one and other:
            high, low = (other, one) if measure in LOWER_IS_BETTER else (one, other)
            verdict = "holds" if high["low"] > low["high"] else "no clear difference"
            verdict = "reversed" if low["low"] > high["high"] else verdict
            figures = f"{cell(measure, one)} against {cell(measure, other)}"
            lines.append(
                f"- {winner} beats {loser} in {COLUMNS[measure][0]}: **{verdict}** ({figures})"
            )
    return "\n".join(["The paper's claims:", "", *lines])
