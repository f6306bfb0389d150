"""Quality against the number of a shop's own outfits, and from one collection to another."""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from data_pipeline.store.prepared import PreparedData
from data_pipeline.store.subsets import subset
from uscm_jax import Stylist, fit, preset
from uscm_jax.evaluation import repair, tasks
from uscm_jax.evaluation.evaluation_set import EvaluationSet
from uscm_jax.runs.run import Run
from uscm_jax.runs.seen import Seen

RECIPE = preset().changed(prior_weight=0.0)  # these questions do not depend on the prior


def measure(run: Run, data: PreparedData, split: str) -> dict[str, float]:
    stylist, asked = Stylist(run, data), EvaluationSet.of(data, Seen.read(run.folder), split)
    scores = tasks.model_scores(stylist, asked)
    row = scores.row(asked) | repair.diagnosis_rows(stylist, asked)["removal"]
    row["unseen_recall_10"] = scores.row(asked, unseen_only=True)["recall_10"]
    names = "auc", "fitb_value", "fitb_suggest", "recall_10", "unseen_recall_10", "intruder"
    return {name: round(row[name]["value"], 4) for name in names}


def plot(rows: dict[int, dict[str, float]], path: Path) -> None:
    figure = Figure((8, 3), layout="constrained")
    measures = {"auc": "AUC", "fitb_value": "Fill in the blank"}
    for axes, (name, label) in zip(figure.subplots(1, 2), measures.items(), strict=True):
        axes.plot(list(rows), [row[name] for row in rows.values()], "o-")
        axes.set_xscale("symlog", linthresh=50, linscale=0.5)
        axes.set_xticks(list(rows), [f"{count:,}" for count in rows])
        axes.set(xlabel="The shop's own training outfits", ylabel=label)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("work", type=Path, help="a folder for the runs and the plot")
    parser.add_argument("--split", default="valid")
    parser.add_argument("--outfits", type=int, nargs="*", default=[0, 50, 200, 1000, 10**9])
    parser.add_argument("--across", nargs="+", help="a column, then values to hold out in turn")
    args = parser.parse_args()
    data, rows = PreparedData.open(args.data), {}
    everything, total = np.ones(len(data.catalog), bool), len(data.outfits("train"))

    def trained(name: str, kept: np.ndarray, share: float = 1) -> Run:
        """The valid outfits shrink too, as a small shop's would."""
        part = subset(data, kept, args.work / f"data-{name}", share)
        return fit(part.folder, args.work / f"run-{name}", RECIPE)

    for count in np.minimum(args.outfits, total).tolist():
        run = trained(str(count), everything, count / total) if count else Run.open(None)
        rows[count] = measure(run, data, args.split)
        print(json.dumps({"outfits": count} | rows[count]), flush=True)
    if len(rows) > 1:
        plot(rows, args.work / "few-outfits.png")
    for value in (args.across or [])[1:]:
        values = np.array(data.catalog.column(args.across[0]))
        run = trained(f"not-{value}", values != value)
        found = measure(run, subset(data, values == value, args.work / f"data-{value}"), args.split)
        print(json.dumps({"unseen": value} | found), flush=True)


if __name__ == "__main__":
    main()
