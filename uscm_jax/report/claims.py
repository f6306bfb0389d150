"""A paper's claims, set against the measured intervals."""

from collections.abc import Iterable, Mapping

from uscm_jax.core.metrics import Row, lead
from uscm_jax.evaluation.tables import COLUMNS, cell

LOWER_IS_BETTER = {"category_jsd"}

Claim = tuple[str, str, str]  # one row beats another in a measure


def verdicts(rows: Mapping[str, Row], claims: Iterable[Claim]) -> str:
    """A list in Markdown. A claim holds or is reversed only if the lead's interval excludes 0."""
    lines = []
    for winner, loser, measure in claims:
        one, other = rows[winner].get(measure), rows[loser].get(measure)
        if one and other:
            ahead = lead(other, one) if measure in LOWER_IS_BETTER else lead(one, other)
            verdict = "holds" if ahead["value"] > 0 else "reversed"
            if ahead["low"] <= 0 <= ahead["high"]:
                verdict = "no clear difference"
            figures = f"{cell(measure, one)} against {cell(measure, other)}"
            figures += f", a lead of {cell(measure, ahead)}"
            lines.append(
                f"- {winner} beats {loser} in {COLUMNS[measure][0]}: **{verdict}** ({figures})"
            )
    return "\n".join(["Claims:", "", *lines])
