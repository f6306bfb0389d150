"""The MCN paper's tables, and our measures of diagnosis and revision."""

from collections.abc import Iterator

from uscm_jax.core.metrics import Row
from uscm_jax.evaluation import repair
from uscm_jax.evaluation.tables import table
from uscm_jax.report.claims import verdicts
from uscm_jax.report.experiments import Experiments
from uscm_jax.runs.inputs import features_for
from uscm_jax.runs.presets import preset


def mcn_tables(experiments: Experiments) -> Iterator[str]:
    mcn = preset("mcn")
    features = features_for(mcn.model, experiments.data, None)
    baselines = {
        "Pooling": preset("pooling"),
        "Concatenation": preset("concatenation"),
        "Self-attention": preset("self-attention"),
        "CSN": preset("type-aware"),
        "BiLSTM": preset("bilstm", "no-vse"),
        "BiLSTM with VSE": preset("bilstm"),
    }
    rows = {
        name: experiments.tasks(recipe)["all"]
        for name, recipe in ({"MCN": mcn.changed(pair_weight=0.0)} | baselines).items()
    }
    yield "## MCN and its baselines"
    yield f"All are trained alike, on cached features of {features.encoder.name}."
    yield "MCN goes without our pair loss here, and has it in the ablations."
    yield table(rows, "model")
    yield verdicts(rows, [("MCN", name, m) for name in baselines for m in ("auc", "fitb_value")])


def mcn_ablations(experiments: Experiments) -> Iterator[str]:
    mcn = preset("mcn")
    layers = len(features_for(mcn.model, experiments.data, None).stages)
    recipes = {
        "MCN": mcn,
        "The paper's four losses alone": mcn.changed(pair_weight=0.0),
        "No comparison module": preset("concatenation"),
        "No VSE, no projection": mcn.changed(vse_weight=0.0, projection=False),
        "No projection": mcn.changed(projection=False),
        "No VSE": mcn.changed(vse_weight=0.0),
        **{f"Predictor of {depth} layers": mcn.changed(depth=depth) for depth in (0, 1, 3)},
        **{
            f"The deepest {count} of the stages": mcn.changed(layers=count)
            for count in range(1, layers)
        },
    }
    rows = {name: experiments.tasks(recipe)["all"] for name, recipe in recipes.items()}
    yield "## MCN's ablations"
    yield table(rows, "model")
    yield verdicts(rows, [("MCN", name, "auc") for name in list(recipes)[2:] if "of 3" not in name])


def repair_tables(experiments: Experiments) -> Iterator[str]:
    suspects, revisions = dict[str, Row](), {}
    for name, recipe in {"Default": preset(), "MCN": preset("mcn")}.items():
        found = experiments.measured(
            recipe, "diagnosis", lambda s: repair.diagnosis_rows(s, experiments.eval_set)
        )
        chance = found.pop("chance", {})
        suspects |= {f"{name}, {method}": row for method, row in found.items()}
        revisions[name] = experiments.measured(
            recipe,
            "revision",
            lambda s: repair.revision_row(s, experiments.eval_set, experiments.judge),
        )
    yield "## Diagnosis and revision"
    yield "Stylists' outfits with one planted intruder. Each run's default method comes first."
    yield table(suspects | {"Chance": chance}, "run and method")
    yield table(revisions, "revision by")
