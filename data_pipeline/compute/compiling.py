"""`jax.jit` for the project's outermost programs, with the settings that suit them on a CPU."""

import functools
from collections.abc import Callable
from typing import Any

import jax

CPU_OPTIONS: dict[str, Any] = {
    # By default the product library also takes reductions, and computes a product's fused inputs
    # again for every tile: attention's gradient is then twenty times slower.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
    "xla_cpu_prefer_vector_width": 512,
}


def compiled(function: Callable[..., Any], **jit_options: Any) -> Callable[..., Any]:
    """Like `jax.jit`, but the result cannot be called inside another jitted function."""

    @functools.cache
    def jitted() -> Callable[..., Any]:  # on first use: `jax.distributed` must start before XLA
        return jax.jit(function, compiler_options=known_options(), **jit_options)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if jax.default_backend() == "cpu":
            return jitted()(*args, **kwargs)
        with jax.default_matmul_precision("highest"):  # or else float32 would mean TF32
            return jitted()(*args, **kwargs)

    return call


@functools.cache
def known_options() -> dict[str, Any]:
    """CPU_OPTIONS if this jaxlib has them. They change speed only, and are not a stable API."""
    if jax.default_backend() != "cpu":
        return {}
    try:
        jax.jit(lambda: 0, compiler_options=CPU_OPTIONS)()
    except jax.errors.JaxRuntimeError:
        return {}
    return CPU_OPTIONS
