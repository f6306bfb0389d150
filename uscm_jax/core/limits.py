"""Bounds on options, above any real use, so that a slip is refused at once."""

from data_pipeline.io.errors import InputError

LIMITS = {
    "simulations": (1, 5000),
    "looks": (1, 100),
    "max_items": (2, 12),
    "top": (1, 1000),
    "max_swaps": (0, 32),
    "shards": (1, 10_000),
}


def check_limits(**values: int) -> None:
    for name, value in values.items():
        least, most = LIMITS[name]
        if not least <= value <= most:
            raise InputError(name, f"{value} is out of range", f"give {least} to {most}")
