"""The train command."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from uscm_jax.cli.machine import Dtype, HostOptions, Hosts


@dataclass(frozen=True)
class Train:
    """Train a model. The same command resumes a run that was stopped."""

    data: Path
    """A prepared folder."""
    out: Path
    """The run folder."""
    model: str = "uscm"
    """uscm, mcn, or a baseline: outfit-transformer, type-aware, pooling, concatenation,
    self-attention or bilstm."""
    preset: str = "default"
    """default; for uscm and mcn, paper for the published settings. docs/usage.md has the rest."""
    encoder: str | None = None
    """Which of the data's feature sets to use; the latest that suits the model when absent."""
    init: Path | None = None
    """A run to fine-tune, which then decides the model, the preset and the encoder."""
    verdicts: Path | None = None
    """A file of approved and rejected looks to learn from, with or without outfits."""
    set: tuple[str, ...] = ()
    """Any setting of the recipe by its path, such as model.layers=3 search.c_puct=7."""
    config: Path | None = None
    """A TOML file of such settings, which the other options override."""
    steps: int | None = None
    """In place of the preset's."""
    batch_size: int | None = None
    """In place of the preset's."""
    learning_rate: float | None = None
    """In place of the preset's."""
    random_seed: int | None = None
    """Decides the first weights, the batches and dropout."""
    dtype: Dtype | None = None
    """Of the matrix products; the faster on this machine when absent."""
    hosts: HostOptions = dataclasses.field(default_factory=Hosts)

    def execute(self) -> None:
        self.hosts.start_jax()
        from uscm_jax import fit, preset
        from uscm_jax.runs.presets import fine_tuning
        from uscm_jax.runs.run import Run
        from uscm_jax.runs.settings import read_settings

        names = ("steps", "batch_size", "learning_rate", "random_seed")
        changes = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        changes |= read_settings(None, self.set)
        recipe = (
            fine_tuning(Run.open(self.init).recipe)
            if self.init
            else preset(self.model, self.preset)
        )
        fit(
            self.data,
            self.out,
            recipe.set(read_settings(self.config, ())).set(changes),
            encoder=self.encoder,
            init=self.init,
            verdicts=self.verdicts,
            dtype=self.dtype,
        )
