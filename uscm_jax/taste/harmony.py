"""Measured colours as the critic reads them: inputs of about unit size, by `colours.NAMES`."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

_USUAL = np.float32([55, 3, 7, 55, 3, 7, 15, 92, 0, 2, 12, 5, 28, 60, 55])
_SPREAD = np.float32([55, 25, 28, 50, 22, 25, 35, 10, 3, 6, 16, 8, 28, 45, 35])


def of_one(colours: Float[Array, "U 15"]) -> Float[Array, "U 16"]:
    chroma = _length(colours[:, 1:3])
    return jnp.column_stack([(colours - _USUAL[None]) / _SPREAD[None], chroma / 25])


def of_two(one: Float[Array, "... 15"], other: Float[Array, "... 15"]) -> Float[Array, "... 16"]:
    """Peaks at several distances, so that a match, a near miss and a contrast can each count."""
    gap = one - other
    distance = _length(gap[..., :3])
    chromas = _length(one[..., 1:3]), _length(other[..., 1:3])
    paler, brighter = jnp.minimum(*chromas), jnp.maximum(*chromas)
    hue = _length(one[..., 1:3] / chromas[0][..., None] - other[..., 1:3] / chromas[1][..., None])
    vivid = 4 * paler / (paler + 12)  # the hue of a grey says nothing
    echo = jnp.minimum(
        _length(one[..., :3] - other[..., 3:6]), _length(one[..., 3:6] - other[..., :3])
    )
    parts = [
        *(distance / 40, jnp.abs(gap[..., 0]) / 30, _length(gap[..., 1:3]) / 30),
        *(paler / 15, brighter / 30),
        *(2 * _peak(distance, *x) for x in ((0, 10), (10, 10), (22, 14))),
        *(vivid * _peak(hue, *x) for x in ((0, 0.25), (0.3, 0.3), (0.8, 0.5), (1.6, 0.8))),
        vivid * _peak(distance, 0, 14),
        vivid * _peak(hue, 0, 0.6) * (1 - _peak(distance, 0, 16)),
        2 * _peak(echo, 0, 22),  # one's main colour is the other's second
        _length(gap[..., 7:10]) / 12,  # of the backdrops
    ]
    return jnp.stack(parts, axis=-1)


def _length(x: Float[Array, "... _"]) -> Float[Array, "..."]:
    return jnp.sqrt(sum(jnp.square(x[..., at]) for at in range(x.shape[-1])) + 1e-3)


def _peak(x: Array, centre: float, reach: float) -> Array:
    return jnp.maximum(1 - jnp.abs(x - centre) / reach, 0)
