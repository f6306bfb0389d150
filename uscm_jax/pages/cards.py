"""Results as cards. A page holds every card as HTML and each photo once; its script only hides."""

import functools
import itertools
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NamedTuple

import jinja2

from data_pipeline.catalog import roles
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.inspection import Product
from data_pipeline.catalog.photos import data_address
from data_pipeline.catalog.searching import PLURAL, folded, search_text
from uscm_jax.generation.looks import Look, total_price
from uscm_jax.pages.graph import panels
from uscm_jax.scoring.standard import Standard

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
_templates.globals |= {"panels": panels, "plural": PLURAL.pattern}
_templates.filters["percent"] = lambda share: f"{math.floor(100 * round(share, 3) + 1e-6)}%"
_templates.filters["money"] = lambda amount: "no price" if amount is None else f"{amount:,.2f}"


class Piece(NamedTuple):
    id: str
    row: int
    title: str
    price: float | None
    place: int  # clothes from the outside in, then shoes, then accessories
    photo: str = ""  # a data address; empty where the page's styles hold it


class Card(NamedTuple):
    html: str
    words: str  # of each piece, parted by bars
    kind: str = "fit"  # or weak, or none
    score: float | None = None


def write(
    file: IO[str],
    title: str,
    results: Sequence[Any],
    total: int,
    standard: Standard,
) -> None:
    """Writes a page of `results`, the first of `total`."""
    catalog = standard.catalog
    pieces, cards = _Pieces(catalog), []
    for group in _grouped(results):
        items = dict.fromkeys(
            x for each in group for x in (*each.items, *getattr(each, "before", ()))
        )
        words = "|".join(search_text(catalog, catalog.rows[x]) for x in items)
        kind = _kind(group[0])
        merit = group[0].approval if standard.by_critic else group[0].score
        cards.append(Card(_html(group, pieces), words, kind, None if kind == "none" else merit))
    kinds = [_kind(result) for result in results]
    counts = {
        "outfits": len(kinds) - kinds.count("none"),
        "weak": kinds.count("weak"),
        "none": sum(x.kind == "none" for x in cards),
    }
    facts = {"shown": len(results), "total": total, "standard": standard, "counts": counts}
    _write_page(file, cards, pieces, title=title, noun="outfit", at_once=CARDS_AT_ONCE, **facts)


def write_products(
    file: IO[str], products: Sequence[Product], total: int, catalog: Catalog
) -> None:
    pieces = _Pieces(catalog)
    cards = [
        Card(_html([x], pieces), folded(" ".join(map(str, [*x.line.values(), x.words]))))
        for x in products
    ]
    _write_page(
        file,
        cards,
        pieces,
        title="Products",
        shown=len(cards),
        total=total,
        noun="product",
        at_once=PRODUCTS_AT_ONCE,
    )


def inline(results: Sequence[Any], catalog: Catalog) -> str:
    """The first few cards as a fragment without scripts, for a notebook."""
    pieces = _Pieces(catalog, with_photos=True)
    shown = results[:CARDS_AT_ONCE]
    cards = [_html(group, pieces) for group in _grouped(shown)]
    return _templates.get_template("inline.html").render(
        cards=cards, shown=len(shown), total=len(results)
    )


def _write_page(file: IO[str], cards: list[Card], pieces: "_Pieces", **facts: Any) -> None:
    rows = list({piece.row for piece in pieces.values()})
    with ThreadPoolExecutor() as pool:
        photos = dict(
            zip(rows, pool.map(functools.partial(_thumbnail, pieces.catalog), rows), strict=True)
        )
    file.writelines(
        _templates.get_template("page.html").generate(cards=cards, photos=photos, **facts)
    )


def _grouped(results: Sequence[Any]) -> list[list[Any]]:
    """The looks of one seed share a card."""
    groups = itertools.groupby(
        enumerate(results), lambda x: x[1].seed if isinstance(x[1], Look) else x[0]
    )
    return [[result for _, result in group] for _, group in groups]


def _kind(result: Any) -> str:
    if isinstance(result, Look):
        return "fit" if result.is_ok else "weak" if result.is_whole else "none"
    return "fit" if result.passes else "weak"


def _html(group: Sequence[Any], pieces: "_Pieces") -> str:
    """Each kind of result has a macro of its name in cards.html."""
    macro = getattr(_templates.get_template("cards.html").module, type(group[0]).__name__.lower())
    return macro(group if isinstance(group[0], Look) else group[0], pieces)


class _Pieces(dict[str, Piece]):
    """The pieces that cards have asked for, by id."""

    def __init__(self, catalog: Catalog, with_photos: bool = False) -> None:
        self.catalog, self.with_photos = catalog, with_photos
        self.have_prices = any(catalog.column("price"))

    def ranked(self, items: Sequence[str]) -> list[Piece]:
        return sorted((self[item] for item in items), key=lambda piece: piece.place)

    def total(self, items: Sequence[str]) -> float | None:
        return total_price(self.catalog, [self[item].row for item in items])

    def __missing__(self, item: str) -> Piece:
        catalog, row = self.catalog, self.catalog.rows[item]
        photo = _thumbnail(catalog, row) if self.with_photos else ""
        place = roles.place_of(catalog.garments[row])
        return self.setdefault(
            item, Piece(item, row, catalog.title(row), total_price(catalog, [row]), place, photo)
        )


def _thumbnail(catalog: Catalog, row: int) -> str:
    """Nothing for a photo that has gone."""
    return data_address(catalog.photo(row), THUMBNAIL)
