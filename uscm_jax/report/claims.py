"""A paper's claims, set against the measured intervals."""

import math
from collections.abc import Iterable, Mapping

from uscm_jax.core.metrics import Row, margin
from uscm_jax.evaluation.tables import COLUMNS, cell

LOWER_IS_BETTER = {"category_jsd"}

Claim = tuple[str, str, str]  # one row beats another in a measure


def verdicts(rows: Mapping[str, Row], claims: Iterable[Claim]) -> str:
    """A list in Markdown. A claim holds or is reversed only if the lead's interval excludes 0."""
    lines = []
    for winner, loser, measure in claims:
        one, other = rows[winner].get(measure), rows[loser].get(measure)
        if one and other:
            lead = (one["value"] - other["value"]) * (-1 if measure in LOWER_IS_BETTER else 1)
            verdict = "holds" if lead > 0 else "reversed"
            if abs(lead) <= math.hypot(margin(one), margin(other)):
                verdict = "no clear difference"
            figures = f"{cell(measure, one)} against {cell(measure, other)}"
            lines.append(
                f"- {winner} beats {loser} in {COLUMNS[measure][0]}: **{verdict}** ({figures})"
            )
    return "\n".join(["The paper's claims:", "", *lines])
