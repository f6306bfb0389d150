"""Outfit generation with USCM and LE-MCTS."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from data_pipeline.errors import InputError
    from data_pipeline.prepare import prepare
    from uscm_jax.looks import Look, Looks
    from uscm_jax.stylist import Stylist
    from uscm_jax.training.loop import fit
    from uscm_jax.training.presets import preset

__all__ = ["InputError", "Look", "Looks", "Stylist", "fit", "prepare", "preset"]

_HOMES = {
    "InputError": "data_pipeline.errors",
    "Look": "uscm_jax.looks",
    "Looks": "uscm_jax.looks",
    "Stylist": "uscm_jax.stylist",
    "fit": "uscm_jax.training.loop",
    "prepare": "data_pipeline.prepare",
    "preset": "uscm_jax.training.presets",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `uscm --help` does not wait for JAX.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
