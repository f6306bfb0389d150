"""Writes a synthetic catalogue of any size. Each item blends two real ones of a subcategory.

Noisy copies would be too easy to index.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from data_pipeline.outfits.negatives import ReplacementPool
from data_pipeline.store.prepared import PreparedData

BLOCK = 16_384


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a prepared folder")
    parser.add_argument("items", type=int)
    parser.add_argument("out", type=Path, help="the folder for catalog.csv and features.npy")
    parser.add_argument("--changed", type=float, default=0, help="the share sold out or replaced")
    args = parser.parse_args()
    data, rng = PreparedData.open(args.data), np.random.default_rng(0)
    catalog, real = data.catalog, np.float32(data.features().values)
    rows = rng.integers(len(catalog), size=(args.items, 1))
    pool = ReplacementPool(
        np.arange(len(catalog)), catalog.labels("category", "subcategory", "collection")
    )
    others, share = pool.replacements(rows, rows, rng)[:, 0], rng.uniform(0.5, 0.9, rows.shape)
    prices, fate = rng.lognormal(np.log(30), 0.6, args.items).round(2), rng.random(args.items)
    is_new, is_sold = fate < args.changed / 2, fate > 1 - args.changed / 2
    share[is_new] = 1.4 - share[is_new]

    table = catalog.table.select(
        ["category", "subcategory", "title", "colour", "fabric", "collection"]
    ).take(rows[:, 0])
    # The first keep real ids, so that a run takes this for its own shop.
    names = [f"{'new' if new else 'p'}{row}" for row, new in enumerate(is_new)]
    names[: len(catalog)] = catalog.ids[: args.items]
    more = {"id": names, "image": names, "price": prices, "in_stock": ~is_sold}
    args.out.mkdir(parents=True, exist_ok=True)
    csv.write_csv(
        pa.table(dict(zip(table.column_names, table.columns, strict=True)) | more),
        args.out / "catalog.csv",
    )
    features = np.lib.format.open_memmap(
        args.out / "features.npy", "w+", np.float16, (args.items, real.shape[1])
    )
    for start in range(0, args.items, BLOCK):
        part = slice(start, start + BLOCK)
        features[part] = share[part] * real[rows[part, 0]] + (1 - share[part]) * real[others[part]]


if __name__ == "__main__":
    main()
