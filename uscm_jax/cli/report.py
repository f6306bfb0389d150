"""The report command."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from uscm_jax.cli.evaluate import Split
from uscm_jax.cli.machine import Hosts

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Report:
    """Rebuild both papers' experiments. The same command resumes, and trains what is missing."""

    data: Path
    """A prepared folder with train, valid and test outfits."""
    out: Path
    """The folder for report.md, its figures and its runs."""
    sections: tuple[str, ...] = ()
    """Some of tasks, looks, steps, budget, zero-shot, mcn, ablations and repair. Else all."""
    size: Literal["paper-small", "paper"] = "paper-small"
    """The preset of the USCM paper's models. paper needs a GPU."""
    steps: int | None = None
    """Train every model for this many steps, for a trial."""
    training_seeds: int = 3
    """How many times each model is trained."""
    split: Split = "test"
    """Whose outfits and questions to use."""
    other: Path | None = None
    """Another prepared catalogue, for zero-shot generation."""
    across: str | None = None
    """Or a column: train where it has its commonest value, and generate where it has the next."""
    vllm_url: str | None = None
    """An OpenAI-compatible endpoint, up to /v1, that is sent the seeds' photos and titles.
    Its key is read from USCM_VLLM_KEY."""
    vllm_model: str = ""
    """The vision-language model to ask there."""
    vllm_answers: Path | None = None
    """Its saved answers; kept in --out when absent."""

    def execute(self) -> None:
        Hosts().start_jax()
        from data_pipeline.io.files import fingerprint
        from uscm_jax import write_report
        from uscm_jax.evaluation.vlm import VLMBaseline

        answers = self.vllm_answers or self.out / f"vllm-{fingerprint(self.vllm_model)}.jsonl"
        vlm = VLMBaseline(answers, self.vllm_url, self.vllm_model)
        report = write_report(
            self.data,
            self.out,
            sections=self.sections,
            size=self.size,
            steps=self.steps,
            training_seeds=self.training_seeds,
            split=self.split,
            other=self.other,
            across=self.across,
            vlm=vlm if self.vllm_url or self.vllm_answers else None,
        )
        log.info("Wrote %s", report)
