"""Digests of the code itself, so that nothing made by other code is taken for its work."""

import functools
from pathlib import Path

from data_pipeline.io.files import file_digest, fingerprint

PACKAGES = ("uscm_jax", "mcts", "data_pipeline")
NO_PART_IN_MEASURING = ("cli", "server", "pages", "study", "ingest", "sources")
NO_PART_IN_TRAINING = (*NO_PART_IN_MEASURING, "report", "evaluation", "editing")


def training_digest() -> str:
    return _digest(NO_PART_IN_TRAINING)


def measuring_digest() -> str:
    return _digest(NO_PART_IN_MEASURING)


@functools.cache
def _digest(without: tuple[str, ...]) -> str:
    """Of all three packages, less these folders."""
    root = Path(__file__).parents[2]
    paths = (x for name in PACKAGES for x in sorted((root / name).rglob("*")))
    return fingerprint(
        [
            file_digest(x)
            for x in paths
            if x.suffix in (".py", ".toml", ".safetensors") and x.parent.name not in without
        ]
    )
