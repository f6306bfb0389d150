"""The USCM paper's tables. Each section yields blocks of Markdown."""

from collections.abc import Iterator

import numpy as np

from uscm_jax.core.metrics import Row
from uscm_jax.evaluation import methods, tasks
from uscm_jax.evaluation.tables import protocol, table
from uscm_jax.report.claims import verdicts
from uscm_jax.report.experiments import Experiments
from uscm_jax.runs.inputs import features_for
from uscm_jax.runs.presets import preset

TRAINING_SEEDS = (0, 1, 2)


def task_tables(experiments: Experiments) -> Iterator[str]:
    seeded = {
        seed: experiments.tasks(preset().changed(random_seed=seed)) for seed in TRAINING_SEEDS
    }
    recipes = {
        "USCM": experiments.paper(),
        "USCM without robust negatives": experiments.paper(look_alikes=0),
        "Separate models": experiments.paper(separate=True),
        "OutfitTransformer": experiments.paper("outfit-transformer"),
        "OutfitTransformer, with USCM's negatives": experiments.paper(
            "outfit-transformer", swaps=2, look_alikes=2
        ),
        "Type-aware": preset("type-aware"),
        "The judge": preset("outfit-transformer", "judge"),
    }
    features = features_for(preset().model, experiments.data, None).values
    rows = {
        "Default, mean of three": _mean([each["all"] for each in seeded.values()]),
        **{f"Default, seed {seed}": each["all"] for seed, each in seeded.items()},
        "Default, unseen items, mean of three": _mean([each["unseen"] for each in seeded.values()]),
        **{name: experiments.tasks(recipe)["all"] for name, recipe in recipes.items()},
        "Popularity": tasks.popularity_scores(experiments.eval_set).row(experiments.eval_set),
        "Raw cosine": tasks.cosine_scores(features, experiments.eval_set).row(experiments.eval_set),
    }
    yield "## Compatibility, fill-in-the-blank and retrieval"
    yield table(rows, "model")
    yield protocol(experiments.eval_set.notes | {"preset of the paper's models": experiments.size})
    baselines = (
        "OutfitTransformer, with USCM's negatives",
        "USCM without robust negatives",
        "Separate models",
    )
    yield verdicts(
        rows, [("USCM", r, m) for r in baselines for m in ("auc", "fitb_suggest", "recall_10")]
    )


def look_tables(experiments: Experiments) -> Iterator[str]:
    paper, baseline, searched = (
        experiments.paper(),
        experiments.paper("outfit-transformer"),
        methods.searched,
    )
    ours = "LE-MCTS, M = 100"
    free = {
        "Random": experiments.looks(paper, methods.at_random),
        "LE-MCTS, M = 1": experiments.looks(paper, searched, rules="none", simulations=1),
        "LE-MCTS, M = 10": experiments.looks(paper, searched, rules="none", simulations=10),
        ours: experiments.looks(paper, searched, rules="none"),
        "Beam search": experiments.looks(paper, methods.beam_search),
        "Reranking": experiments.looks(paper, methods.reranking),
        "Separate models, M = 100": experiments.looks(
            experiments.paper(separate=True), searched, rules="none"
        ),
        "Type-aware": experiments.looks(preset("type-aware"), methods.best_of_samples),
        "OutfitTransformer": experiments.looks(baseline, searched, rules="none", simulations=1),
        "Default, without its prior": experiments.looks(preset(), searched, rules="none"),
    }
    if vlm := experiments.vlm:  # its answers are kept in a file of their own
        free["VLLM"] = experiments.seed_set.measure(
            vlm.looks(experiments.stylist(paper), experiments.seed_set.seeds)
        )
    ruled = {
        "Default": experiments.looks(preset(), searched),
        "Default, greedy": experiments.looks(preset(), searched, simulations=1),
        "USCM, M = 100": experiments.looks(paper, searched),
        "OutfitTransformer": experiments.looks(baseline, searched, simulations=1),
        "Stylists": experiments.seed_set.measure(experiments.seed_set.outfits),
    }
    seed_set = experiments.seed_set
    yield "## Looks without rules"
    yield table(free, "method")
    yield verdicts(
        free,
        [
            *((ours, r, "s_neural") for r in ("Type-aware", "OutfitTransformer", "LE-MCTS, M = 1")),
            *((ours, r, "category_jsd") for r in ("Random", "OutfitTransformer", "Beam search")),
            *((ours, "Separate models, M = 100", m) for m in ("category_jsd", "s_valid")),
            ("Reranking", ours, "category_jsd"),
            (ours, "Reranking", "s_neural"),
        ],
    )
    yield "## Looks under the wearability rules"
    yield table(ruled, "method")
    yield (
        f"One seed from each of {len(seed_set.seeds)} {experiments.split} outfits. "
        "S_valid leaves out "
        f"the {seed_set.broken.sum()} seeds that already break its rule, and JSD leaves out the "
        "category `other`."
    )


def _mean(rows: list[Row]) -> Row:
    figures = {name: [each for row in rows if (each := row[name])] for name in rows[0]}
    return {
        name: {"value": float(np.mean([each["value"] for each in some]))} if some else None
        for name, some in figures.items()
    }
