"""Outfit generation with USCM and LE-MCTS."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from data_pipeline.errors import InputError
    from data_pipeline.prepare import prepare
    from data_pipeline.sources.wardrobe import draw_wardrobe
    from uscm_jax.diagnosis import Diagnosis
    from uscm_jax.evaluation.summary import evaluate
    from uscm_jax.looks import Look, Results
    from uscm_jax.report.writing import write_report
    from uscm_jax.revision import Revision
    from uscm_jax.rules import Rules
    from uscm_jax.stylist import Stylist
    from uscm_jax.training.loop import fit
    from uscm_jax.training.presets import preset

__all__ = [
    "Diagnosis",
    "InputError",
    "Look",
    "Results",
    "Revision",
    "Rules",
    "Stylist",
    "draw_wardrobe",
    "evaluate",
    "fit",
    "prepare",
    "preset",
    "write_report",
]

_HOMES = {
    "Diagnosis": "uscm_jax.diagnosis",
    "InputError": "data_pipeline.errors",
    "Look": "uscm_jax.looks",
    "Results": "uscm_jax.looks",
    "Revision": "uscm_jax.revision",
    "Rules": "uscm_jax.rules",
    "Stylist": "uscm_jax.stylist",
    "draw_wardrobe": "data_pipeline.sources.wardrobe",
    "evaluate": "uscm_jax.evaluation.summary",
    "fit": "uscm_jax.training.loop",
    "prepare": "data_pipeline.prepare",
    "preset": "uscm_jax.training.presets",
    "write_report": "uscm_jax.report.writing",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `uscm --help` does not wait for JAX.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
