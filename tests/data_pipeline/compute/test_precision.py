import re
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import pytest

from data_pipeline.compute.precision import fastest_dtype, product


@pytest.mark.parametrize(
    ("capability", "dtype"), [("7.5", "float32"), ("8.0", "bfloat16"), ("12.0", "bfloat16")]
)
def test_bfloat16_is_chosen_only_on_a_card_that_has_it(monkeypatch, capability, dtype):
    card = SimpleNamespace(platform="gpu", compute_capability=capability)
    monkeypatch.setattr(jax, "local_devices", lambda: [card])
    assert fastest_dtype() == dtype


@pytest.mark.parametrize(("dtype", "marks"), [("float32", 3), ("bfloat16", 0)])
def test_only_float32_products_ask_for_the_highest_precision(dtype, marks):
    both_ways = jax.value_and_grad(lambda x, y: product(x, y, dtype).sum(), (0, 1))
    with jax.default_matmul_precision("highest"):
        program = jax.jit(both_ways).lower(jnp.ones((2, 3)), jnp.ones((3, 4))).as_text()
    assert len(re.findall("dot_general.*HIGHEST", program)) == marks
