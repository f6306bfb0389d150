"""The prepare command."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from data_pipeline.io.errors import InputError


@dataclass(frozen=True)
class Prepare:
    """Turn a catalogue, its photos and stylists' outfits into a prepared folder."""

    source: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="SOURCE")]
    """An export of Shopify, WooCommerce, Magento or Wix, a Google or Meta feed, any other table,
    a folder of photos, or a public data set's folder."""
    out: Path
    """The prepared folder to write or update."""
    outfits: Path | None = None
    """The outfit table: outfit_id, item_id and optionally split."""
    baskets: Path | None = None
    """A table of orders, with order_id and item_id, to learn from as weak outfits."""
    encoder: str | None = None
    """siglip (the default), fashion-clip, resnet50, pixels, or a model's hub name or folder.
    Beside --features, the name of what made them."""
    features: Path | None = None
    """A .npy file with one row for each catalogue row, used in place of encoding the photos."""
    column: Annotated[
        tyro.conf.UseAppendAction[list[list[str]]], tyro.conf.arg(metavar="OURS=THEIRS ...")
    ] = dataclasses.field(default_factory=list)
    """Your own names for our columns, or a template such as image=images/{id}.jpg. OURS= ignores
    one. The folder remembers them."""
    categories: Path | None = None
    """A table of word and category, for your own category words."""
    photo_root: Path | None = None
    """Where the photos' paths start, if not at or just above the table's folder."""
    skip_bad: bool = False
    """Leave bad rows out, and record them, in place of refusing."""
    allow_private: bool = False
    """Let photo addresses lead to this machine or its private network."""
    accept_losses: bool = False
    """Go on even if over a fifth of the sellable products, or a core category, would go."""

    def execute(self) -> None:
        from uscm_jax import prepare

        columns = {}
        for pair in (pair for group in self.column for pair in group):
            ours, sign, theirs = pair.partition("=")
            if not ours or not sign:
                raise InputError("--column", f"{pair!r} is not OURS=THEIRS", "write it like id=sku")
            columns[ours] = theirs
        prepare(
            self.source,
            self.out,
            outfits=self.outfits,
            baskets=self.baskets,
            encoder=self.encoder,
            features=self.features,
            columns=columns,
            categories=self.categories,
            photo_root=self.photo_root,
            skip_bad=self.skip_bad,
            allow_private=self.allow_private,
            accept_losses=self.accept_losses,
        )
