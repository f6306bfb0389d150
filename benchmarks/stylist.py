"""What a loaded `Stylist` does in a second, after compilation, on any run and data."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import peak_memory_mib

from data_pipeline.outfits import negatives
from data_pipeline.outfits.sets import sizes
from uscm_jax import Stylist


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def weak_outfits(stylist: Stylist, count: int) -> list[list[str]]:
    """Stylists' outfits with every item swapped within its category."""
    rng, outfits = np.random.default_rng(0), stylist.data.outfit_rows("train")
    outfits = rng.choice(outfits[sizes(outfits) >= 3], count)
    pool = negatives.ReplacementPool(np.arange(len(stylist.catalog)), stylist.catalog.categories)
    swapped = negatives.swapped(outfits, sizes(outfits), pool, rng)
    return [list(dict.fromkeys(stylist.ids(outfit))) for outfit in swapped]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("data")
    parser.add_argument("--outfits", type=int, default=2048)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    args = parser.parse_args()
    stylist, result = Stylist.load(args.run, args.data, args.dtype), {}
    jobs: dict[str, tuple[Callable[[Any], Any], list[list[str]]]] = {}
    if stylist.index.model.has_policy:
        rows = np.random.default_rng(0).integers(len(stylist.catalog), size=(args.outfits, 1))
        seeds = [stylist.ids(row) for row in rows]
        stylist.complete(seeds[:1])
        each = [seconds(lambda: stylist.complete([seed])) for seed in seeds[:30]]  # noqa: B023
        result["one_look_ms"] = 1000 * statistics.median(each)
        jobs["looks"] = stylist.complete, seeds
    if stylist.data.manifest.outfits:
        outfits = weak_outfits(stylist, args.outfits)
        jobs |= {
            "scores": (stylist.score, outfits),
            "diagnoses": (stylist.diagnose, outfits),
            "revisions": (stylist.revise, outfits[:512]),
        }
    for name, (method, inputs) in jobs.items():
        method(inputs[: None if name != "looks" else 512])
        result[f"{name}_per_second"] = len(inputs) / seconds(lambda: method(inputs))  # noqa: B023
    result["peak_memory_mib"] = peak_memory_mib()
    print(json.dumps({name: round(value, 1) for name, value in result.items()}))


if __name__ == "__main__":
    main()
