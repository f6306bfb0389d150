"""The stylist as the server uses it: batches of like requests, and what describes their items."""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from data_pipeline.catalog import roles
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES, category_code
from data_pipeline.catalog.photos import thumbnail
from data_pipeline.io.errors import InputError
from uscm_jax.rules.status import Status
from uscm_jax.server import schemas
from uscm_jax.server.state import UPLOAD, State
from uscm_jax.stylist import Stylist

LOOKS_AT_ONCE = 32
PHOTO_SIZE = (300, 400)

Answer = dict[str, Any]
Keywords = tuple[tuple[str, Any], ...]  # that a batch shares


def _where(_: int) -> str:
    return "items"


@functools.lru_cache(2048)
def _thumbnail(path: Path, _: Any) -> bytes:
    return thumbnail(path, PHOTO_SIZE)


class Service:
    """Methods that take `options` and `requests` run on the batcher's one thread."""

    def __init__(self, stylist: Stylist) -> None:
        self.state = State(stylist)

    @property
    def catalog(self) -> Catalog:
        return self.state.shop.stylist.catalog

    def facts(self) -> Answer:
        stylist = self.state.shop.stylist
        return {
            "items": len(stylist.catalog),
            "categories": [CATEGORIES[code] for code in np.unique(stylist.catalog.categories)],
            "has_prices": bool(np.isfinite(stylist.catalog.prices).any()),
            "reads_words": stylist.features.has_text_tower,
            "takes_photos": stylist.features.is_reproducible,
            "pass_mark": stylist.pass_mark,
            "least_approval": stylist.standard.mark if stylist.standard.by_critic else None,
        }

    def find(self, words: str, category: str, offset: int, limit: int) -> Answer:
        ids = self._found(words, category)
        return {"total": len(ids), "pieces": list(self.pieces(ids[offset:][:limit]).values())}

    def photo(self, item: str) -> bytes:
        """Always encoded afresh from a photo of the catalogue; empty if there is none."""
        stylist = self.state.shop.with_uploads
        row = stylist.catalog.rows.get(item)
        return b"" if row is None else _thumbnail(stylist.catalog.photo(row), stylist.features.file)

    def pieces(self, ids: Iterable[str]) -> dict[str, schemas.Piece]:
        catalog = self.state.shop.with_uploads.catalog
        return {item: _piece(catalog, item) for item in ids if item in catalog.rows}

    def complete(self, options: Keywords, requests: Sequence[schemas.Complete]) -> list[Answer]:
        wanted = dict(options)["looks"]
        answers: list[Answer] = []
        for some in itertools.batched(requests, max(1, LOOKS_AT_ONCE // wanted)):
            stylist, seeds = self._for(some)
            job = stylist.generate(seeds, where=_where, **dict(options))
            for looks in job.by_seed():
                pieces = self.pieces(item for look in looks for item in look.items)
                answers.append({"looks": [look.to_json() for look in looks], "pieces": pieces})
                code, book = looks[0].code, job.search.book
                if book and code in (Status.OVER_BUDGET, Status.SEED_OVER_BUDGET):
                    seed = stylist.catalog.rows_of(looks[0].seed, "items")
                    answers[-1]["least_budget"] = book.least_price(seed, job.options.max_items)
        return answers

    def score(self, _: Keywords, requests: Sequence[schemas.Outfit]) -> list[Answer]:
        stylist, outfits = self._for(requests)
        return [{**x} for x in stylist.standard.lines(outfits, stylist.rows(outfits, _where))]

    def suggest(self, options: Keywords, requests: Sequence[schemas.Suggest]) -> list[Answer]:
        stylist, outfits = self._for(requests)
        choices, categories = [self._choices(x) for x in requests], [x.category for x in requests]
        found = stylist.suggest(
            outfits, choices=choices, categories=categories, where=_where, **dict(options)
        )
        pairs = zip(outfits, found, strict=True)
        return [
            {"items": ids, "suggestions": best, "pieces": self.pieces(best)} for ids, best in pairs
        ]

    def diagnose(self, _: Keywords, requests: Sequence[schemas.Outfit]) -> list[Answer]:
        stylist, outfits = self._for(requests)
        return [{**each.to_json()} for each in stylist.diagnose(outfits, where=_where)]

    def revise(self, options: Keywords, requests: Sequence[schemas.Revise]) -> list[Answer]:
        stylist, outfits = self._for(requests)
        locked = [each.locked for each in requests]
        found = stylist.revise(outfits, locked=locked, where=_where, **dict(options))
        return [{**each.to_json(), "pieces": self.pieces(each.items)} for each in found]

    def _found(self, words: str, category: str | None) -> list[str]:
        stylist, finder, *_ = self.state.shop
        rows = finder.rows(words)
        if category:
            rows = rows[stylist.catalog.categories[rows] == category_code(category, "category")]
        return stylist.ids(rows)

    def _choices(self, request: schemas.Suggest) -> list[str] | None:
        if not request.words.strip():
            return request.choices
        found = self._found(request.words, request.category)
        return found[:5000] if request.choices is None else list(set(found) & set(request.choices))

    def _for(self, requests: Sequence[schemas.Outfit]) -> tuple[Stylist, list[list[str]]]:
        shop = self.state.shop
        outfits = [each.items for each in requests]
        others = {
            item for outfit in outfits for item in outfit if item not in shop.stylist.catalog.rows
        }
        if any(x.startswith(UPLOAD) and x not in shop.with_uploads.catalog.rows for x in others):
            raise InputError("items", "your photo is no longer on the server", "add it again")
        return shop.with_uploads if others else shop.stylist, outfits


def _piece(catalog: Catalog, item: str) -> schemas.Piece:
    row = catalog.rows[item]
    price = float(catalog.prices[row])
    return schemas.Piece(
        id=item,
        title="Your photo" if catalog.is_external[row] else catalog.title(row),
        category=catalog.cell("category", row),
        place=roles.place_of(catalog.garments[row]),
        price=None if math.isnan(price) else price,
        in_stock=bool(catalog.in_stock[row]),
        uploaded=bool(catalog.is_external[row]),
    )
