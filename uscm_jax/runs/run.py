"""The run folder: a manifest, checkpoints and curves.

The manifest names the latest checkpoint and the best. It is replaced only once a checkpoint is
whole, so a run can be killed at any moment.
"""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import PyTree

from data_pipeline.encoders import Identity
from data_pipeline.io.errors import InputError
from uscm_jax.core import devices
from uscm_jax.models.category_prior import CategoryPrior
from uscm_jax.runs import checkpoints
from uscm_jax.runs.manifest import RUN, UNKNOWN, RunManifest, Validated
from uscm_jax.runs.recipe import Recipe
from uscm_jax.runs.seen import Seen
from uscm_jax.taste.attributes import STARTER

STARTER_RUN = STARTER / "run"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """A trained model: the checkpoint that did best in validation."""

    folder: Path
    manifest: RunManifest
    best: Validated
    variables: PyTree
    category_prior: CategoryPrior | None  # fitted once training has ended, if the recipe has one

    @property
    def recipe(self) -> Recipe:
        return self.manifest.recipe

    @property
    def encoder(self) -> Identity:
        return self.manifest.encoder

    @property
    def is_starter(self) -> bool:
        return self.folder == STARTER_RUN

    @property
    def pass_mark(self) -> float:
        """The score at which an outfit needs no revision."""
        return self.best.pass_mark if self.recipe.pass_mark is None else self.recipe.pass_mark

    @classmethod
    def open(cls, folder: Path | str | None) -> Self:
        """With no folder, the starter that ships in the package."""
        folder = STARTER_RUN if folder is None else Path(folder)
        manifest = RUN.read(folder)
        if manifest.best is None:
            raise InputError(
                folder, "this run has no checkpoint yet", "run `uscm train` to its end"
            )
        if manifest.step < manifest.steps:
            log.warning(
                "%s has taken only %d of its %d steps", folder, manifest.step, manifest.steps
            )
        variables = checkpoints.restore(folder, manifest.best.step)["variables"]
        stored = manifest.category_prior
        prior = CategoryPrior(*(np.array(x, np.float32) for x in stored)) if stored else None
        return cls(folder, manifest, manifest.best, variables, prior)


@contextlib.contextmanager
def claim(folder: Path, fresh: RunManifest, seen: Seen) -> Iterator[RunManifest]:
    """Holds a run folder for training, and yields its manifest or, in a new one, `fresh`."""
    with contextlib.ExitStack() as held:
        if devices.is_leader():
            stored = held.enter_context(RUN.claim(folder))
            if stored is None or stored.best is None:
                seen.write(folder)
                RUN.write(folder, fresh)
        devices.wait_for_all("claimed")
        manifest = RUN.read(folder)
        begun = manifest.changed(recipe=manifest.recipe.set({"steps": manifest.steps}))
        for name in ("recipe", "encoder", "data", "init"):
            if getattr(begun, name) not in (getattr(fresh, name), UNKNOWN):
                problem = f"this run was started with different {name} settings"
                raise InputError(
                    folder, problem, "repeat its command to resume, or choose a new --out"
                )
        yield manifest


def save(
    folder: Path, manifest: RunManifest, parts: dict[str, PyTree], new: Validated
) -> RunManifest:
    """Stores a checkpoint and notes it in the manifest. Of equally good ones, the later is best."""
    checkpoints.save(folder, parts, new)
    best = max(new, manifest.best or new, key=lambda each: each.selection_metric)
    return note(folder, manifest.changed(step=new.step, best=best))


def note(folder: Path, manifest: RunManifest) -> RunManifest:
    """Replaces the manifest once every process has read the old one."""
    devices.wait_for_all("read")
    if devices.is_leader():
        RUN.write(folder, manifest)
    devices.wait_for_all("noted")
    return manifest
