"""Outfit generation with USCM and LE-MCTS."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from data_pipeline.ingest.prepare import prepare as prepare
    from data_pipeline.io.errors import InputError as InputError
    from data_pipeline.sources.wardrobe import draw_wardrobe as draw_wardrobe
    from uscm_jax.editing.diagnosis import Diagnosis as Diagnosis
    from uscm_jax.editing.revision import Revision as Revision
    from uscm_jax.evaluation.summary import evaluate as evaluate
    from uscm_jax.generation.looks import Look as Look
    from uscm_jax.generation.options import Options as Options
    from uscm_jax.pages.notebook import Results as Results
    from uscm_jax.report.writing import write_report as write_report
    from uscm_jax.rules.options import Rules as Rules
    from uscm_jax.rules.status import Status as Status
    from uscm_jax.runs.presets import preset as preset
    from uscm_jax.stylist import Stylist as Stylist
    from uscm_jax.training.loop import fit as fit

_HOMES = {
    "Diagnosis": "uscm_jax.editing.diagnosis",
    "InputError": "data_pipeline.io.errors",
    "Look": "uscm_jax.generation.looks",
    "Options": "uscm_jax.generation.options",
    "Results": "uscm_jax.pages.notebook",
    "Revision": "uscm_jax.editing.revision",
    "Rules": "uscm_jax.rules.options",
    "Status": "uscm_jax.rules.status",
    "Stylist": "uscm_jax.stylist",
    "draw_wardrobe": "data_pipeline.sources.wardrobe",
    "evaluate": "uscm_jax.evaluation.summary",
    "fit": "uscm_jax.training.loop",
    "prepare": "data_pipeline.ingest.prepare",
    "preset": "uscm_jax.runs.presets",
    "write_report": "uscm_jax.report.writing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `uscm --help` does not wait for JAX.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
