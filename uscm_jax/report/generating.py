"""The USCM paper's tables. Each section yields blocks of Markdown."""

from collections.abc import Iterator

import numpy as np

from uscm_jax.evaluation import methods, tasks
from uscm_jax.evaluation.metrics import Row
from uscm_jax.evaluation.tables import protocol, table
from uscm_jax.inputs import features_for
from uscm_jax.report.claims import verdicts
from uscm_jax.report.workshop import Workshop
from uscm_jax.training.presets import preset

TRAINING_SEEDS = (0, 1, 2)


def task_tables(shop: Workshop) -> Iterator[str]:
    seeded = {seed: shop.tasks(preset().changed(random_seed=seed)) for seed in TRAINING_SEEDS}
    recipes = {
        "USCM": shop.paper(),
        "USCM without robust negatives": shop.paper(look_alikes=0),
        "Separate models": shop.paper(separate=True),
        "OutfitTransformer": shop.paper("outfit-transformer"),
        "Type-aware": preset("type-aware"),
        "The judge": preset("outfit-transformer", "judge"),
    }
    features = features_for(preset().model, shop.data, None).values
    rows = {
        "Default, mean of three": _mean([each["all"] for each in seeded.values()]),
        **{f"Default, seed {seed}": each["all"] for seed, each in seeded.items()},
        "Default, unseen items, mean of three": _mean([each["unseen"] for each in seeded.values()]),
        **{name: shop.tasks(recipe)["all"] for name, recipe in recipes.items()},
        "Popularity": tasks.popularity_marks(shop.exam).row(shop.exam),
        "Raw cosine": tasks.cosine_marks(features, shop.exam).row(shop.exam),
    }
    yield "## Compatibility, fill-in-the-blank and retrieval"
    yield table(rows, "model")
    yield protocol(shop.exam.notes | {"preset of the paper's models": shop.size})
    rivals = "OutfitTransformer", "USCM without robust negatives", "Separate models"
    yield verdicts(
        rows, [("USCM", r, m) for r in rivals for m in ("auc", "fitb_suggest", "recall_10")]
    )


def look_tables(shop: Workshop) -> Iterator[str]:
    paper, rival, searched = shop.paper(), shop.paper("outfit-transformer"), methods.searched
    ours = "LE-MCTS, M = 100"
    free = {
        "Random": shop.looks(paper, methods.at_random),
        "LE-MCTS, M = 1": shop.looks(paper, searched, rules="none", simulations=1),
        "LE-MCTS, M = 10": shop.looks(paper, searched, rules="none", simulations=10),
        ours: shop.looks(paper, searched, rules="none"),
        "Beam search": shop.looks(paper, methods.beam_search),
        "Reranking": shop.looks(paper, methods.reranking),
        "Separate models, M = 100": shop.looks(shop.paper(separate=True), searched, rules="none"),
        "Type-aware": shop.looks(preset("type-aware"), methods.best_of_samples),
        "OutfitTransformer": shop.looks(rival, searched, rules="none", simulations=1),
        "Default": shop.looks(preset(), searched, rules="none"),
    }
    if adviser := shop.adviser:  # its answers are kept in a file of their own
        free["VLLM"] = shop.brief.measure(adviser.looks(shop.stylist(paper), shop.brief.seeds))
    ruled = {
        "Default": shop.looks(preset(), searched),
        "Default, greedy": shop.looks(preset(), searched, simulations=1),
        "USCM, M = 100": shop.looks(paper, searched),
        "OutfitTransformer": shop.looks(rival, searched, simulations=1),
        "Stylists": shop.brief.measure(shop.brief.outfits),
    }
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
        f"One seed from each of {len(shop.brief.seeds)} {shop.split} outfits. S_valid leaves out "
        f"the {shop.brief.broken.sum()} seeds that already break its rule, and JSD leaves out the "
        "category `other`."
    )


def _mean(rows: list[Row]) -> Row:
    figures = {name: [each for row in rows if (each := row[name])] for name in rows[0]}
    return {
        name: {"value": float(np.mean([each["value"] for each in some]))} if some else None
        for name, some in figures.items()
    }
