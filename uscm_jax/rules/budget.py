"""Prices as whole numbers, which the search can add exactly."""

import math
from typing import Any

import numpy as np

from data_pipeline.catalog.catalog import Catalog

EXACT = 2**23  # float32 adds whole numbers up to twice this without rounding


def costs(catalog: Catalog, budget: float | None) -> tuple[Any, Any, float]:
    """Prices [N] and the budget in whole units, rounded in its favour; and the unit."""
    if budget is None:
        return None, None, 1
    priced = ~np.isnan(catalog.prices)
    thousandths = math.floor(round(min(budget, 1e15) * 1000, 3))
    amounts = np.ceil(np.round(np.where(priced, catalog.prices, 0) * 1000, 3))
    common = int(np.gcd.reduce(np.minimum(amounts, 2**53).astype(np.int64))) or 1
    unit = common * max(1, math.ceil(thousandths / common / EXACT))
    unknown = np.where(catalog.is_external, 0, np.inf)  # a piece from outside is owned already
    whole = np.where(priced, np.ceil(amounts / unit), unknown).astype(np.float32)
    return whole, np.float32(thousandths // unit), unit / 1000
