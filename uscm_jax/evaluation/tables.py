"""Measures as Markdown tables, which also read well in a terminal."""

from collections.abc import Mapping
from typing import Any

from tabulate import tabulate

from uscm_jax.core.metrics import Estimate, Row, margin

# Each measure's heading, its scale, and its decimals.
COLUMNS = {
    "auc": ("AUC", 1, 3),
    "fitb_value": ("FITB %, value", 100, 1),
    "fitb_policy": ("FITB %, policy", 100, 1),
    "fitb_suggest": ("FITB %, suggest", 100, 1),
    "recall_10": ("R@10 %", 100, 1),
    "recall_30": ("R@30 %", 100, 1),
    "recall_50": ("R@50 %", 100, 1),
    "unseen_recall_10": ("R@10 %, unseen", 100, 1),
    "own_value": ("Own value", 1, 2),
    "s_neural": ("S_neural", 1, 2),
    "s_valid": ("S_valid", 1, 3),
    "category_jsd": ("Category JSD", 1, 4),
    "size": ("Size", 1, 2),
    "recovered": ("Recovered %", 100, 1),
    "coverage": ("Coverage %", 100, 1),
    "top_100_share": ("Top-100 share", 1, 2),
    "intruder": ("Intruder first %", 100, 1),
    "changed": ("Changed %", 100, 1),
    "improved": ("Of those, judged better %", 100, 1),
    "looks_per_second": ("Looks a second", 1, 0),
}


def table(rows: Mapping[str, Row], corner: str = "") -> str:
    """Each cell is a value, and half the width of its interval."""
    names = [name for name in COLUMNS if any(row.get(name) for row in rows.values())]
    header = [corner.capitalize(), *(COLUMNS[name][0] for name in names)]
    lines = [[label, *(cell(name, row.get(name)) for name in names)] for label, row in rows.items()]
    return tabulate(lines, header, "github", disable_numparse=True)


def cell(name: str, figure: Estimate | None) -> str:
    if figure is None:
        return ""
    _, scale, decimals = COLUMNS[name]
    text = f"{figure['value'] * scale:.{decimals}f}"
    if "low" not in figure:
        return text
    return f"{text} ±{margin(figure) * scale:.{decimals}f}"


def protocol(notes: Mapping[str, Any]) -> str:
    facts = "; ".join(f"{name.replace('_', ' ')}: {fact}" for name, fact in notes.items())
    return f"± is half of a 95% interval. {facts[0].upper()}{facts[1:]}."
