"""The stylist as the server uses it: batches of like requests, and uploaded photos."""

import collections
import functools
import math
import secrets
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES, category_code
from data_pipeline.catalog.photos import thumbnail
from uscm_jax.scoring.external import ExternalItem
from uscm_jax.server import schemas
from uscm_jax.stylist import Stylist

MOST_UPLOADS = 32  # then the oldest is forgotten
LOOKS_AT_ONCE = 32
PHOTO_SIZE = (300, 400)

Answer = dict[str, Any]
Options = tuple[tuple[str, Any], ...]  # keywords that a batch shares


def _where(_: int) -> str:
    return "items"


class Service:
    """Methods that take `options` and `requests` run on the batcher's one thread."""

    def __init__(self, stylist: Stylist) -> None:
        self.stylist = self._with_uploads = stylist
        self._uploads: collections.deque[ExternalItem] = collections.deque()
        self._folder = tempfile.TemporaryDirectory(prefix="uscm-uploads-")
        self._thumbnail = functools.lru_cache(2048)(functools.partial(thumbnail, size=PHOTO_SIZE))
        catalog = stylist.catalog
        columns = map(catalog.column, ("id", "title", "category", "subcategory"))
        self._words = [" ".join(cells).casefold() for cells in zip(*columns, strict=True)]

    def warm_up(self) -> None:
        """Compiles the programs of the commonest requests."""
        stylist, ids = self.stylist, self.stylist.catalog.ids
        stylist.score([ids[:3]])
        if stylist.index.model.has_policy:
            for seeds, looks in (1, 1), (8, 1), (LOOKS_AT_ONCE, 1), (1, 4):
                stylist.complete([ids[:1]] * seeds, looks=looks)

    def facts(self) -> Answer:
        stylist, catalog = self.stylist, self.stylist.catalog
        return {
            "items": len(catalog),
            "categories": [CATEGORIES[code] for code in np.unique(catalog.categories)],
            "has_prices": bool(np.isfinite(catalog.prices).any()),
            "reads_words": stylist.features.has_text_tower,
            "takes_photos": stylist.features.is_reproducible,
            "pass_mark": stylist.run.pass_mark,
        }

    def find(self, words: str, category: str, offset: int, limit: int) -> Answer:
        catalog = self.stylist.catalog
        of_kind = catalog.categories == category_code(category, "category") if category else True
        rows = np.flatnonzero(np.broadcast_to(of_kind, len(catalog))).tolist()
        for word in set(words.casefold().split()):
            rows = [row for row in rows if word in self._words[row]]
        return {
            "total": len(rows),
            "pieces": [_piece(catalog, row) for row in rows[offset:][:limit]],
        }

    def photo(self, item: str) -> bytes:
        """Always encoded afresh from a photo of the catalogue; empty if there is none."""
        catalog = self._with_uploads.catalog
        return self._thumbnail(catalog.photo(catalog.rows[item])) if item in catalog.rows else b""

    def pieces(self, ids: Sequence[str]) -> dict[str, schemas.Piece]:
        catalog = self._with_uploads.catalog
        return {item: _piece(catalog, catalog.rows[item]) for item in ids if item in catalog.rows}

    def upload(self, options: Options, contents: Sequence[bytes]) -> list[schemas.Piece]:
        (content,), name = contents, f"photo-{secrets.token_hex(8)}"
        path = Path(self._folder.name, name)
        path.write_bytes(content)
        try:
            self._uploads.append(
                ExternalItem.of(name, path, dict(options)["category"], self.stylist.features)
            )
        except Exception:
            path.unlink()
            raise
        if len(self._uploads) > MOST_UPLOADS:
            self._uploads.popleft().photo.unlink()
        self._with_uploads = self.stylist.with_external(self._uploads, MOST_UPLOADS)
        return [self.pieces([name])[name]]

    def complete(self, options: Options, requests: Sequence[schemas.Complete]) -> list[Answer]:
        wanted, answers = dict(options)["looks"], []
        step = max(1, LOOKS_AT_ONCE // wanted)
        for start in range(0, len(requests), step):
            stylist, seeds = self._for(requests[start : start + step])
            job = stylist.generate(seeds, where=_where, **dict(options))
            for looks in job.by_seed():
                pieces = self.pieces([item for look in looks for item in look.items])
                answers.append({"looks": [look.to_json() for look in looks], "pieces": pieces})
        return answers

    def score(self, _: Options, requests: Sequence[schemas.Outfit]) -> list[Answer]:
        stylist, outfits = self._for(requests)
        scores = zip(outfits, stylist.score(outfits, where=_where), strict=True)
        return [{"items": items, "score": round(score, 4)} for items, score in scores]

    def suggest(self, options: Options, requests: Sequence[schemas.Suggest]) -> list[Answer]:
        stylist, outfits = self._for(requests)
        choices, categories = zip(
            *((each.choices, each.category) for each in requests), strict=True
        )
        top, rules = dict(options)["top"], dict(options)["rules"]
        found = stylist.suggest(
            outfits, top=top, choices=choices, categories=categories, rules=rules, where=_where
        )
        pairs = zip(outfits, found, strict=True)
        return [
            {"items": ids, "suggestions": best, "pieces": self.pieces(best)} for ids, best in pairs
        ]

    def diagnose(self, _: Options, requests: Sequence[schemas.Outfit]) -> list[Answer]:
        stylist, outfits = self._for(requests)
        return [{**each.to_json()} for each in stylist.diagnose(outfits, where=_where)]

    def revise(self, options: Options, requests: Sequence[schemas.Revise]) -> list[Answer]:
        stylist, outfits = self._for(requests)
        locked = [each.locked for each in requests]
        found = stylist.revise(outfits, locked=locked, where=_where, **dict(options))
        return [{**each.to_json(), "pieces": self.pieces(each.items)} for each in found]

    def _for(self, requests: Sequence[schemas.Outfit]) -> tuple[Stylist, list[list[str]]]:
        outfits, known = [each.items for each in requests], self.stylist.catalog.rows
        is_plain = all(item in known for outfit in outfits for item in outfit)
        return self.stylist if is_plain else self._with_uploads, outfits


def _piece(catalog: Catalog, row: int) -> schemas.Piece:
    price = float(catalog.prices[row])
    return schemas.Piece(
        id=catalog.ids[row],
        title="Your photo" if catalog.is_external[row] else catalog.title(row),
        category=catalog.cell("category", row),
        price=None if math.isnan(price) else price,
        in_stock=bool(catalog.in_stock[row]),
    )
