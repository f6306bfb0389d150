"""The frozen first step of every model: features to unit length, and perhaps whitened.

The stages of an encoder such as ResNet are treated apart, so that what is said of one stage stays
true of it.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, PyTree

from data_pipeline.store.centres import unit_rows


def unit(x: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.square(x).sum(-1, keepdims=True) + 1e-12)


def stages(features: Float[Any, "U F"], widths: Sequence[int]) -> list[Any]:
    """The features cut into stages of these widths. With no widths, they are a single stage."""
    ends = np.cumsum((0, *(widths or features.shape[1:])))
    return [features[:, start:end] for start, end in itertools.pairwise(ends)]


def whitening(
    features: Float[np.ndarray, "N F"], widths: Sequence[int], strength: float
) -> dict[str, np.ndarray]:
    """Each stage's centre, and a matrix that raises each axis's variance to 1 - `strength`."""
    statistics = {}
    for number, stage in enumerate(stages(np.asarray(features, np.float32), widths)):
        rows = unit_rows(stage)
        centre = rows.mean(0, keepdims=True)
        variance, axes = np.linalg.eigh(np.float64((rows - centre).T @ (rows - centre) / len(rows)))
        scale = (np.abs(variance) + 0.01 * variance.mean() + 1e-12) ** (-strength / 2)
        statistics[f"centre_{number}"] = centre
        statistics[f"matrix_{number}"] = np.float32(axes * scale @ axes.T)
    return statistics


def whitened(features: jax.Array, widths: Sequence[int], statistics: PyTree) -> jax.Array:
    """[U, F] whose elements have a mean square of 1."""
    parts = [
        unit((unit(stage) - statistics[f"centre_{n}"]) @ statistics[f"matrix_{n}"])
        * stage.shape[1] ** 0.5
        for n, stage in enumerate(stages(features, widths))
    ]
    return jnp.concatenate(parts, axis=1)
