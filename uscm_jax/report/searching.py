"""What the search's budget buys: the paper's Figure 3, and quality against time."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from data_pipeline.categories import CODE
from data_pipeline.errors import InputError
from data_pipeline.negatives import first
from data_pipeline.outfits import EMPTY, sizes
from data_pipeline.questions import SEED_CATEGORIES
from data_pipeline.store import PreparedData
from data_pipeline.subsets import subset
from uscm_jax.evaluation import methods
from uscm_jax.evaluation.metrics import Row
from uscm_jax.evaluation.tables import table
from uscm_jax.evaluation.tasks import cosine_marks, model_marks
from uscm_jax.index import Index
from uscm_jax.report import plots
from uscm_jax.report.workshop import Workshop
from uscm_jax.stylist import Stylist
from uscm_jax.training.presets import preset

BUDGETS = (1, 4, 8, 16, 32, 64)
SEEDS_OF_A_CATEGORY = 85  # six categories then fill a batch


def step_figure(shop: Workshop) -> Iterator[str]:
    paper, seeds = shop.paper(), _single_seeds(shop.data, shop.exam.outfits)
    curves = {
        f"M = {budget}": shop.measured(paper, f"steps at {budget}", _stepped(seeds, budget))
        for budget in (1, 10, 100)
    }

    def type_aware(stylist: Stylist) -> dict[str, Any]:
        return _steps(
            stylist.index, methods.best_of_samples(shop.stylist(preset("type-aware")), seeds)
        )

    curves["Type-aware"] = shop.measured(paper, "steps of type-aware", type_aware)
    yield "## Step by step"
    yield plots.steps(curves, shop.folder / "steps.png")
    finals = ", ".join(f"{curve['final']:.2f} for {name}" for name, curve in curves.items())
    yield (
        f"The USCM's own value of looks grown without rules from {len(seeds)} single items, drawn "
        f"equally from six categories. The mean final value is {finals}."
    )


def budget_curve(shop: Workshop) -> Iterator[str]:
    valid = shop.on(split="valid")

    def measure(stylist: Stylist, budget: int) -> Row:
        make = functools.partial(methods.searched, stylist, valid.brief.seeds, simulations=budget)
        looks, start = make(), time.perf_counter()  # the first call compiles
        make()
        speed = {"value": len(looks) / (time.perf_counter() - start)}
        return valid.brief.measure(looks) | {"looks_per_second": speed}

    rows = {
        f"M = {m}": valid.measured(preset(), f"budget {m}", functools.partial(measure, budget=m))
        for m in BUDGETS
    }
    yield "## Quality against time"
    yield "The default run under the rules, on the valid outfits."
    yield table(rows, "budget")
    yield plots.budgets(rows, shop.folder / "budgets.png")


def zero_shot(shop: Workshop) -> Iterator[str]:
    yield "## Zero-shot"
    if shop.other:
        home, away, story = shop, shop.on(data=shop.other), f"Used on {shop.other.folder.name}"
    elif shop.across:
        labels = shop.data.catalog.labels(shop.across)
        ranked = np.argsort(-np.bincount(labels))[:2]
        if len(ranked) < 2:
            raise InputError("--across", "this column has one value", "name one that has two")
        home, away = (
            shop.on(data=subset(shop.data, labels == label, shop.folder / f"catalogue-{number}"))
            for number, label in enumerate(ranked)
        )
        names = (shop.data.catalog.cell(shop.across, (labels == at).argmax()) for at in ranked)
        story = "Trained on the products whose {} is {}, and used on those of {}".format(
            shop.across, *names
        )
    else:
        yield "Not measured: this needs `--other` or `--across`."
        return

    def abroad(recipe: Any, what: str, measure: Callable[[Stylist], Any]) -> Any:
        where = away.data.manifest["items"], away.data.manifest["outfits"]
        return home.measured(
            recipe, f"{what} on {where}", lambda s: measure(Stylist(s.run, away.data))
        )

    seeds = _single_seeds(away.data, np.arange(len(away.data.catalog)))
    curves = {m: abroad(shop.paper(), f"steps at {m}", _stepped(seeds, m)) for m in (1, 100)}
    yield f"{story}, with no further training."
    yield plots.zero_shot(curves[1], curves[100], shop.folder / "zero-shot.png")
    yield (
        f"Without rules, the USCM's own mean final value is {curves[100]['final']:.2f} at M = 100 "
        f"and {curves[1]['final']:.2f} at M = 1."
    )
    if len(away.data.outfit_rows(shop.split)):

        def marks(stylist: Stylist) -> dict[str, Row]:
            cosine = cosine_marks(stylist.features.values, away.exam)
            return {
                "model": model_marks(stylist, away.exam).row(away.exam),
                "cosine": cosine.row(away.exam),
            }

        default, paper = abroad(preset(), "tasks", marks), abroad(shop.paper(), "tasks", marks)
        rows = {"Default": default["model"], "USCM": paper["model"], "Raw cosine": paper["cosine"]}
        yield table(rows, "on the other catalogue")


def _single_seeds(data: PreparedData, rows: np.ndarray) -> np.ndarray:
    rng, rows = np.random.default_rng(0), np.unique(rows[rows != EMPTY])
    rails = (
        rows[data.catalog.categories[rows] == CODE[name]] for name in (*SEED_CATEGORIES, "bags")
    )
    return np.concatenate([rng.permutation(rail)[:SEEDS_OF_A_CATEGORY] for rail in rails])[:, None]


def _stepped(seeds: np.ndarray, budget: int) -> Callable[[Stylist], dict[str, Any]]:
    return lambda stylist: _steps(
        stylist.index, methods.searched(stylist, seeds, rules="none", simulations=budget)
    )


def _steps(index: Index, looks: np.ndarray) -> dict[str, Any]:
    """The mean value after each step, and the count and mean gain of the looks that took it."""
    lengths = range(1, looks.shape[1] + 1)
    values = np.array([index.read(first(looks, np.full(len(looks), n))).value for n in lengths])
    counts = np.array([(sizes(looks) >= n).sum() for n in lengths[1:]])
    return {
        "score": values[1:].mean(1).tolist(),
        "gain": (np.diff(values, axis=0).sum(1) / np.maximum(counts, 1)).tolist(),
        "count": counts.tolist(),
        "final": float(values[-1].mean()),
    }
