"""The demo command."""

import logging
from dataclasses import dataclass
from pathlib import Path

from data_pipeline.io.errors import InputError
from uscm_jax.cli.generate import Generate
from uscm_jax.cli.prepare import Prepare
from uscm_jax.cli.train import Train

log = logging.getLogger(__name__)


DEMO_STEPS = 600  # the drawn rules are learnt sooner than real taste


@dataclass(frozen=True)
class Demo:
    """Draw a synthetic wardrobe, then prepare, train and make a lookbook. Downloads nothing."""

    out: Path = Path("demo")
    """The folder to fill."""
    items: int = 1000
    """How many garments to draw; each becomes the seed of a look."""

    def execute(self) -> None:
        from data_pipeline.io.folders import FolderFormat, Manifest
        from data_pipeline.sources.wardrobe import draw_wardrobe

        if self.items < 100:
            raise InputError("--items", f"{self.items} garments are too few", "give at least 100")

        class DemoManifest(Manifest, frozen=True):
            items: int

        demo = FolderFormat("uscm-demo", DemoManifest, "uscm demo")
        shop, data, run = self.out / "shop", self.out / "data", self.out / "run"
        with demo.claim(self.out) as earlier:
            if earlier and earlier.items != self.items:
                raise InputError(
                    self.out, f"it holds a demo of {earlier.items} items", "choose a new --out"
                )
            demo.write(self.out, DemoManifest(items=self.items))
            log.info("Drawing a synthetic wardrobe of %d garments", self.items)
            draw_wardrobe(shop, self.items, outfits=4 * self.items)
            Prepare(shop / "catalog.csv", data, shop / "outfits.csv", encoder="pixels").execute()
            Train(data, run, steps=DEMO_STEPS).execute()
            looks, page = self.out / "looks.jsonl", self.out / "lookbook.html"
            Generate(
                data, run=run, all=True, out=looks, html=page, title="Synthetic wardrobe"
            ).execute()
            log.info("Open %s in a browser", page)
