"""The USCM paper's tables. Each section yields blocks of Markdown."""

import functools
from collections.abc import Iterator

from uscm_jax.evaluation import methods, tasks
from uscm_jax.evaluation.tables import protocol, table
from uscm_jax.models.baselines import TypeAware
from uscm_jax.report.claims import verdicts
from uscm_jax.report.experiments import Experiments
from uscm_jax.report.tuning import tuned, tuning_table
from uscm_jax.runs.inputs import features_for
from uscm_jax.runs.presets import preset
from uscm_jax.runs.recipe import Recipe


def paper(experiments: Experiments) -> Recipe:
    return tuned(experiments, preset("uscm", experiments.size))


def type_aware(experiments: Experiments) -> tuple[Experiments, Recipe]:
    """With USCM's features, replacements and schedule, and where to train it so."""
    uscm = preset("uscm", experiments.size)
    alike = experiments.on(encoder=features_for(uscm.model, experiments.data, None).encoder)
    return alike, uscm.changed(model=TypeAware(), swaps=1, look_alikes=0)


def task_tables(experiments: Experiments) -> Iterator[str]:
    uscm, baselines = paper(experiments), _outfit_transformers(experiments)
    rivals = {
        "USCM without robust negatives": uscm.changed(look_alikes=0),
        "Separate models": uscm.changed(separate=True),
        **{name: tuned(experiments, recipe) for name, recipe in baselines.items()},
    }
    eval_set, features = experiments.eval_set, features_for(uscm.model, experiments.data, None)
    rows = {
        "Default": experiments.tasks(preset(), popularity=True),
        "Default, match alone": experiments.tasks(preset()),
        **{name: experiments.tasks(x) for name, x in ({"USCM": uscm} | rivals).items()},
        "Popularity": tasks.popularity_scores(eval_set).row(eval_set),
        "Raw cosine": tasks.cosine_scores(features.values, eval_set).row(eval_set),
    }
    yield "## Compatibility, fill-in-the-blank and retrieval"
    yield table(rows, "model")
    yield protocol(eval_set.notes | {"preset of the paper's models": experiments.size})
    yield verdicts(
        rows, [("USCM", r, m) for r in rivals for m in ("auc", "fitb_policy", "recall_10")]
    )
    yield from tuning_table(experiments, {"USCM": preset("uscm", experiments.size)} | baselines)


def look_tables(experiments: Experiments) -> Iterator[str]:
    uscm, searched, ours = paper(experiments), methods.searched, "LE-MCTS, M = 100"
    free = functools.partial(experiments.looks, method=searched, rules="none")
    baselines = {x: tuned(experiments, y) for x, y in _outfit_transformers(experiments).items()}
    alike, pairwise = type_aware(experiments)
    rows = {
        ours: free(uscm),
        "LE-MCTS, M = 10": free(uscm, simulations=10),
        "LE-MCTS, M = 1": free(uscm, simulations=1),
        "Beam search": experiments.looks(uscm, methods.beam_search),
        "Reranking": experiments.looks(uscm, methods.reranking),
        "Separate models, M = 100": free(uscm.changed(separate=True)),
        **{name: free(recipe, simulations=1) for name, recipe in baselines.items()},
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
        "USCM, M = 100": experiments.looks(uscm, searched),
        "Stylists": seed_set.measure(seed_set.outfits),
    }
    yield "## Looks without rules"
    yield table(rows, "method")
    yield verdicts(
        rows,
        [
            *((ours, r, "s_neural") for r in ("Type-aware", *baselines, "LE-MCTS, M = 1")),
            *((ours, r, "s_neural") for r in ("LE-MCTS, M = 10", "Beam search", "Reranking")),
            *((ours, r, "category_jsd") for r in ("Random", *baselines, "Beam search")),
            ("Reranking", ours, "category_jsd"),
            *((ours, "Separate models, M = 100", m) for m in ("category_jsd", "s_valid")),
        ],
    )
    yield from tuning_table(alike, {"Type-aware": pairwise})
    yield "## Looks under the wearability rules"
    yield table(ruled, "method")
    yield (
        f"One seed from each of {len(seed_set.seeds)} {experiments.split} outfits. S_valid leaves "
        f"out the {seed_set.broken.sum()} seeds that already break its rule, and JSD leaves out "
        "the category `other`. Own value is each model's own, and compares its searches only."
    )


def _outfit_transformers(experiments: Experiments) -> dict[str, Recipe]:
    """The second differs from separate models in its ranking loss alone."""
    own, uscm = (preset(model, experiments.size) for model in ("outfit-transformer", "uscm"))
    return {
        "OutfitTransformer": own,
        "OutfitTransformer, with USCM's negatives": own.changed(
            swaps=uscm.swaps, look_alikes=uscm.look_alikes
        ),
    }
