"""Rendering results as cards. A page holds each photo once and shows a few cards at a time."""

import base64
import contextlib
import functools
import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NamedTuple

import jinja2

from data_pipeline.catalog import Catalog
from data_pipeline.photos import UNREADABLE, open_photo

MOST_CARDS = 10_000  # beyond this a page grows too large to mail or to open quickly
CARDS_AT_ONCE = 24
THUMBNAIL = (168, 224)

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


class Piece(NamedTuple):
    id: str
    row: int
    title: str
    category: str
    photo: str = ""  # a data address; empty where the page's script fills it in


def write(
    file: IO[str], title: str, card: str, results: Sequence[Any], total: int, catalog: Catalog
) -> None:
    """Writes a page of `results`, the first of `total`. `card` names their macro in cards.html."""
    pieces = _Pieces(catalog)
    render = getattr(_templates.get_template("cards.html").module, card)
    cards = [
        {
            "html": str(render(result, pieces)),
            "score": result.score,
            "words": " ".join(
                " ".join(pieces[item][::2]) + " " + pieces[item].category for item in result.items
            ).lower(),
        }
        for result in results
    ]
    rows = [piece.row for piece in pieces.values()]
    with ThreadPoolExecutor() as pool:
        photos = dict(
            zip(rows, pool.map(functools.partial(_thumbnail, catalog), rows), strict=True)
        )
    page = _templates.get_template("page.html")
    file.writelines(
        page.generate(
            title=title, card=card, cards=cards, photos=photos, total=total, at_once=CARDS_AT_ONCE
        )
    )


def inline(card: str, results: Sequence[Any], catalog: Catalog) -> str:
    """The first few cards as a fragment without scripts, for a notebook."""
    render = getattr(_templates.get_template("cards.html").module, card)
    pieces = _Pieces(catalog, with_photos=True)
    cards = [render(result, pieces) for result in results[:CARDS_AT_ONCE]]
    return _templates.get_template("inline.html").render(cards=cards, total=len(results))


class _Pieces(dict[str, Piece]):
    """The pieces that cards have asked for, by id."""

    def __init__(self, catalog: Catalog, with_photos: bool = False) -> None:
        self.catalog, self.with_photos = catalog, with_photos

    def __missing__(self, item: str) -> Piece:
        catalog, row = self.catalog, self.catalog.rows[item]
        category = catalog.cell("category", row)
        title = catalog.cell("title", row) or catalog.cell("subcategory", row) or category
        photo = _thumbnail(catalog, row) if self.with_photos else ""
        return self.setdefault(item, Piece(item, row, title, category, photo))


def _thumbnail(catalog: Catalog, row: int) -> str:
    """A data address, or nothing for a photo that has gone: the card then shows its title."""
    with contextlib.suppress(*UNREADABLE):
        photo, file = open_photo(catalog.photo(row), max(THUMBNAIL)), io.BytesIO()
        photo.thumbnail(THUMBNAIL)
        photo.save(file, "WEBP", quality=72, method=1)
        return "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()
    return ""
