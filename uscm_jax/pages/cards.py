"""Rendering results as cards. A page holds each photo once and shows a few cards at a time."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NamedTuple

import jinja2

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CODE
from data_pipeline.catalog.inspection import Product
from data_pipeline.catalog.photos import data_address
from uscm_jax.pages.graph import panels

MOST_CARDS = 10_000  # beyond this a page grows too large to mail or to open quickly
CARDS_AT_ONCE, PRODUCTS_AT_ONCE = 24, 96
THUMBNAIL = (168, 224)

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["panels"] = panels
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


class Piece(NamedTuple):
    id: str
    row: int
    title: str
    category: str
    rank: int  # clothes from the outside in, then shoes, then accessories
    photo: str = ""  # a data address; empty where the page's script fills it in


def write(file: IO[str], title: str, results: Sequence[Any], total: int, catalog: Catalog) -> None:
    """Writes a page of `results`, the first of `total`."""
    pieces = _Pieces(catalog)
    cards = [
        {
            "html": str(_card(result, pieces)),
            "score": result.score,
            "words": " ".join(
                f"{x} {pieces[x].title} {pieces[x].category}" for x in result.items
            ).lower(),
        }
        for result in results
    ]
    _write_page(file, cards, pieces, title=title, total=total, noun="outfit", at_once=CARDS_AT_ONCE)


def write_products(
    file: IO[str], products: Sequence[Product], total: int, catalog: Catalog
) -> None:
    pieces = _Pieces(catalog)
    cards = [
        {
            "html": str(_card(x, pieces)),
            "score": 0,
            "words": " ".join(map(str, [*x.line.values(), x.words])).lower(),
        }
        for x in products
    ]
    _write_page(
        file, cards, pieces, title="Products", total=total, noun="product", at_once=PRODUCTS_AT_ONCE
    )


def _write_page(
    file: IO[str], cards: list[dict[str, Any]], pieces: "_Pieces", **facts: Any
) -> None:
    rows = [piece.row for piece in pieces.values()]
    with ThreadPoolExecutor() as pool:
        photos = dict(
            zip(rows, pool.map(functools.partial(_thumbnail, pieces.catalog), rows), strict=True)
        )
    file.writelines(
        _templates.get_template("page.html").generate(cards=cards, photos=photos, **facts)
    )


def inline(results: Sequence[Any], catalog: Catalog) -> str:
    """The first few cards as a fragment without scripts, for a notebook."""
    pieces = _Pieces(catalog, with_photos=True)
    cards = [_card(result, pieces) for result in results[:CARDS_AT_ONCE]]
    return _templates.get_template("inline.html").render(cards=cards, total=len(results))


def _card(result: Any, pieces: "_Pieces") -> str:
    """Each kind of result has a macro of its name in cards.html."""
    macros = _templates.get_template("cards.html").module
    return getattr(macros, type(result).__name__.lower())(result, pieces)


class _Pieces(dict[str, Piece]):
    """The pieces that cards have asked for, by id."""

    def __init__(self, catalog: Catalog, with_photos: bool = False) -> None:
        self.catalog, self.with_photos = catalog, with_photos

    def ranked(self, items: Sequence[str]) -> list[Piece]:
        return sorted((self[item] for item in items), key=lambda piece: piece.rank)

    def __missing__(self, item: str) -> Piece:
        catalog, row = self.catalog, self.catalog.rows[item]
        category = catalog.cell("category", row)
        photo = _thumbnail(catalog, row) if self.with_photos else ""
        return self.setdefault(
            item, Piece(item, row, catalog.title(row), category, CODE[category], photo)
        )


def _thumbnail(catalog: Catalog, row: int) -> str:
    """Nothing for a photo that has gone: the card then shows its title."""
    return data_address(catalog.photo(row), THUMBNAIL)
