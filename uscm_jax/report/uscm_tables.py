"""The USCM paper's tables. Each section yields blocks of Markdown."""

import functools
import math
from collections.abc import Iterator

from uscm_jax.core.metrics import Row
from uscm_jax.evaluation import methods, tasks
from uscm_jax.evaluation.tables import protocol, table
from uscm_jax.models.baselines import TypeAware
from uscm_jax.report.claims import verdicts
from uscm_jax.report.experiments import Experiments
from uscm_jax.report.tuning import tuned, tuning_table
from uscm_jax.runs.inputs import features_for
from uscm_jax.runs.presets import preset
from uscm_jax.runs.recipe import Recipe
from uscm_jax.runs.run import Run
from uscm_jax.stylist import Stylist
from uscm_jax.taste import attributes

TRANSFORMERS = ("OutfitTransformer, with USCM's negatives", "OutfitTransformer")


def untuned(experiments: Experiments) -> dict[str, Recipe]:
    """Of the last three, each differs from the next in one thing: the loss, then the negatives.

    Small ones are taken at their last step, since a checkpoint that is best by one head may not
    suit the other. A run of hours keeps its checkpoints, so that it can resume.
    """
    last = {"checkpoints": 1} if experiments.size == "paper-small" else {}
    uscm, other = (
        preset(model, experiments.size).changed(**last) for model in ("uscm", "outfit-transformer")
    )
    return {
        "USCM": uscm,
        "USCM without robust negatives": uscm.changed(look_alikes=0),
        "Separate models": uscm.changed(separate=True),
        TRANSFORMERS[0]: other.changed(swaps=uscm.swaps, look_alikes=uscm.look_alikes),
        TRANSFORMERS[1]: other,
    }


def paper(experiments: Experiments, name: str = "USCM") -> Recipe:
    return tuned(experiments, untuned(experiments)[name])


def type_aware(experiments: Experiments) -> tuple[Experiments, Recipe]:
    """With USCM's features, replacements and schedule, and where to train it so."""
    uscm = untuned(experiments)["USCM"]
    alike = experiments.on(encoder=features_for(uscm.model, experiments.data, None).encoder)
    return alike, uscm.changed(model=TypeAware(), swaps=1, look_alikes=0)


def task_tables(experiments: Experiments) -> Iterator[str]:
    recipes = untuned(experiments)
    (alike, pairwise) = type_aware(experiments)
    rows = {name: experiments.tasks(paper(experiments, name)) for name in recipes}
    rows["Type-aware"] = alike.tasks(tuned(alike, pairwise))
    claims = [("USCM", x, y) for x in list(rows)[1:] for y in ("auc", "fitb_policy", "recall_10")]
    eval_set = experiments.eval_set
    features = experiments.data.features(alike.encoder)
    rows |= {
        "Default": experiments.tasks(preset(), popularity=True),
        "Default, match alone": experiments.tasks(preset()),
        **_starter_rows(experiments),
        "The judge, of one seed": experiments.tasks_of_run(preset("outfit-transformer", "judge")),
        "Popularity": tasks.popularity_scores(eval_set).row(eval_set),
        "Raw cosine": tasks.cosine_scores(features.values, eval_set).row(eval_set),
    }
    yield "## Compatibility, fill-in-the-blank and retrieval"
    yield table(rows, "model")
    yield (
        "The default and the judge have our negatives and inputs, and are no part of the paper's "
        "comparison. The default also reads the shop's words, and builds on the starter."
    )
    yield protocol(eval_set.notes | {"preset of the paper's models": experiments.size})
    yield verdicts(rows, claims)
    yield from tuning_table(experiments, recipes)
    yield from tuning_table(alike, {"Type-aware": pairwise})


def look_tables(experiments: Experiments) -> Iterator[str]:
    uscm, searched = paper(experiments), methods.searched
    ours, full = "LE-MCTS, M = 100", "LE-MCTS, M = 100, always to six items"
    free = functools.partial(experiments.looks, method=searched, rules="none")
    alike, pairwise = type_aware(experiments)
    rows = {
        ours: free(uscm),
        "LE-MCTS, M = 10": free(uscm, simulations=10),
        "LE-MCTS, M = 1": free(uscm, simulations=1),
        "Beam search": experiments.looks(uscm, methods.beam_search),
        "Reranking": experiments.looks(uscm, methods.reranking),
        "Separate models, M = 100": free(paper(experiments, "Separate models")),
        **{name: free(paper(experiments, name), simulations=1) for name in TRANSFORMERS},
        full: free(uscm, search={"min_gain": -math.inf}),
        "Type-aware": alike.looks(tuned(alike, pairwise), methods.best_of_samples),
        "Random": experiments.looks(uscm, methods.at_random),
        "Default, without its prior": free(preset()),
    }
    seed_set = experiments.seed_set
    if vlm := experiments.vlm:  # its answers are kept in a file of their own
        rows["VLLM"] = seed_set.measure(vlm.looks(experiments.stylist(uscm), seed_set.seeds))
    ruled = {
        "Default": experiments.looks(preset(), searched),
        "Default, greedy": experiments.looks(preset(), searched, simulations=1),
        "Stylists": seed_set.measure(seed_set.outfits),
    }
    yield "## Looks without rules"
    yield table(rows, "method")
    yield verdicts(
        rows,
        [
            *((ours, r, "s_neural") for r in (*TRANSFORMERS, "LE-MCTS, M = 1")),
            *((ours, r, "s_neural") for r in ("LE-MCTS, M = 10", "Beam search", "Reranking")),
            *((ours, r, "category_jsd") for r in ("Random", *TRANSFORMERS, "Beam search")),
            (full, "Type-aware", "s_neural"),
            ("Reranking", ours, "category_jsd"),
            *((ours, "Separate models, M = 100", m) for m in ("category_jsd", "s_valid")),
        ],
    )
    yield "## Looks under the wearability rules"
    yield table(ruled, "method")
    yield (
        f"One seed from each of {len(seed_set.seeds)} {experiments.split} outfits. S_valid leaves "
        f"out the {seed_set.broken.sum()} seeds that already break its rule, and JSD leaves out "
        "the category `other`. Own value is each model's own, and compares its searches only."
    )


def _starter_rows(experiments: Experiments) -> dict[str, Row]:
    """Its unseen items are those that the other models' training lacked, so that they compare."""
    if not any(map(attributes.knows, experiments.data.feature_sets)):
        return {}
    starter = Stylist(Run.open(None), experiments.data)
    return {"The starter, match alone": experiments.tasks_of(starter)}
