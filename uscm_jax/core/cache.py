"""The folder for what can be derived again but is slow to."""

from pathlib import Path

import jax
import platformdirs


def folder() -> Path:
    return platformdirs.user_cache_path("uscm-jax")


def keep_compiled_programs() -> None:
    """Turns on JAX's persistent cache, unless the user has set one. For commands, not imports."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(folder() / "programs"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
