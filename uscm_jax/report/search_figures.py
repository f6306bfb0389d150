"""What the search's budget buys: the paper's Figure 3, and quality against time."""

import functools
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from jaxtyping import Int

from data_pipeline.catalog.categories import CODE
from data_pipeline.io.errors import InputError
from data_pipeline.io.files import fingerprint
from data_pipeline.outfits.negatives import first
from data_pipeline.outfits.questions import SEED_CATEGORIES
from data_pipeline.outfits.sets import EMPTY, sizes
from data_pipeline.store.prepared import PreparedData
from data_pipeline.store.subsets import subset
from uscm_jax.core.metrics import Estimate, Row
from uscm_jax.evaluation import methods
from uscm_jax.evaluation.evaluation_set import EvaluationSet
from uscm_jax.evaluation.tables import table
from uscm_jax.evaluation.tasks import cosine_scores, model_scores
from uscm_jax.report import plots, uscm_tables
from uscm_jax.report.claims import verdicts
from uscm_jax.report.experiments import Experiments
from uscm_jax.report.tuning import tuned
from uscm_jax.runs.inputs import features_for
from uscm_jax.runs.presets import preset
from uscm_jax.runs.recipe import Recipe
from uscm_jax.runs.seen import Seen
from uscm_jax.scoring.index import Index
from uscm_jax.stylist import Stylist

BUDGETS = (1, 6, 16, 48)  # up to 3, widening leaves the search greedy
SEEDS_OF_A_CATEGORY = 85  # six categories then fill a batch


def step_figure(experiments: Experiments) -> Iterator[str]:
    paper = uscm_tables.paper(experiments)
    seeds = _single_seeds(experiments.data, experiments.eval_set.outfits)
    curves = {
        f"M = {budget}": experiments.measured(paper, f"steps at {budget}", _stepped(seeds, budget))
        for budget in (1, 10, 100)
    }

    def type_aware(stylist: Stylist) -> dict[str, Any]:
        alike, recipe = uscm_tables.type_aware(experiments)
        pairwise = alike.stylist(tuned(alike, recipe))
        return _steps(stylist.index, methods.best_of_samples(pairwise, seeds))

    curves["Type-aware"] = experiments.measured(paper, "steps of type-aware", type_aware)
    yield "## Step by step"
    yield plots.steps(curves, experiments.folder / "steps.png")
    finals = ", ".join(f"{curve['final']:.2f} for {name}" for name, curve in curves.items())
    yield (
        f"The USCM's own value of looks grown without rules from {len(seeds)} single items, drawn "
        f"equally from six categories, with the first training seed. "
        f"The mean final value is {finals}."
    )


def budget_curve(experiments: Experiments) -> Iterator[str]:
    seed_set = experiments.seed_set

    def measure(stylist: Stylist, budget: int) -> Row:
        make = functools.partial(methods.searched, stylist, seed_set.seeds, simulations=budget)
        looks, start = make(), time.perf_counter()  # the first call compiles
        make()
        speed = Estimate(value=len(looks) / (time.perf_counter() - start))
        return seed_set.measure(looks) | {"looks_per_second": speed}

    def of_run(budget: int, recipe: Recipe) -> Row:
        return experiments.measured(recipe, f"budget {budget}", lambda x: measure(x, budget))

    rows = {f"M = {m}": experiments.seeded(preset(), functools.partial(of_run, m)) for m in BUDGETS}
    steps = itertools.pairwise(rows)
    yield "## Quality against time"
    yield "The default, under the rules. Its prior is calibrated on valid, at M = 6."
    yield table(rows, "budget")
    yield verdicts(rows, [(more, fewer, "s_neural") for fewer, more in steps])
    yield plots.budgets(rows, experiments.folder / "budgets.png")


def zero_shot(experiments: Experiments) -> Iterator[str]:
    yield "## Zero-shot"
    if experiments.other:
        home = experiments
        away = experiments.on(data=experiments.other)
        story = f"Used on {experiments.other.folder.name}"
    elif experiments.across:
        labels = experiments.data.catalog.labels(experiments.across)
        ranked = np.argsort(-np.bincount(labels))[:2]
        if len(ranked) < 2:
            raise InputError("--across", "this column has one value", "name one that has two")
        home, away = (
            experiments.on(
                data=subset(
                    experiments.data, labels == label, experiments.folder / f"catalogue-{number}"
                )
            )
            for number, label in enumerate(ranked)
        )
        names = (
            experiments.data.catalog.cell(experiments.across, (labels == at).argmax())
            for at in ranked
        )
        story = "Trained on the products whose {} is {}, and used on those of {}".format(
            experiments.across, *names
        )
    else:
        yield "Not measured: this needs `--other` or `--across`."
        return

    paper = uscm_tables.untuned(experiments)["USCM"]

    def abroad(recipe: Recipe, what: str, measure: Callable[[Stylist], Any]) -> Any:
        where = fingerprint(repr(away.data.manifest))
        return home.measured(
            recipe, f"{what} on {where}", lambda s: measure(Stylist(s.run, away.data))
        )

    seeds = _single_seeds(away.data, np.arange(len(away.data.catalog)))
    curves = {m: abroad(paper, f"steps at {m}", _stepped(seeds, m)) for m in (1, 100)}
    yield f"{story}, with no further training. Both models are their presets, untuned."
    yield plots.zero_shot(curves[1], curves[100], experiments.folder / "zero-shot.png")
    yield (
        f"Without rules, the USCM's own mean final value is {curves[100]['final']:.2f} at M = 100 "
        f"and {curves[1]['final']:.2f} at M = 1."
    )
    if len(away.data.outfit_rows(experiments.split)):
        trained = Seen.of(home.data.outfit_rows("train"), home.data.catalog)
        asked = EvaluationSet.of(away.data, trained, experiments.split)

        def scores(stylist: Stylist) -> Row:
            return model_scores(stylist, asked, popularity=False).row(asked)

        rows = {
            name: home.seeded(recipe, lambda each: abroad(each, "tasks", scores))
            for name, recipe in {"Default, match alone": preset(), "USCM": paper}.items()
        }
        features = away.data.features(features_for(paper.model, home.data, None).encoder).values
        rows["Raw cosine"] = cosine_scores(features, asked).row(asked)
        yield table(rows, "on the other catalogue")


def _single_seeds(data: PreparedData, rows: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    rows = np.unique(rows[rows != EMPTY])
    rails = (
        rows[data.catalog.categories[rows] == CODE[name]] for name in (*SEED_CATEGORIES, "bags")
    )
    return np.concatenate([rng.permutation(rail)[:SEEDS_OF_A_CATEGORY] for rail in rails])[:, None]


def _stepped(seeds: Int[np.ndarray, "O 2"], budget: int) -> Callable[[Stylist], dict[str, Any]]:
    return lambda stylist: _steps(
        stylist.index, methods.searched(stylist, seeds, rules="none", simulations=budget)
    )


def _steps(index: Index, looks: Int[np.ndarray, "O S"]) -> dict[str, Any]:
    """The mean value after each step, and the count and mean gain of the looks that took it."""
    lengths = range(1, looks.shape[1] + 1)
    values = np.array([index.values(first(looks, np.full(len(looks), n))) for n in lengths])
    counts = np.array([(sizes(looks) >= n).sum() for n in lengths[1:]])
    return {
        "score": values[1:].mean(1).tolist(),
        "gain": (np.diff(values, axis=0).sum(1) / np.maximum(counts, 1)).tolist(),
        "count": counts.tolist(),
        "final": float(values[-1].mean()),
    }
