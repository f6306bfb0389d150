"""What each variant costs tonight."""

import collections
import contextlib
import datetime
import logging
import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation

from data_pipeline.catalog.cells import is_negative, price_reader
from data_pipeline.sources.base import SALE

Convert = Callable[[list[str], Callable[[str], str], str], list[str]]
DAY_FORMS = ("%m/%d/%y", "%d/%m/%y", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%y", "%d.%m.%Y")

log = logging.getLogger(__name__)


def prices_of(columns: Mapping[str, list[str]], convert: Convert) -> list[str]:
    """Plain decimals, at the sale price where there is one.

    `convert` reads cells, and notes bad ones.
    """
    blank = [""] * len(columns["price"])
    sale = {name: columns.get(f"our {name}", blank) for name in SALE}
    read = price_reader([*columns["price"], *sale["sale_price"]])

    def amount(cell: str) -> str:
        return "" if is_negative(cell) or (found := read(cell)) == "0" else found

    if "currency" in columns:
        convert(columns["currency"], _one_currency(columns["currency"]), "export one currency")
    regular, reduced = (
        convert(cells, amount, "write it like 1234.50")
        for cells in (columns["price"], sale["sale_price"])
    )
    if free := sum(
        bool(cell) and not price
        for cell, price in zip(columns["price"], regular, strict=True)
        if is_negative(cell) or not re.search("[1-9]", cell)
    ):
        log.warning("%d rows have a price of 0 or less, which counts as no price", free)
    if not any(map(any, sale.values())):
        return regular
    rows = (dict(zip(sale, cells, strict=True)) for cells in zip(*sale.values(), strict=True))
    return list(map(_tonight, regular, reduced, rows))


def _tonight(regular: str, reduced: str, terms: Mapping[str, str]) -> str:
    starts, _, ends = terms["sale_dates"].partition("/")
    if reduced and _is_between(terms["sale_starts"] or starts, terms["sale_ends"] or ends):
        return min(filter(None, (regular, reduced)), key=Decimal)
    with contextlib.suppress(InvalidOperation):
        price = Decimal(regular) + Decimal(terms["surcharge"] or 0)
        off = Decimal(terms["discount"] or 0)
        price -= price * off / 100 if terms["discount_mode"].casefold() == "percent" else off
        return format(price.normalize(), "f") if price > 0 else ""
    return regular


def _is_between(start: str, end: str) -> bool:
    """Only if every reading of the two days says so: a budget is safe at the regular price."""
    today = datetime.date.today()
    first, last = (_days(cell) if cell else [today] for cell in (start, end))
    return bool(first and last) and max(first) <= today <= min(last)


def _days(cell: str) -> list[datetime.date]:
    days = []
    for form in ("%Y-%m-%d", *DAY_FORMS):
        with contextlib.suppress(ValueError):
            days.append(datetime.datetime.strptime(re.split("[ T,]", cell)[0], form).date())
    return days


def _one_currency(cells: list[str]) -> Callable[[str], str]:
    counts = collections.Counter(cell.upper() for cell in cells if cell)
    usual = max(counts, key=counts.__getitem__, default="")

    def check(cell: str) -> str:
        if cell.upper() not in ("", usual):
            raise ValueError(f"the currency is {cell}, and that of other rows {usual}")
        return cell

    return check
