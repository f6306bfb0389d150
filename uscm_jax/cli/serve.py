"""The serve command."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from uscm_jax.cli.common import ShopRules
from uscm_jax.cli.listening import Listening, ListeningOptions
from uscm_jax.cli.machine import Dtype, Hosts
from uscm_jax.rules.options import Rules

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Serve:
    """Serve a JSON API, and a studio in which to review looks and make new ones."""

    data: Path
    """A prepared folder that has the features of the run's encoder."""
    run: Path | None = None
    """A trained run; the starter when absent."""
    looks: Path | None = None
    """The night's looks, to review and to give to a shop's back end."""
    verdicts: Path = Path("verdicts.jsonl")
    """Where verdicts, and the looks that you keep, are stored."""
    dtype: Dtype = "float32"
    """Of the model's matrix products."""
    shop_rules: ShopRules = field(default_factory=Rules)
    listening: ListeningOptions = field(default_factory=Listening)

    def execute(self) -> None:
        listener = self.listening.listen()
        Hosts().start_jax()
        from uscm_jax import Stylist
        from uscm_jax.server.app import create_app
        from uscm_jax.server.batcher import Batcher
        from uscm_jax.server.service import Service
        from uscm_jax.server.state import warm_up

        stylist = Stylist.load(self.run, self.data, self.dtype)
        app = create_app(Service(stylist), Batcher(), self.verdicts, self.looks, self.shop_rules)
        log.info("Compiling, which takes a while the first time")
        stylist.rulebook(self.shop_rules)  # refuses a rule that the catalogue cannot have
        warm_up(stylist)
        self.listening.serve(app, listener)
