"""The MCN paper's tables, and our measures of diagnosis and revision."""

import functools
from collections.abc import Iterator

from uscm_jax.core.metrics import Row
from uscm_jax.evaluation import repair
from uscm_jax.evaluation.tables import table
from uscm_jax.report.claims import verdicts
from uscm_jax.report.experiments import Experiments
from uscm_jax.report.tuning import tuned, tuning_table
from uscm_jax.runs.inputs import features_for
from uscm_jax.runs.presets import preset
from uscm_jax.runs.recipe import Recipe


def mcn_tables(experiments: Experiments) -> Iterator[str]:
    features = features_for(preset("mcn").model, experiments.data, None)
    baselines = {
        "Pooling": preset("pooling"),
        "Concatenation": preset("concatenation"),
        "Self-attention": preset("self-attention"),
        "CSN": preset("type-aware"),
        "BiLSTM": preset("bilstm", "no-vse"),
        "BiLSTM with VSE": preset("bilstm"),
    }
    recipes = {"MCN": _with_paper_losses()} | baselines
    rows = {name: experiments.tasks(tuned(experiments, x)) for name, x in recipes.items()}
    yield "## MCN and its baselines"
    yield (
        f"All have the same batches and schedule, on cached features of {features.encoder.name}, "
        "with our negatives and inputs, each with its own losses. MCN has the paper's four, and "
        "not our pair loss."
    )
    yield table(rows, "model")
    yield verdicts(rows, [("MCN", name, m) for name in baselines for m in ("auc", "fitb_value")])
    yield from tuning_table(experiments, recipes)


def mcn_ablations(experiments: Experiments) -> Iterator[str]:
    mcn = tuned(experiments, _with_paper_losses())
    layers = len(features_for(mcn.model, experiments.data, None).stages)
    width = mcn.to_json()["model"]["width"]
    lesser = {
        "No projection": mcn.changed(projection=False),
        "No VSE": mcn.changed(vse_weight=0.0),
        **{f"Predictor of depth {depth}": mcn.changed(depth=depth) for depth in (0, 1)},
        **{
            f"The deepest {n} of the stages": mcn.changed(layers=n, width=width // layers * n)
            for n in range(1, layers)
        },
    }
    ours = {
        "With our pair loss": mcn.changed(
            pair_weight=preset("mcn").to_json()["model"]["pair_weight"]
        )
    }
    rows = {name: experiments.tasks(x) for name, x in ({"MCN": mcn} | lesser | ours).items()}
    yield "## MCN's ablations"
    yield (
        "Each row changes one thing, and keeps MCN's learning rate. Without "
        "comparisons, MCN is the concatenation baseline."
    )
    yield table(rows, "model")
    yield verdicts(
        rows, [("MCN", name, "auc") for name in lesser] + [(x, "MCN", "auc") for x in ours]
    )


def repair_tables(experiments: Experiments) -> Iterator[str]:
    def suspect(method: str, recipe: Recipe) -> Row:
        return experiments.measured(
            recipe, "diagnosis", lambda s: repair.diagnosis_rows(s, experiments.eval_set)
        ).get(method, {})

    def revision(recipe: Recipe) -> Row:
        return experiments.measured(
            recipe,
            "revision",
            lambda s: repair.revision_row(s, experiments.eval_set, experiments.judge),
        )

    default = preset()
    mcn = tuned(experiments, _with_paper_losses())
    ours = preset("mcn")
    methods = {
        "Default, removal": (default, "removal"),
        **{f"MCN, {method}": (mcn, method) for method in ("shortfall", "removal", "gradient")},
        "MCN's preset default, shortfall": (ours, "shortfall"),
        "Chance": (default, "chance"),
    }
    suspects = {
        name: experiments.seeded(recipe, functools.partial(suspect, method))
        for name, (recipe, method) in methods.items()
    }
    revisions = {"Default": default, "MCN's preset default": ours}
    yield "## Diagnosis and revision"
    yield "Stylists' outfits with one planted intruder. Each run's default method comes first."
    yield table(suspects, "run and method")
    yield table({x: experiments.seeded(y, revision) for x, y in revisions.items()}, "revision by")
    yield "These two do not compare: their pass marks differ, and their encoders may."


def _with_paper_losses() -> Recipe:
    return preset("mcn").changed(pair_weight=0.0)
