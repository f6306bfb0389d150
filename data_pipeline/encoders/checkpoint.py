"""A Hugging Face checkpoint, by hub name or folder."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open

from data_pipeline.encoders.base import (
    KNOWN,
    REVISIONS,
    SHARDS,
    WEIGHTS_FILE,
    Identity,
    weight_files,
)
from data_pipeline.io.errors import InputError

OPEN_CLIP = "open_clip_config.json"
FILES = [
    "config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    OPEN_CLIP,
    WEIGHTS_FILE,
    SHARDS,
]
REMEDY = f"use pixels, {', '.join(KNOWN)}, or the hub name or folder of a model of their kinds"


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path

    @classmethod
    def find(cls, name: str) -> Self:
        if name and name not in KNOWN and Path(name).is_dir():
            return cls(Path(name).resolve().name, Path(name))
        from huggingface_hub import snapshot_download

        name = Identity.of_name(name).name
        try:
            folder = snapshot_download(name, revision=REVISIONS.get(name), allow_patterns=FILES)
        except Exception as error:  # the hub's client passes on those of its HTTP library too
            problem = f"no such folder, and the model hub did not give it ({type(error).__name__})"
            raise InputError(name, problem, REMEDY) from None
        return cls(name, Path(folder))

    def identity(self) -> Identity:
        return Identity.of_checkpoint(self.name, self.folder)

    def settings(self, file: str) -> dict[str, Any]:
        return json.loads((self.folder / file).read_bytes())

    def weights(self, *prefixes: str) -> dict[str, np.ndarray]:
        """Those whose names start with one of the prefixes, without it."""
        if not (paths := weight_files(self.folder)):
            remedy = "save it with transformers' save_pretrained, or give its output as --features"
            raise InputError(
                self.name, f"cannot read the checkpoint, which has no {WEIGHTS_FILE}", remedy
            )
        found: dict[str, np.ndarray] = {}
        for path in paths:
            with safe_open(path, "np") as file:
                found |= {
                    name.removeprefix(prefix): file.get_tensor(name)
                    for name in file.keys()  # noqa: SIM118
                    for prefix in prefixes
                    if name.startswith(prefix)
                }
        return found

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Turns a missing or damaged part into a message."""
        try:
            yield
        except (OSError, KeyError, json.JSONDecodeError, SafetensorError) as error:
            raise InputError(self.name, f"cannot read the checkpoint ({error})", REMEDY) from None
