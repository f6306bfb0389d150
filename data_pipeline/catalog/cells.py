"""Prices and stock as shops write them. A reader raises ValueError with the problem."""

import collections
import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal

from data_pipeline.catalog.garments import data_table
from data_pipeline.catalog.vocabulary import words_of

# A point that follows letters ends an abbreviation, as in Rs.499.
_AMOUNT = re.compile(r"((?:[^\d(-]*[^\W\d]\.)?[^\d(-]*?)\s*(\d[\d.,'\u2019\s]*|[.,]\d+)([^\d]*)")
_SIGNS = {"eur": "€", "usd": "$", "us$": "$", "gbp": "£", "jpy": "¥", "inr": "₹", "rs": "₹"}
_THREE_DECIMALS = ("kwd", "bhd", "omr", "jod", "tnd", "lyd", "iqd", "kd", "bd", "dt")
_STOCK = {
    x: flag for flag, words in data_table("cell_words.toml")["stock"].items() for x in words.split()
}


def price_reader(cells: Iterable[str]) -> Callable[[str], str]:
    """Reads a column's cells as plain decimals. Its other cells settle what `1,234` means."""
    counts = collections.Counter(cells)
    parts = {cell: part for cell in counts if (part := _parts(cell))}
    marks = {mark for _, digits in parts.values() if (mark := _decimal_mark(digits))}
    currencies = collections.Counter[str]()
    for cell, (currency, _) in parts.items():
        currencies[currency] += counts[cell] * bool(currency)
    usual = min(currencies, key=lambda sign: (-currencies[sign], sign), default="")

    def read(cell: str) -> str:
        if not cell:
            return ""
        if re.fullmatch(r"\d(\.\d+)?E[+-]?\d\d?", cell, re.IGNORECASE):
            return format(Decimal(cell).normalize(), "f")
        if not (found := _parts(cell)):
            raise ValueError(f"{cell!r:.40} is not a price")
        currency, digits = found
        if currency not in ("", usual):
            raise ValueError(f"the price {cell!r} is not in {usual}, as most are")
        mark = _decimal_mark(digits) or (min(marks) if len(marks) == 1 else "")
        if not mark and currency and currency not in _THREE_DECIMALS:
            mark = "." if "," in digits else ","  # no such money has three decimals
        if not mark and not digits.isdigit():
            raise ValueError(f"the price {cell!r} may hold decimals or thousands")
        whole, _, fraction = digits.partition(mark or ".")
        is_whole = re.fullmatch(r"\d*|\d{1,3}([.,]\d{2,3})*[.,]\d{3}", whole)
        if not is_whole or re.search(r"\D", fraction):
            raise ValueError(f"{cell!r:.40} is not a price")
        return format(Decimal(f"0{re.sub('[.,]', '', whole)}.{fraction}").normalize(), "f")

    return read


def is_negative(cell: str) -> bool:
    return bool(re.match(r"[^\d]{0,4}[-\u2212][^\d]{0,2}\d", cell))


def read_stock(cell: str) -> str:
    """`true` or `false`. An empty cell promises nothing, and so is `false`."""
    if number := re.fullmatch(r"'?>?\s*([-\u2212]?\d[\d., ]*)\+?", cell):
        return "true" if re.match(r"[0.,]*[1-9]", number[1]) else "false"
    word = "".join(words_of(re.sub(r"(?i)^https?://schema\.org/", "", cell)))
    if (known := _STOCK.get(word) if cell else "false") is None:
        raise ValueError(f"{cell!r:.40} does not say whether the item is in stock")
    return known


def _parts(cell: str) -> tuple[str, str] | None:
    """The currency, and the digits with their points and commas."""
    match = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell))
    if not match or is_negative(cell):
        return None
    currency = (match[1] + match[3]).strip(" ./-").casefold()
    digits = re.sub(r"[^\d.,]", "", match[2]).rstrip(".,")
    return (_SIGNS.get(currency, currency), digits) if len(currency) <= 4 else None


def _decimal_mark(digits: str) -> str | None:
    """The mark that these digits show to be the decimal one, even by its absence."""
    marks = re.findall("[.,]", digits)
    if len(marks) > 1:
        return marks[-1] if marks[0] != marks[-1] else ".,".replace(marks[0], "")
    return marks[0] if marks and not re.fullmatch(r"[1-9]\d{0,2}.\d{3}", digits) else None
