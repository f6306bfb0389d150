"""Putting the report together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import replacing
from data_pipeline.io.folders import FolderFormat, Manifest
from data_pipeline.store.prepared import PreparedData
from uscm_jax.report import mcn_tables, search_figures, uscm_tables
from uscm_jax.report.experiments import Experiments

REPORT = FolderFormat("uscm-report", Manifest, "uscm report")
SECTIONS = {
    "tasks": uscm_tables.task_tables,
    "looks": uscm_tables.look_tables,
    "steps": search_figures.step_figure,
    "budget": search_figures.budget_curve,
    "zero-shot": search_figures.zero_shot,
    "mcn": mcn_tables.mcn_tables,
    "ablations": mcn_tables.mcn_ablations,
    "repair": mcn_tables.repair_tables,
}


def write_report(
    data: Path | str,
    out: Path | str,
    *,
    sections: Sequence[str] = (),
    other: Path | str | None = None,
    **options: Any,
) -> Path:
    """Writes `out`/report.md with the named sections, or with all, training what is missing.

    `other` is a prepared folder for zero-shot generation. The options are fields of `Experiments`.
    """
    second = PreparedData.open(other) if other else None
    experiments = Experiments(PreparedData.open(data), Path(out), other=second, **options)
    if unknown := set(sections) - set(SECTIONS):
        raise InputError("--sections", f"{min(unknown)!r} is unknown", f"use {', '.join(SECTIONS)}")
    with REPORT.claim(experiments.folder):
        REPORT.write(experiments.folder, Manifest())
        blocks = [block for name in sections or SECTIONS for block in SECTIONS[name](experiments)]
        with replacing(experiments.folder / "report.md") as file:
            file.write("\n\n".join(["# Report", _method(experiments), *blocks]) + "\n")
    return experiments.folder / "report.md"


def _method(experiments: Experiments) -> str:
    return (
        f"Models are measured on the {experiments.split} split, as the mean of "
        f"{experiments.training_seeds} training seeds. ± covers the questions and, with "
        "several, the seeds. S_neural rests on one judge, and no verdict is corrected for the "
        "number of claims."
    )
