"""The report's figures. Each function saves one and returns the Markdown that shows it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from data_pipeline.io.files import replacing

GREY = "#dddddd"


def steps(curves: Mapping[str, Any], path: Path) -> str:
    figure = Figure((9, 3.6), layout="constrained")
    scores, gains = figure.subplots(1, 2)
    widest = curves["M = 100"]
    numbers = np.arange(len(widest["count"])) + 1
    counts = gains.twinx()
    counts.bar(numbers, widest["count"], color=GREY)
    counts.set(ylabel="Looks that take the step, at M = 100")
    gains.set(zorder=1, facecolor="none", xlabel="Step", ylabel="Gain in value", xticks=numbers)
    for name, curve in curves.items():
        scores.plot(numbers, curve["score"], "o-", label=name)
        gains.plot(numbers, np.where(curve["count"], curve["gain"], np.nan), "o--")
    scores.set(xlabel="Step", ylabel="Value", xticks=numbers)
    figure.legend(loc="outside upper center", ncols=len(curves), frameon=False)
    return _saved(figure, path, "Value and gain at each step")


def zero_shot(greedy: Mapping[str, Any], searched: Mapping[str, Any], path: Path) -> str:
    figure = Figure((5.5, 3.6), layout="constrained")
    bars = figure.subplots()
    numbers = np.arange(len(greedy["score"])) + 1
    lead = np.subtract(searched["score"], greedy["score"]) / np.abs(greedy["score"])
    bars.bar(numbers, 100 * lead, color=GREY)
    bars.set(xlabel="Step", ylabel="Bars: value of M = 100 over M = 1, %", xticks=numbers)
    line = bars.twinx()
    line.plot(numbers, np.where(searched["count"], searched["gain"], np.nan), "o--")
    line.set(ylabel="Line: gain in value at M = 100")
    return _saved(figure, path, "Zero-shot lead of the search over greedy")


def budgets(rows: Mapping[str, Any], path: Path) -> str:
    figure = Figure((5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    times = [1000 / row["looks_per_second"]["value"] for row in rows.values()]
    low, value, high = (
        np.array([row["s_neural"][end] for row in rows.values()])
        for end in ("low", "value", "high")
    )
    axes.errorbar(times, value, [value - low, high - value], fmt="o-", capsize=3)
    for name, point in zip(rows, zip(times, value, strict=True), strict=True):
        axes.annotate(name, point, (4, -8), textcoords="offset points", rotation=90, va="top")
    axes.set(xlabel="Milliseconds a look", ylabel="S_neural", xscale="log", xmargin=0.1)
    axes.set_xticks(times, [f"{each:.3g}" for each in times])
    axes.minorticks_off()
    return _saved(figure, path, "S_neural against time")


def _saved(figure: Figure, path: Path, description: str) -> str:
    with replacing(path, "wb") as file:
        figure.savefig(file, format="png", dpi=110)
    return f"![{description}]({path.name})"
