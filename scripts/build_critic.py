"""Rebuilds the critic that ships, from verdicts on the looks of prepared shops, and measures it.

Pairs of looks are split by their names: a fifth for test, a tenth to calibrate, and the rest to
train. Test figures are printed only when asked for.
"""

import argparse
import json
import zlib
from pathlib import Path
from typing import Any

import jax
import numpy as np

from data_pipeline.encoders import SIGLIP, load_text_tower
from data_pipeline.io.lines import objects
from data_pipeline.store.prepared import PreparedData
from uscm_jax.core.metrics import auc
from uscm_jax.taste import critic
from uscm_jax.taste.attributes import STARTER
from uscm_jax.taste.measurements import QUESTIONS, Measured, Products, measured
from uscm_jax.training.critic import Judged, calibrated, fresh

EPOCHS = 40
SPLITS = {"test": (0, 1), "valid": (2,), "train": range(3, 10)}


def frozen_parts(shops: list[Products]) -> dict[str, np.ndarray]:
    """The phrases' vectors, and a ridge regression from their answers to a photo's colours."""
    texts = [f"a product photo of {x}" for phrases in QUESTIONS.values() for x in phrases]
    kinds = np.float16(load_text_tower("siglip", SIGLIP)(texts))
    items = measured_together({"kinds": kinds}, shops)
    known = ~np.isnan(items.colours).any(1)
    x, y = np.float64(items.by_phrases[known]), items.colours[known]
    guess = np.linalg.solve(x.T @ x + 10 * np.eye(x.shape[1]), x.T @ y)
    return {"kinds": kinds, "colours": np.float32(guess)}


def measured_together(frozen: dict[str, Any], shops: list[Products]) -> Measured:
    each = (measured(frozen, x._replace(centred=x.centred[:])) for x in shops)
    return jax.tree.map(lambda *parts: np.concatenate(parts), *each)


def read_lines(files: list[Path], shops: dict[str, PreparedData]) -> list[dict[str, Any]]:
    """A line with no `shop` is of the first one, and one with no `judge` is its file's."""
    sizes = [len(data.catalog) for data in shops.values()]
    firsts = dict(zip(shops, np.cumsum([0, *sizes]), strict=False))
    lines = []
    for path in files:
        for _, line in objects(path):
            line = {"shop": next(iter(shops)), "judge": path.name, "side": ""} | line
            rows = shops[line["shop"]].catalog.rows_of(line["items"], str(path))
            pair = f"{line['judge']}-{line['pair']}"
            part = zlib.crc32(pair.encode()) % 10
            split = next(name for name, parts in SPLITS.items() if part in parts)
            lines.append(line | {"rows": firsts[line["shop"]] + rows, "pair": pair, "split": split})
    return lines


def report(params: Any, items: Measured, lines: list[dict[str, Any]]) -> None:
    model = critic.Critic().bind({"params": params})
    table = model.embed(items, False)
    for shop, side in sorted({(x["shop"], x["side"]) for x in lines}):
        judged = Judged.of(
            [x for x in lines if (x["shop"], x["side"]) == (shop, side)], items.place
        )
        approval = np.asarray(model.approval(table, judged.sets))
        figures = {"auc": auc(approval, judged.is_fit), "fit": judged.is_fit.mean()}
        figures = {
            x: round(float(y), 3) for x, y in (figures | {"approval": approval.mean()}).items()
        }
        print(json.dumps({"shop": shop, "side": side, "looks": len(approval)} | figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verdicts", type=Path, nargs="+")
    parser.add_argument("--shops", nargs="+", required=True, metavar="NAME=FOLDER")
    parser.add_argument("--leave-out", help="a shop to learn nothing from")
    parser.add_argument("--split", choices=["valid", "test"], default="valid", help="to measure on")
    parser.add_argument("--out", type=Path, default=STARTER)
    args = parser.parse_args()
    shops = {name: PreparedData.open(x) for name, x in (each.split("=") for each in args.shops)}
    products = {name: Products.of(x.catalog, x.features(SIGLIP)) for name, x in shops.items()}
    taught = [x for name, x in products.items() if name != args.leave_out]
    frozen = frozen_parts(taught)
    items = measured_together(frozen, list(products.values()))
    lines = read_lines(args.verdicts, shops)
    known = [x for x in lines if x["shop"] != args.leave_out]
    train, valid = ([x for x in known if x["split"] == name] for name in ("train", "valid"))
    steps = EPOCHS * len(train) // 96
    params = fresh(items, Judged.of(train, items.place), steps)
    params = calibrated(params, items, Judged.of(valid, items.place))
    critic.save({"params": params, "frozen": frozen}, args.out)
    report(
        params, items, [x for x in lines if x["split"] == args.split or x["shop"] == args.leave_out]
    )


if __name__ == "__main__":
    main()
