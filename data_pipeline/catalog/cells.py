"""Prices, stock and genders as shops write them. A reader raises ValueError with the problem."""

import collections
import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal

_AMOUNT = re.compile(r"([^\d(-]*?)\s*(\d[\d.,'\u2019\s]*|[.,]\d+)([^\d]*)")
_SIGNS = {"eur": "€", "usd": "$", "us$": "$", "gbp": "£", "jpy": "¥", "inr": "₹"}
_STOCK = dict.fromkeys(
    ["true", "yes", "y", "x", "instock", "available", "limitedavailability"], "true"
)
_STOCK |= dict.fromkeys(["false", "no", "n", "outofstock", "soldout", "unavailable", ""], "false")
_STOCK |= dict.fromkeys(["preorder", "backorder", "discontinued"], "false")
GENDERS = {
    "women": {"women", "womens", "woman", "female", "f", "w", "ladies", "womenswear"},
    "men": {"men", "mens", "man", "male", "m", "menswear"},
    "girls": {"girls", "girl"},
    "boys": {"boys", "boy"},
    "unisex": {"unisex", "u", "all", "any", "both", "na", "none"},
}


def price_reader(cells: Iterable[str]) -> Callable[[str], str]:
    """Reads a column's cells as plain decimals. Its other cells settle what `1,234` means."""
    parts = [part for cell in set(cells) if (part := _parts(cell))]
    marks = {mark for _, digits in parts if (mark := _decimal_mark(digits))}
    currencies = collections.Counter(currency for currency, _ in parts if currency)
    usual = min(currencies, key=lambda sign: (-currencies[sign], sign), default="")

    def read(cell: str) -> str:
        if not cell:
            return ""
        if not (found := _parts(cell)):
            raise ValueError(f"{cell!r:.40} is not a price")
        currency, digits = found
        if currency not in ("", usual):
            raise ValueError(f"the price {cell!r} is not in {usual}, as the others are")
        mark = _decimal_mark(digits) or (min(marks) if len(marks) == 1 else "")
        if not mark and "," in digits and currency in ("$", "£", "¥", "₹"):
            mark = "."
        if not mark and not digits.isdigit():
            raise ValueError(f"the price {cell!r} may hold decimals or thousands")
        whole, _, fraction = digits.partition(mark or ".")
        if not re.fullmatch(r"\d*|\d{1,3}([.,]\d{2,3})*[.,]\d{3}", whole) or re.search(
            r"\D", fraction
        ):
            raise ValueError(f"{cell!r:.40} is not a price")
        return format(Decimal(f"0{re.sub('[.,]', '', whole)}.{fraction}").normalize(), "f")

    return read


def read_stock(cell: str) -> str:
    """`true` or `false`. An empty cell promises nothing, and so is `false`."""
    if re.fullmatch(r"-?\d[\d.,]*", cell):
        return "true" if re.match(r"[0.,]*[1-9]", cell) else "false"
    if (known := _STOCK.get(re.sub(r"[\s_-]", "", cell.casefold()))) is None:
        raise ValueError(f"{cell!r:.40} does not say whether the item is in stock")
    return known


def read_gender(cell: str) -> str:
    """A word that is not known stands as a gender of its own."""
    words = set(re.findall(r"\w+", cell.casefold().replace("n/a", "na")))
    named = [gender for gender, spellings in GENDERS.items() if words & spellings]
    return "unisex" if len(named) > 1 else named[0] if named else cell.casefold()


def _parts(cell: str) -> tuple[str, str] | None:
    """The currency, and the digits with their points and commas."""
    match = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell))
    if not match:
        return None
    currency = (match[1] + match[3]).strip(" .-").casefold()
    digits = re.sub(r"[^\d.,]", "", match[2]).rstrip(".,")
    return (_SIGNS.get(currency, currency), digits) if len(currency) <= 4 else None


def _decimal_mark(digits: str) -> str | None:
    """The mark that these digits show to be the decimal one, even by its absence."""
    marks = re.findall("[.,]", digits)
    if len(marks) > 1:
        return marks[-1] if marks[0] != marks[-1] else ".,".replace(marks[0], "")
    return marks[0] if marks and not re.fullmatch(r"[1-9]\d{0,2}.\d{3}", digits) else None
