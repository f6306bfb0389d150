"""Outfit generation with USCM and LE-MCTS."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from data_pipeline.errors import InputError
    from data_pipeline.prepare import prepare
    from uscm_jax.diagnosis import Diagnosis
    from uscm_jax.evaluation.summary import evaluate
    from uscm_jax.looks import Look, Results
    from uscm_jax.revision import Revision
    from uscm_jax.stylist import Stylist
    from uscm_jax.training.loop import fit
    from uscm_jax.training.presets import preset

__all__ = [
    "Diagnosis",
    "InputError",
    "Look",
    "Results",
    "Revision",
    "Stylist",
    "evaluate",
    "fit",
    "prepare",
    "preset",
]

_HOMES = {
    "Diagnosis": "uscm_jax.diagnosis",
    "InputError": "data_pipeline.errors",
    "Look": "uscm_jax.looks",
    "Results": "uscm_jax.looks",
    "Revision": "uscm_jax.revision",
    "Stylist": "uscm_jax.stylist",
    "evaluate": "uscm_jax.evaluation.summary",
    "fit": "uscm_jax.training.loop",
    "prepare": "data_pipeline.prepare",
    "preset": "uscm_jax.training.presets",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `uscm --help` does not wait for JAX.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
