"""The frozen first step of every model: features to unit length, and perhaps whitened.

ResNet's four stages are treated apart, so that what is said of one stage stays true of it.
"""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from data_pipeline.encoders.resnet import STAGES


def unit(x: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.square(x).sum(-1, keepdims=True) + 1e-12)


def stages(features: Any) -> list[Any]:
    """Features [U, F] as ResNet's stages if they have that width, or else as a single stage."""
    ends = np.cumsum((0, *STAGES)) if features.shape[1] == sum(STAGES) else (0, features.shape[1])
    return [features[:, start:end] for start, end in itertools.pairwise(ends)]


def whitening(features: np.ndarray, strength: float) -> dict[str, np.ndarray]:
    """Each stage's centre, and a matrix that raises each axis's variance to 1 - `strength`."""
    statistics = {}
    for number, stage in enumerate(stages(np.asarray(features, np.float32))):
        rows = stage / (np.linalg.norm(stage, axis=1, keepdims=True) + 1e-12)
        centre = rows.mean(0, keepdims=True)
        variance, axes = np.linalg.eigh(np.float64((rows - centre).T @ (rows - centre) / len(rows)))
        scale = (np.abs(variance) + 0.01 * variance.mean() + 1e-12) ** (-strength / 2)
        statistics[f"centre_{number}"] = centre
        statistics[f"matrix_{number}"] = np.float32(axes * scale @ axes.T)
    return statistics


def whitened(features: jax.Array, statistics: Any) -> jax.Array:
    """[U, F] whose elements have a mean square of 1."""
    parts = [
        unit((unit(stage) - statistics[f"centre_{n}"]) @ statistics[f"matrix_{n}"])
        * stage.shape[1] ** 0.5
        for n, stage in enumerate(stages(features))
    ]
    return jnp.concatenate(parts, axis=1)
