"""Matrix products with bfloat16 inputs and float32 results, for every network in the project.

Only the products are narrowed. On a CPU, a bfloat16 result is slower than float32 throughout.
"""

import functools
from pathlib import Path
from typing import Any, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import PyTree

Dtype = Literal["float32", "bfloat16"]


def fastest_dtype() -> Dtype:
    """bfloat16 where the hardware multiplies it natively."""
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        cpu = Path("/proc/cpuinfo")
        is_native = cpu.exists() and "avx512_bf16" in cpu.read_text()
    else:  # NVIDIA's cards only emulate it before Ampere, which is capability 8
        major = str(getattr(device, "compute_capability", "")).partition(".")[0]
        is_native = not major.isdigit() or int(major) >= 8
    return "bfloat16" if is_native else "float32"


def precision_of(dtype: Dtype) -> str:
    """float32 must not become TF32 on a GPU, and bfloat16 must stay one pass."""
    return "highest" if dtype == "float32" else "default"


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def product(x: jax.Array, y: jax.Array, dtype: Dtype) -> jax.Array:
    """x [..., I] times y [I, O] in float32, from inputs rounded to `dtype`, gradients included."""
    rows = x.astype(dtype).reshape(-1, len(y))
    result = jnp.dot(
        rows, y.astype(dtype), precision=precision_of(dtype), preferred_element_type=jnp.float32
    )
    return result.reshape(*x.shape[:-1], -1)


def _forward(x: jax.Array, y: jax.Array, dtype: Dtype) -> tuple[jax.Array, Any]:
    return product(x, y, dtype), (x.astype(dtype), y.astype(dtype))


def _backward(dtype: Dtype, inputs: Any, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, y = inputs
    rows, grads = x.reshape(-1, len(y)), grad.reshape(-1, y.shape[1])
    # A CPU computes these in float32. Forcing a layout that avoids that fails for some shapes.
    return product(grad, y.T, dtype), product(rows.T, grads, dtype)


product.defvjp(_forward, _backward)


class Linear(nn.Module):
    """A dense layer on `product`."""

    width: int
    dtype: Dtype = "float32"
    use_bias: bool = True

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (x.shape[-1], self.width))
        y = product(x, kernel, self.dtype)
        if not self.use_bias:
            return y
        return y + jnp.broadcast_to(self.param("bias", nn.initializers.zeros, self.width), y.shape)


def narrow_kernels(params: PyTree, dtype: Dtype) -> Any:
    """Rounds every `Linear` kernel once, so that inference does not do it at each call."""

    def narrow(path: Any, leaf: jax.Array) -> jax.Array:
        return leaf.astype(dtype) if path[-1].key == "kernel" and leaf.ndim == 2 else leaf

    return jax.tree.map_with_path(narrow, params)
