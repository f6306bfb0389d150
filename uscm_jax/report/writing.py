"""Putting the report together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from data_pipeline.errors import InputError
from data_pipeline.files import FolderFormat, replacing
from data_pipeline.store import PreparedData
from uscm_jax.report import diagnosing, generating, searching
from uscm_jax.report.workshop import Workshop

REPORT = FolderFormat("uscm-report", version=1, made_by="uscm report")
SECTIONS = {
    "tasks": generating.task_tables,
    "looks": generating.look_tables,
    "steps": searching.step_figure,
    "budget": searching.budget_curve,
    "zero-shot": searching.zero_shot,
    "mcn": diagnosing.mcn_tables,
    "ablations": diagnosing.mcn_ablations,
    "repair": diagnosing.repair_tables,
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

    `other` is a prepared folder for zero-shot generation. The options are fields of `Workshop`.
    """
    second = PreparedData.open(other) if other else None
    shop = Workshop(PreparedData.open(data), Path(out), other=second, **options)
    if unknown := set(sections) - set(SECTIONS):
        raise InputError("--sections", f"{min(unknown)!r} is unknown", f"use {', '.join(SECTIONS)}")
    with REPORT.claim(shop.folder):
        REPORT.write(shop.folder, {})
        blocks = [block for name in sections or SECTIONS for block in SECTIONS[name](shop)]
        with replacing(shop.folder / "report.md") as file:
            file.write("\n\n".join(["# Report", *blocks]) + "\n")
    return shop.folder / "report.md"
