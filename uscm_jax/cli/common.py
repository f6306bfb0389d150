"""What the commands that apply a run share."""

import dataclasses
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from uscm_jax.cli.machine import Dtype, Hosts
from uscm_jax.cli.outputs import check_outputs
from uscm_jax.rules.options import Rules

if TYPE_CHECKING:
    from uscm_jax import Stylist

File = Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="FILE")]

Several = tyro.conf.UseAppendAction[tuple[tuple[str, ...], ...]]
ShopRules = Annotated[Rules, tyro.conf.arg(name="")]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WithStylist:
    data: Path
    """A prepared folder that has the features of the run's encoder."""
    _: dataclasses.KW_ONLY
    run: Path | None = None
    """A trained run; the starter when absent."""
    out: Path | None = None
    """The file to write: JSON Lines, or .csv or .parquet. Standard output when absent."""
    dtype: Dtype = "float32"
    """Of the model's matrix products."""
    photo: Annotated[Several, tyro.conf.arg(metavar="PATH[=CATEGORY] ...")] = ()
    """Photos from outside the catalogue. Each can then stand in an outfit, with PATH as its id."""

    def stylist(self, hosts: Hosts | None = None) -> "Stylist":
        check_outputs(self, self.photos)
        (hosts or Hosts()).start_jax()
        from uscm_jax import Stylist

        if not self.run:
            log.info("No --run is given, so the starter is used")
        return Stylist.load(self.run, self.data, self.dtype).with_photos(self.photos)

    @property
    def photos(self) -> dict[Any, str | None]:
        split = (
            (x, None) if Path(x).exists() else (*x.rsplit("=", 1), None)
            for x in sum(self.photo, ())
        )
        return {path: category for path, category, *_ in split}
