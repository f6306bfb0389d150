"""A run's Orbax checkpoints, each with the digests of its files."""

import functools
import json
from collections.abc import Container
from pathlib import Path

import jax
from jaxtyping import PyTree
from orbax.checkpoint import v1 as ocp

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import file_digest
from uscm_jax.core import devices
from uscm_jax.runs.manifest import Validated

CHECKPOINTS, DIGESTS = "checkpoints", "digests.json"


def save(run: Path, parts: dict[str, PyTree], validated: Validated) -> None:
    """Stores a checkpoint, and deletes those that are neither recent nor good.

    Two of each stay: Orbax deletes before the manifest is replaced, and what that names must live.
    """
    keep, step = ocp.training.preservation_policies, validated.step
    best = keep.BestN(get_metric_fn=lambda x: (x["selection_metric"], x["step"]), n=2)
    try:
        with ocp.training.Checkpointer(
            _path(run, step).parent,
            save_decision_policy=ocp.training.save_decision_policies.FixedIntervalPolicy(1),
            preservation_policy=keep.AnyPreservationPolicy([keep.LatestN(n=2), best]),
            cleanup_tmp_directories=True,
        ) as checkpointer:
            metrics = validated.model_dump(exclude_none=True)
            checkpointer.save_checkpointables(
                step, parts, force=True, overwrite=True, metrics=metrics
            )
        if devices.is_leader():
            record_digests(_path(run, step))
    except Exception as error:  # Orbax and TensorStore raise many kinds
        problem = f"a checkpoint cannot be written ({str(error).rpartition(': ')[2]:.100})"
        raise InputError(
            run, problem, "make room on the disk, and run the command again"
        ) from error


def restore(run: Path, step: int, targets: dict[str, PyTree] | None = None) -> dict[str, PyTree]:
    """A checkpoint's parts, shaped like `targets`; without them, its variables alone."""
    path = _path(run, step)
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


def record_digests(checkpoint: Path) -> None:
    files = sorted(path for path in checkpoint.glob("*/**/*") if path.is_file())
    digests = {path.relative_to(checkpoint).as_posix(): file_digest(path) for path in files}
    (checkpoint / DIGESTS).write_text(json.dumps(digests), encoding="utf-8")


def _check_digests(checkpoint: Path, parts: Container[str]) -> None:
    """Orbax loads changed weights in silence, and meets a short file with pages of tracebacks."""
    for name, digest in json.loads((checkpoint / DIGESTS).read_bytes()).items():
        if name.split("/")[0] in parts and file_digest(checkpoint / name) != digest:
            raise ValueError(f"{name} has changed")


def _path(run: Path, step: int) -> Path:
    return run.resolve() / CHECKPOINTS / str(step)
