"""The same search for a learning rate, on the valid outfits, for each model that is compared."""

from collections.abc import Iterator, Mapping

from uscm_jax.core.metrics import Row
from uscm_jax.evaluation.tables import table
from uscm_jax.report.experiments import Experiments
from uscm_jax.runs.recipe import Recipe

FACTORS = (1, 1 / 3, 3)  # of the preset's rate, which wins a tie


def tuned(experiments: Experiments, recipe: Recipe) -> Recipe:
    return max(_trials(experiments, recipe), key=lambda trial: _merit(trial[1]))[0]


def tuning_table(experiments: Experiments, recipes: Mapping[str, Recipe]) -> Iterator[str]:
    rows = {}
    for name, recipe in recipes.items():
        best = tuned(experiments, recipe)
        for trial, row in sorted(_trials(experiments, recipe), key=lambda x: x[0].learning_rate):
            rows[f"{name}, {trial.learning_rate:.2g}{' (chosen)' * (trial == best)}"] = row
    yield "Each model's trials on the valid outfits, with the first seed:"
    yield table(rows, "model and learning rate")


def _trials(experiments: Experiments, recipe: Recipe) -> list[tuple[Recipe, Row]]:
    _ = experiments.valid.eval_set  # data without valid outfits is refused before any training
    trials = (recipe.changed(learning_rate=recipe.learning_rate * x) for x in FACTORS)
    return [(trial, experiments.valid.tasks_of_run(trial)) for trial in trials]


def _merit(row: Row) -> float:
    """AUC plus fill-in-the-blank, by the better of the model's heads."""
    values = {name: figure["value"] for name, figure in row.items() if figure}
    return values.get("auc", 0) + max(values.get(x, 0) for x in ("fitb_value", "fitb_policy"))
