"""Keeping a job's finished groups beside its output, so that the same command can go on."""

import contextlib
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import pydantic

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import fingerprint, replacing
from data_pipeline.io.folders import FolderFormat, Manifest
from uscm_jax.core import devices
from uscm_jax.generation.cap import Cap
from uscm_jax.generation.job import Job
from uscm_jax.generation.looks import Look

PROGRESS = FolderFormat("uscm-progress", Manifest, "uscm generate")
LOOKS = pydantic.TypeAdapter(list[Look])

log = logging.getLogger(__name__)


@contextlib.contextmanager
def resumed(job: Job, out: Path) -> Iterator[Iterator[Look]]:
    """Yields all the job's looks, making only those that an earlier try at `out` did not.

    The work is kept until the block ends well. That of a job with other inputs is dropped.
    """
    out = out.resolve()
    folder = out.with_name(f".{out.name}.progress")
    parts = folder / fingerprint(job.inputs, job.seeds, job.batch, repr((job.config, job.options)))
    with contextlib.ExitStack() as held:
        if devices.is_leader():
            held.enter_context(PROGRESS.claim(folder, called=out))
            for stale in {path for path in folder.iterdir() if path.is_dir()} - {parts}:
                log.info("Starting afresh, since the unfinished %s had other inputs", out.name)
                shutil.rmtree(stale)
            for draft in out.parent.iterdir():
                if draft.name.startswith(f".{out.name}.") and draft.suffix == ".draft":
                    draft.unlink()
        devices.wait_for_all("claimed")
        done = {path.name for path in parts.glob("*.json")}
        devices.wait_for_all("listed")
        if done:
            log.info("Going on after %d of %d batches", len(done), len(job.groups))
        yield _looks(job, parts, done)
        devices.wait_for_all("finished")
        if devices.is_leader():
            shutil.rmtree(parts, ignore_errors=True)  # first, so that the folder stays ours
            shutil.rmtree(folder)


def _looks(job: Job, parts: Path, done: set[str]) -> Iterator[Look]:
    cap = Cap.start(job.catalog, job.options)
    for group in job.groups:
        path = parts / f"{group.start}.json"
        if path.name in done:
            try:
                looks = LOOKS.validate_json(path.read_bytes())
            except ValueError:
                raise InputError(path, "this is damaged", f"delete {parts.parent}") from None
            for look in looks:
                cap.charge(look)
        else:
            looks = [look for found in job.looks_of(group, cap) for look in found]
            if devices.is_leader():
                with replacing(path, "wb") as file:
                    file.write(LOOKS.dump_json(looks))
        yield from looks
