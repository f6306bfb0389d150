"""Options on where and how a command computes."""

from dataclasses import dataclass
from typing import Annotated, Literal

import tyro

from data_pipeline.io.errors import InputError

Dtype = Literal["float32", "bfloat16"]


@dataclass(frozen=True)
class Hosts:
    """Several hosts: run the same command on each, with folders that all of them can reach."""

    coordinator: str | None = None
    """HOST:PORT of process 0, which listens on that address alone."""
    processes: int = 1
    """How many processes take part."""
    process_id: int = 0
    """This one's number, from 0."""

    def start_jax(self) -> None:
        import jax

        from uscm_jax.core.cache import keep_compiled_programs

        if (self.processes > 1) != (
            self.coordinator is not None
        ) or not 0 <= self.process_id < self.processes:
            remedy = "give --coordinator, --processes and a --process-id below it"
            raise InputError(
                "--processes", "these options do not describe a group of hosts", remedy
            )
        if self.coordinator:
            jax.distributed.initialize(
                self.coordinator,
                self.processes,
                self.process_id,
                coordinator_bind_address=self.coordinator,
                cluster_detection_method="deactivate",  # under Slurm it would hide all GPUs but one
            )
        keep_compiled_programs()


HostOptions = Annotated[Hosts, tyro.conf.arg(name="")]
