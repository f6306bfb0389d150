"""How much work a device gets at once. Sizes are tuned for a CPU, and scaled here for others."""

ACCELERATOR_SCALE = 8


def scale() -> int:
    import jax

    return 1 if jax.default_backend() == "cpu" else ACCELERATOR_SCALE
