"""All that `uscm evaluate` says of a run."""

from pathlib import Path
from typing import Any

from uscm_jax.evaluation import repair, tables, tasks
from uscm_jax.evaluation.evaluation_set import EvaluationSet
from uscm_jax.evaluation.judge import judge_of
from uscm_jax.evaluation.looks import SeedSet
from uscm_jax.evaluation.methods import searched
from uscm_jax.runs.seen import Seen
from uscm_jax.stylist import Stylist


def evaluate(
    stylist: Stylist,
    *,
    split: str = "test",
    questions: Path | str | None = None,
    within: str | None = None,
    judge: Path | str | None = None,
) -> dict[str, Any]:
    """Measures a run on held-out outfits. Each figure has a `value`, a `low` and a `high`.

    Args:
        stylist: the run and the data.
        split: whose outfits and questions to use.
        questions: a folder of questions, in place of the data set's own or drawn ones.
        within: draws questions whose wrong items share this column with the right one.
        judge: a run that scores the looks; one is trained when absent.
    """
    data, run = stylist.data, stylist.run
    eval_set = EvaluationSet.of(data, Seen.read(run.folder), split, questions, within)
    scores = tasks.model_scores(stylist, eval_set)
    scorer = judge_of(data, judge)
    features = data.features() if run.recipe.model.reads_photos else stylist.features
    summary: dict[str, Any] = {
        "protocol": dict(eval_set.notes),
        "tasks": {
            "model": scores.row(eval_set),
            "model, unseen items": scores.row(eval_set, unseen_only=True),
            "popularity": tasks.popularity_scores(eval_set).row(eval_set),
            "raw cosine": tasks.cosine_scores(features.values, eval_set).row(eval_set),
        },
    }
    if stylist.index.embedding.popularity is not None:
        plain = tasks.model_scores(stylist, eval_set, popularity=False)
        summary["tasks"] |= {
            "model, match alone": plain.row(eval_set),
            "model, match alone, unseen items": plain.row(eval_set, unseen_only=True),
        }
    if stylist.index.model.has_policy and len(eval_set.outfits):
        seed_set = SeedSet.draw(
            eval_set.outfits, data.catalog.categories, scorer.index if scorer else None
        )
        summary["protocol"] |= {
            "seeds": len(seed_set.seeds),
            "broken_seeds": int(seed_set.broken.sum()),
        }
        if len(seed_set.seeds):
            looks = {
                "model": searched(stylist, seed_set.seeds),
                "model, greedy": searched(stylist, seed_set.seeds, simulations=1),
                "model, no rules": searched(stylist, seed_set.seeds, rules="none"),
                "stylists": seed_set.outfits,
            }
            summary["looks"] = {name: seed_set.measure(sets) for name, sets in looks.items()}
    if suspects := repair.diagnosis_rows(stylist, eval_set):
        summary["diagnosis"] = suspects
        if scorer:
            summary["revision"] = {"model": repair.revision_row(stylist, eval_set, scorer.index)}
    return summary


def as_text(summary: dict[str, Any]) -> str:
    parts = [tables.table(rows, name) for name, rows in summary.items() if name != "protocol"]
    return "\n\n".join([*parts, tables.protocol(summary["protocol"])])
