"""What the search's budget buys over a greedy choice: freely, and where choices bind each other.

Prices are synthetic: log-normal around 30, whatever the product.
"""

import argparse
import dataclasses
import json
import time

import numpy as np

from data_pipeline.catalog.products import with_columns
from data_pipeline.store.prepared import PreparedData
from uscm_jax import Rules, Stylist
from uscm_jax.core.cache import keep_compiled_programs
from uscm_jax.core.metrics import mean
from uscm_jax.runs.run import Run

SEEDS = 512


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("data")
    parser.add_argument("--split", default="valid")
    parser.add_argument(
        "--searches", nargs="+", default=["1", "6", "16", "100"], help="M, or M/c_puct"
    )
    args = parser.parse_args()
    keep_compiled_programs()
    data, rng = PreparedData.open(args.data), np.random.default_rng(0)
    prices = [f"{x:.2f}" for x in rng.lognormal(np.log(30), 0.6, len(data.catalog))]
    gone = [item for item in data.catalog.ids if rng.random() > 0.03]
    catalog = dataclasses.replace(
        data.catalog, table=with_columns(data.catalog.table, price=prices)
    )
    stylist = Stylist(Run.open(args.run), dataclasses.replace(data, catalog=catalog))
    outfits = [stylist.ids(rng.permutation(x)) for x in data.outfit_rows(args.split)[:SEEDS]]
    cases = {
        "free": (1, Rules()),
        "a budget of 120": (1, Rules(budget=120)),
        "3% in stock": (1, Rules(exclude=gone)),
        "seeds of three": (3, Rules()),
    }
    for name, (size, rules) in cases.items():
        seeds, greedy = [outfit[:size] for outfit in outfits], None
        for search in args.searches:
            settings = dict(zip(("simulations", "c_puct"), search.split("/"), strict=False))
            stylist.complete(seeds, rules=rules, search=settings)  # compiles
            start = time.perf_counter()
            looks = stylist.complete(seeds, rules=rules, search=settings)
            rate = len(seeds) / (time.perf_counter() - start)
            scores = np.array([look.score if look.is_whole else np.nan for look in looks])
            greedy = scores if greedy is None else greedy
            found = {
                "looks_per_second": round(rate),
                "score": round(np.nanmean(scores), 3),
                "gain": mean((scores - greedy)[np.isfinite(scores)]),
                "weak": sum(look.status == "weak" for look in looks),
                "size": round(np.mean([len(x.items) for x in looks if x.is_whole]), 2),
            }
            print(json.dumps({"case": name, "search": search} | found), flush=True)


if __name__ == "__main__":
    main()
