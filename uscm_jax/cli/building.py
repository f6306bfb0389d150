"""The commands that make folders: prepare, train and demo."""

import dataclasses
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from data_pipeline.errors import InputError
from uscm_jax.cli.generating import Generate
from uscm_jax.cli.machine import Dtype, HostOptions, Hosts

DEMO_STEPS = 600  # the drawn rules are learnt sooner than real taste

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepare:
    """Turn a catalogue, its photos and stylists' outfits into a prepared folder."""

    source: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="SOURCE")]
    """A catalogue table (CSV, TSV, xlsx, Parquet or JSON Lines), a folder of photos, or a public
    data set's folder."""
    out: Path
    """The prepared folder to write or update."""
    outfits: Path | None = None
    """The outfit table: outfit_id, item_id and optionally split."""
    encoder: str | None = None
    """siglip (the default), fashion-clip, resnet50, pixels, or a model's hub name or folder.
    Beside --features, the name of what made them."""
    features: Path | None = None
    """A .npy file with one row for each catalogue row, used in place of encoding the photos."""
    column: Annotated[
        tyro.conf.UseAppendAction[list[list[str]]], tyro.conf.arg(metavar="OURS=THEIRS ...")
    ] = dataclasses.field(default_factory=list)
    """Your own names for our columns."""
    categories: Path | None = None
    """A table of word and category, for your own category words."""
    photo_root: Path | None = None
    """Where the photos' paths start, if not at or just above the table's folder."""
    skip_bad: bool = False
    """Leave bad rows out, and record them, in place of refusing."""
    allow_private: bool = False
    """Let photo addresses lead to this machine or its private network."""

    def execute(self) -> None:
        from uscm_jax import prepare

        columns = {}
        for pair in (pair for group in self.column for pair in group):
            ours, _, theirs = pair.partition("=")
            if not ours or not theirs:
                raise InputError("--column", f"{pair!r} is not OURS=THEIRS", "write it like id=sku")
            columns[ours] = theirs
        prepare(
            self.source,
            self.out,
            outfits=self.outfits,
            encoder=self.encoder,
            features=self.features,
            columns=columns,
            categories=self.categories,
            photo_root=self.photo_root,
            skip_bad=self.skip_bad,
            allow_private=self.allow_private,
        )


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
    """default, or paper for the published settings."""
    encoder: str | None = None
    """Which of the data's feature sets to use; the latest that suits the model when absent."""
    init: Path | None = None
    """A run to fine-tune, which then decides the model, the preset and the encoder."""
    steps: int | None = None
    """In place of the preset's."""
    batch_size: int | None = None
    """In place of the preset's."""
    learning_rate: float | None = None
    """In place of the preset's."""
    random_seed: int = 0
    """Decides the first weights, the batches and dropout."""
    dtype: Dtype | None = None
    """Of the matrix products; the faster on this machine when absent."""
    hosts: HostOptions = dataclasses.field(default_factory=Hosts)

    def execute(self) -> None:
        self.hosts.start_jax()
        from uscm_jax import fit, preset
        from uscm_jax.runs import Run
        from uscm_jax.training.presets import fine_tuning

        names = ("steps", "batch_size", "learning_rate", "random_seed")
        changes = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        if self.steps is not None:
            changes["epochs"] = 0
        recipe = (
            fine_tuning(Run.open(self.init).recipe)
            if self.init
            else preset(self.model, self.preset)
        )
        fit(
            self.data,
            self.out,
            recipe.changed(**changes),
            encoder=self.encoder,
            init=self.init,
            dtype=self.dtype,
        )


@dataclass(frozen=True)
class Demo:
    """Draw a synthetic wardrobe, then prepare, train and make a lookbook. Downloads nothing."""

    out: Path = Path("demo")
    """The folder to fill."""
    items: int = 1000
    """How many garments to draw; each becomes the seed of a look."""

    def execute(self) -> None:
        from data_pipeline.files import FolderFormat
        from data_pipeline.sources.wardrobe import draw_wardrobe

        if self.items < 100:
            raise InputError("--items", f"{self.items} garments are too few", "give at least 100")
        demo = FolderFormat("uscm-demo", version=1, made_by="uscm demo")
        shop, data, run = self.out / "shop", self.out / "data", self.out / "run"
        with demo.claim(self.out) as earlier:
            if earlier and earlier["items"] != self.items:
                raise InputError(
                    self.out, f"it holds a demo of {earlier['items']} items", "choose a new --out"
                )
            demo.write(self.out, {"items": self.items})
            log.info("Drawing a synthetic wardrobe of %d garments", self.items)
            draw_wardrobe(shop, self.items, outfits=4 * self.items)
            Prepare(shop / "catalog.csv", data, shop / "outfits.csv", "pixels").execute()
            Train(data, run, steps=DEMO_STEPS).execute()
            looks, page = self.out / "looks.jsonl", self.out / "lookbook.html"
            Generate(
                run, data, all=True, out=looks, html=page, title="Synthetic wardrobe"
            ).execute()
            log.info("Open %s in a browser", page)
