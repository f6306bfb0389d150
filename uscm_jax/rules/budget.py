"""Prices as whole numbers, which the search can add exactly."""

import math

import numpy as np

from data_pipeline.catalog.catalog import Catalog

EXACT = 2**23  # float32 adds whole numbers up to twice this without rounding


def costs(catalog: Catalog, budget: float) -> tuple[np.ndarray, np.float32]:
    """Prices [N] and the budget in whole units, rounded so that no look can exceed it."""
    priced, thousandths = ~np.isnan(catalog.prices), math.floor(round(min(budget, 1e15) * 1000, 3))
    amounts = np.ceil(np.round(np.where(priced, catalog.prices, 0) * 1000, 3))
    common = int(np.gcd.reduce(np.minimum(amounts, 2**53).astype(np.int64))) or 1
    unit = common * max(1, math.ceil(thousandths / common / EXACT))
    unknown = np.where(catalog.is_external, 0, np.inf)  # a piece from outside is owned already
    return np.where(priced, np.ceil(amounts / unit), unknown).astype(np.float32), np.float32(
        thousandths // unit
    )
