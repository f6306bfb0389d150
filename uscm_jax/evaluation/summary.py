"""All that `uscm evaluate` says of a run."""

from pathlib import Path
from typing import Any

from uscm_jax.evaluation import repair, tables, tasks
from uscm_jax.evaluation.exam import Exam
from uscm_jax.evaluation.judge import judge_of
from uscm_jax.evaluation.looks import Brief
from uscm_jax.evaluation.methods import searched
from uscm_jax.seen import Seen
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
    exam = Exam.set(data, Seen.read(run.folder), split, questions, within)
    marks, scorer = tasks.model_marks(stylist, exam), judge_of(data, judge)
    features = data.features() if run.recipe.model.reads_photos else stylist.features
    summary: dict[str, Any] = {
        "protocol": dict(exam.notes),
        "tasks": {
            "model": marks.row(exam),
            "model, unseen items": marks.row(exam, unseen_only=True),
            "popularity": tasks.popularity_marks(exam).row(exam),
            "raw cosine": tasks.cosine_marks(features.values, exam).row(exam),
        },
    }
    if stylist.index.model.has_policy and len(exam.outfits):
        brief = Brief.draw(exam.outfits, data.catalog.categories, scorer.index if scorer else None)
        summary["protocol"] |= {"seeds": len(brief.seeds), "broken_seeds": int(brief.broken.sum())}
        if len(brief.seeds):
            looks = {
                "model": searched(stylist, brief.seeds),
                "model, greedy": searched(stylist, brief.seeds, simulations=1),
                "model, no rules": searched(stylist, brief.seeds, rules="none"),
                "stylists": brief.outfits,
            }
            summary["looks"] = {name: brief.measure(sets) for name, sets in looks.items()}
    if suspects := repair.diagnosis_rows(stylist, exam):
        summary["diagnosis"] = suspects
        if scorer:
            summary["revision"] = {"model": repair.revision_row(stylist, exam, scorer.index)}
    return summary


def as_text(summary: dict[str, Any]) -> str:
    parts = [tables.table(rows, name) for name, rows in summary.items() if name != "protocol"]
    return "\n\n".join([*parts, tables.protocol(summary["protocol"])])
