"""What the server holds: the stylist on the latest prepared data, and uploaded photos."""

import logging
import secrets
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple, Self

from data_pipeline.catalog.searching import Finder
from data_pipeline.io.errors import InputError
from data_pipeline.store.manifest import DATA
from data_pipeline.store.prepared import PreparedData
from uscm_jax.scoring.external import ExternalItem
from uscm_jax.stylist import Stylist

UPLOAD = "photo-"
MOST_UPLOADS = 32  # then the oldest is forgotten

log = logging.getLogger(__name__)


class Snapshot(NamedTuple):
    """A request reads one of these from start to end."""

    stylist: Stylist
    finder: Finder
    uploads: tuple[ExternalItem, ...]
    with_uploads: Stylist

    @classmethod
    def of(cls, stylist: Stylist, finder: Finder, uploads: tuple[ExternalItem, ...]) -> Self:
        return cls(
            stylist,
            finder,
            uploads,
            stylist.with_external(uploads, MOST_UPLOADS) if uploads else stylist,
        )


class State:
    def __init__(self, stylist: Stylist) -> None:
        self.shop = Snapshot.of(stylist, Finder(stylist.catalog), ())
        self._folder = tempfile.TemporaryDirectory(prefix="uscm-uploads-")
        self._changing = threading.Lock()

    def upload(self, content: bytes, category: str | None) -> str:
        name = f"{UPLOAD}{secrets.token_hex(8)}"
        path = Path(self._folder.name, name)
        path.write_bytes(content)
        with self._changing:
            stylist, finder, uploads, _ = self.shop
            try:
                uploads += (ExternalItem.of(name, path, category, stylist.features),)
            except InputError as error:
                path.unlink()
                raise InputError("photo", error.problem, "try another") from None
            self.shop = Snapshot.of(stylist, finder, uploads[-MOST_UPLOADS:])
        for old in uploads[:-MOST_UPLOADS]:
            old.photo.unlink()
        return name

    def take_up_new_data(self) -> None:
        """If the folder has been prepared again. Until that is ready, the old data serves."""
        old = self.shop.stylist
        if DATA.read(old.data.folder) == old.data.manifest:
            return
        stylist = Stylist(old.run, PreparedData.open(old.data.folder), old.index.model.dtype)
        warm_up(stylist)
        finder = Finder(stylist.catalog)
        with self._changing:
            self.shop = Snapshot.of(stylist, finder, self.shop.uploads)
        log.info("Now serving %d products", len(stylist.catalog))


def warm_up(stylist: Stylist) -> None:
    """Compiles the programs of the commonest requests."""
    ids = [stylist.catalog.ids[row] for row in (~stylist.catalog.sellable).argsort(stable=True)[:3]]
    stylist.score([ids])
    if stylist.index.model.has_policy:
        for seeds, looks in (1, 1), (8, 1), (32, 1), (1, 4):
            stylist.complete([ids[:1]] * seeds, looks=looks)
