"""The run folder: a manifest, Orbax checkpoints and TensorBoard curves.

The manifest names the latest checkpoint and the best. It is replaced after a checkpoint is
whole and before an old one is deleted, so a run can be killed at any moment.
"""

import contextlib
import functools
import json
import logging
import shutil
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
from orbax.checkpoint import v1 as ocp

from data_pipeline.encoders import Identity
from data_pipeline.errors import InputError
from data_pipeline.files import FolderFormat, file_digest
from uscm_jax import devices
from uscm_jax.grammar import Grammar
from uscm_jax.seen import Seen
from uscm_jax.training.recipe import Recipe

RUN = FolderFormat("uscm-run", version=1, made_by="uscm train")
CHECKPOINTS, DIGESTS = "checkpoints", "digests.json"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """A trained model: the checkpoint that did best in validation."""

    folder: Path
    manifest: dict[str, Any]
    recipe: Recipe
    encoder: Identity
    variables: dict[str, Any]
    grammar: Grammar | None  # fitted once training has ended, if the recipe asks for one

    @property
    def pass_mark(self) -> float:
        """The score at which an outfit needs no revision."""
        given = self.recipe.pass_mark
        return self.manifest["best"]["pass_mark"] if given is None else given

    @classmethod
    def open(cls, folder: Path | str) -> "Run":
        folder = Path(folder)
        manifest = RUN.read(folder)
        if manifest["best"] is None:
            raise InputError(
                folder, "this run has no checkpoint yet", "run `uscm train` to its end"
            )
        if manifest["step"] < manifest["steps"]:
            log.warning(
                "%s has taken only %d of its %d steps", folder, manifest["step"], manifest["steps"]
            )
        variables = restore(folder, manifest["best"]["step"])["variables"]
        recipe = Recipe.from_json(manifest["recipe"])
        grammar = manifest["grammar"] and Grammar(*(np.float32(x) for x in manifest["grammar"]))
        return cls(folder, manifest, recipe, Identity(**manifest["encoder"]), variables, grammar)


@contextlib.contextmanager
def claim(folder: Path, fresh: dict[str, Any], seen: Seen) -> Iterator[dict[str, Any]]:
    """Holds a run folder for training, and yields its manifest or, in a new one, `fresh`."""
    with contextlib.ExitStack() as held:
        if devices.is_leader():
            stored = held.enter_context(RUN.claim(folder))
            if stored is None or stored["best"] is None:
                seen.write(folder)
                RUN.write(folder, fresh)
        devices.wait_for_all("claimed")
        manifest = RUN.read(folder)
        manifest["recipe"] = Recipe.from_json(manifest["recipe"]).to_json()
        for name in ("recipe", "encoder", "data", "init"):
            if manifest[name] != fresh[name]:
                problem = f"this run was started with different {name} settings"
                raise InputError(
                    folder, problem, "repeat its command to resume, or choose a new --out"
                )
        yield manifest


def save(
    folder: Path,
    manifest: dict[str, Any],
    step: int,
    parts: dict[str, Any],
    scores: dict[str, float],
) -> None:
    """Stores a checkpoint and notes it in `manifest`. Of equal merits, the later one is best."""
    try:
        ocp.save_checkpointables(_path(folder, step), parts, overwrite=True)
        if devices.is_leader():
            _record_digests(_path(folder, step))
    except Exception as error:  # Orbax and TensorStore raise many kinds
        problem = f"a checkpoint cannot be written ({str(error).rpartition(': ')[2]:.100})"
        raise InputError(
            folder, problem, "make room on the disk, and run the command again"
        ) from error
    manifest["step"] = step
    if manifest["best"] is None or scores["merit"] >= manifest["best"]["merit"]:
        manifest["best"] = {"step": step, **scores}
    note(folder, manifest)
    if devices.is_leader():
        kept = {_path(folder, step), _path(folder, manifest["best"]["step"])}
        for path in set(_path(folder, step).parent.iterdir()) - kept:
            shutil.rmtree(path, ignore_errors=True)
    devices.wait_for_all(f"saved {step}")


def note(folder: Path, manifest: dict[str, Any]) -> None:
    """Replaces the manifest once every process has read the old one."""
    devices.wait_for_all("read")
    if devices.is_leader():
        RUN.write(folder, manifest)
    devices.wait_for_all("noted")


def restore(folder: Path, step: int, targets: dict[str, Any] | None = None) -> dict[str, Any]:
    """A checkpoint's parts, shaped like `targets`; without them, its variables alone."""
    path = _path(folder, step)
    try:
        _check_digests(path, targets or ["variables"])
        if targets is None:
            shapes = ocp.metadata(path, checkpointable_name="variables").metadata
            here = jax.device_put(0, jax.local_devices()[0]).sharding
            like = functools.partial(jax.ShapeDtypeStruct, sharding=here)
            targets = {"variables": jax.tree.map(lambda x: like(x.shape, x.dtype), shapes)}
        return ocp.load_checkpointables(path, targets)
    except Exception as error:  # Orbax and TensorStore raise many kinds
        problem = f"this checkpoint is damaged ({error!s:.200})"
        raise InputError(path, problem, "put back a copy, or train into a new folder") from error


def _record_digests(checkpoint: Path) -> None:
    files = sorted(path for path in checkpoint.glob("*/**/*") if path.is_file())
    digests = {path.relative_to(checkpoint).as_posix(): file_digest(path) for path in files}
    (checkpoint / DIGESTS).write_text(json.dumps(digests), encoding="utf-8")


def _check_digests(checkpoint: Path, parts: Container[str]) -> None:
    """Orbax loads changed weights in silence, and meets a short file with pages of tracebacks."""
    for name, digest in json.loads((checkpoint / DIGESTS).read_bytes()).items():
        if name.split("/")[0] in parts and file_digest(checkpoint / name) != digest:
            raise ValueError(f"{name} has changed")


def _path(folder: Path, step: int) -> Path:
    return folder.resolve() / CHECKPOINTS / str(step)
