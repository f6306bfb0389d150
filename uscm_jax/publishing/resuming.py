"""Keeping a job's finished groups beside its output, so that the same command can go on."""

import contextlib
import hashlib
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import pydantic

from data_pipeline.io.files import file_digest, fingerprint, replacing
from data_pipeline.io.folders import FolderFormat, Manifest
from uscm_jax.core import devices
from uscm_jax.generation.looks import Look
from uscm_jax.publishing.night import Night

PROGRESS = FolderFormat("uscm-progress", Manifest, "uscm generate")
LOOKS = pydantic.TypeAdapter(list[Look])

log = logging.getLogger(__name__)


@contextlib.contextmanager
def resumed(job: Night, out: Path) -> Iterator[Iterator[Look]]:
    """Yields all the job's looks, making only those that an earlier try at `out` did not.

    The work is kept until the block ends well. That of a job with other inputs is dropped.
    """
    out = out.resolve()
    folder = out.with_name(f".{out.name}.progress")
    parts = folder / fingerprint(
        job.inputs, job.history.fingerprint, job.seeds, job.batch, repr((job.config, job.options))
    )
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
        done = _finished(parts)
        devices.wait_for_all("listed")
        if done:
            log.info("Going on after %d of %d batches", len(done), len(job.groups))
        yield job.guarded(_looks(job, parts, done))
        devices.wait_for_all("finished")
        if devices.is_leader():
            shutil.rmtree(parts, ignore_errors=True)  # first, so that the folder stays ours
            shutil.rmtree(folder)


def _finished(parts: Path) -> dict[int, Path]:
    """The batches that are whole, by their first seed. A damaged one is simply made again."""
    named = ((path, *path.stem.partition("-")) for path in parts.glob("[0-9]*.json"))
    return {
        int(start): path for path, start, _, digest in named if file_digest(path)[:16] == digest
    }


def _looks(job: Night, parts: Path, done: dict[int, Path]) -> Iterator[Look]:
    cap = job.start[1].copy()
    for group in job.groups:
        if group.start in done:
            looks = LOOKS.validate_json(done[group.start].read_bytes())
            for look in looks:
                cap.recharge(look)
        else:
            looks = [look for found in job.looks_of(group, cap) for look in found]
            if devices.is_leader():
                digest = hashlib.sha256(content := LOOKS.dump_json(looks)).hexdigest()[:16]
                with replacing(parts / f"{group.start}-{digest}.json", "wb") as file:
                    file.write(content)
        yield from looks
