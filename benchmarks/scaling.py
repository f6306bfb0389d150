"""Looks a second and their scores on one catalogue, by retriever and under several options."""

import argparse
import dataclasses
import json
import time

import numpy as np
from harness import peak_memory_mib

from data_pipeline.store.prepared import PreparedData
from uscm_jax import Rules, Stylist
from uscm_jax.core.cache import keep_compiled_programs
from uscm_jax.runs.run import Run

CASES = {
    "plain": {},
    "rules": {"rules": Rules(match="collection", filters="colour!=red", require="bags")},
    "budget": {"rules": Rules(budget=90)},
    "prompt": {"prompt": "summer wedding"},
    "three": {"looks": 3},
}
RETRIEVERS = {"clusters": 0, "exact": 2**31}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, default=2048)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["plain"])
    parser.add_argument("--retrievers", nargs="+", choices=RETRIEVERS, default=list(RETRIEVERS))
    args = parser.parse_args()
    keep_compiled_programs()
    run, data = Run.open(args.run), PreparedData.open(args.data)
    seeds = [
        [data.catalog.ids[row]]
        for row in np.random.default_rng(0).integers(len(data.catalog), size=args.seeds)
    ]
    for retriever in args.retrievers:
        recipe = run.recipe.changed(exact_up_to=RETRIEVERS[retriever])
        stylist = Stylist(
            dataclasses.replace(run, manifest=run.manifest.changed(recipe=recipe)), data
        )
        for case in args.cases:
            start = time.perf_counter()
            stylist.complete(seeds[:160], **CASES[case])
            ready = time.perf_counter()
            looks = [look for look in stylist.complete(seeds, **CASES[case]) if look.is_whole]
            found = {
                "seeds_per_second": round(len(seeds) / (time.perf_counter() - ready)),
                "looks": len(looks),
                "score": round(np.mean([look.score for look in looks]), 3),
                "start_seconds": round(ready - start, 1),
                "peak_memory_mib": peak_memory_mib(),
            }
            print(json.dumps({"retriever": retriever, "case": case} | found), flush=True)


if __name__ == "__main__":
    main()
