"""Writes a synthetic catalogue of any size: a prepared one repeated, with noise on its features."""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from data_pipeline.store.prepared import PreparedData

BLOCK = 16_384


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a prepared folder")
    parser.add_argument("items", type=int)
    parser.add_argument("out", type=Path, help="the folder for catalog.csv and features.npy")
    args = parser.parse_args()
    data, rng = PreparedData.open(args.data), np.random.default_rng(0)
    rows, real = np.arange(args.items) % len(data.catalog), np.float32(data.features().values)
    table = data.catalog.table.select(["category", "subcategory", "title"]).take(rows)
    names = pa.array(np.arange(args.items)).cast(pa.string())
    args.out.mkdir(parents=True, exist_ok=True)
    csv.write_csv(
        table.append_column("id", names).append_column("image", names), args.out / "catalog.csv"
    )
    shape, spread = (args.items, real.shape[1]), real.std(0)
    features = np.lib.format.open_memmap(args.out / "features.npy", "w+", np.float16, shape)
    for start in range(0, args.items, BLOCK):
        block = real[rows[start : start + BLOCK]]
        features[start : start + BLOCK] = block + spread * (
            rng.random(block.shape, np.float32) - 0.5
        )


if __name__ == "__main__":
    main()
