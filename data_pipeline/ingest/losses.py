"""Refusing a feed that would take too much of last night's catalogue away."""

from pathlib import Path

import numpy as np
from jaxtyping import Float

from data_pipeline.catalog.audience import ADULT
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CODE
from data_pipeline.catalog.labels import first_alike
from data_pipeline.io.errors import InputError

MOST_LOST = 0.2
MOST_REPRICED = 5  # times; beyond it the unit or the currency has changed, and with it any budget
CORE_CATEGORIES = ("tops", "bottoms", "all-body", "shoes")
# Without one of these, a rule would silently lapse.
GUARDING_COLUMNS = (
    "in_stock",
    "price",
    "gender",
    "status",
    "published",
    "visible",
    "product_online",
)


def refuse_losses(source: Path, before: Catalog, after: Catalog) -> None:
    was, now = before.sellable, after.sellable
    rows = np.array([after.rows.get(item, -1) for item in before.ids])
    lost = was & ~((rows >= 0) & now[rows])
    lost |= was & (first_alike((rows + 1).tolist()) != np.arange(len(rows)))  # merged with another
    children, still = (np.array(x.column("age_group")) != ADULT for x in (before, after))
    priced = was & ~lost & np.isfinite(before.prices)
    problem = None
    if lost.sum() > MOST_LOST * was.sum():
        problem = f"{lost.sum()} of the {was.sum()} sellable products would go"
    elif gone := [
        x
        for x in CORE_CATEGORIES
        if CODE[x] in before.categories[was] and CODE[x] not in after.categories[now]
    ]:
        problem = f"all sellable {' and '.join(gone)} would go"
    elif gone := [
        x for x in GUARDING_COLUMNS if any(before.column(x)) and not any(after.column(x))
    ]:
        problem = f"the {' and the '.join(gone)} column would go"
    elif (unpriced := np.isnan(after.prices[rows[priced]]).sum()) > MOST_LOST * was.sum():
        problem = f"{unpriced} of the {was.sum()} sellable products would lose their price"
    elif (leapt := _leapt(before.prices[priced], after.prices[rows[priced]])) > priced.sum() / 2:
        problem = f"{leapt} of the {priced.sum()} prices would change over {MOST_REPRICED}-fold"
    elif (children & ~lost & was).any() and not still.any():
        problem = "all children's products would become adults'"
    if problem:
        remedy = "the earlier data is kept. Check the feed and its photos, or give --accept-losses"
        raise InputError(source, problem, remedy)


def _leapt(before: Float[np.ndarray, "N"], after: Float[np.ndarray, "N"]) -> int:
    return int(((after > MOST_REPRICED * before) | (before > MOST_REPRICED * after)).sum())
