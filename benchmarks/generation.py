"""Outfits a second through the product's own search, on the paper's workload.

The paper-size model with random weights, 251,008 random items, k = 10, and seeds of one and two
items grown to six, with no early stop and no rules. Prints one JSON line.
"""

import argparse
import json
import math
import time
from typing import Any

from harness import peak_memory_mib, side_by_side

LIBRARY, PLACES = 251_008, 6
# What two cores finish within half a minute: by the CPU's fastest type, and then by the one in use.
CPU_SIMULATIONS = {
    "bfloat16": {"float32": 9_600, "bfloat16": 19_200},
    "float32": {"float32": 6_400, "bfloat16": 3_200},
}


def measure(simulations: int, dtype: Any, batch: int | None, library: int) -> dict[str, Any]:
    import jax
    import numpy as np

    import mcts
    from data_pipeline.compute.precision import fastest_dtype, narrow_kernels
    from uscm_jax.generation.search import Search, batch_size
    from uscm_jax.models.base import Sets
    from uscm_jax.models.uscm import USCM, Tokens
    from uscm_jax.scoring.index import Embedding, Index

    rng, model = np.random.default_rng(0), USCM(dtype=dtype)

    def unit_rows(width: int) -> np.ndarray:
        rows = rng.random((library, width), np.float32) - 0.5
        return rows / np.sqrt(np.einsum("nd,nd->n", rows, rows))[:, None]

    def initial(path: Any, like: Any) -> np.ndarray:
        """As Flax initialises, without compiling a program for it."""
        spread = {"kernel": like.shape[0] ** -0.5, "task": 0.02}.get(path[-1].key, 0)
        return spread * rng.standard_normal(like.shape, np.float32) + (path[-1].key == "scale")

    example = Tokens(jax.numpy.zeros((1, model.width))), Sets(np.zeros((1, 1, 1), int), 2)
    shapes = jax.eval_shape(lambda key: model.init(key, *example, False), jax.random.key(0))
    variables = jax.tree.map_with_path(initial, shapes)
    embedding = Embedding(Tokens(unit_rows(model.width)), unit_rows(model.latent), None)
    search = Search(Index(model, narrow_kernels(variables, dtype), embedding))

    config = mcts.Config(simulations, min_gain=-math.inf)
    if not batch:
        batch = batch_size(10**6, config)
        if jax.default_backend() == "cpu":
            batch = min(batch, max(2, CPU_SIMULATIONS[fastest_dtype()][dtype] // simulations))
    seeds = np.full((batch, PLACES), mcts.EMPTY, np.int32)
    start = time.perf_counter()
    search.compose(mcts.Seeds(seeds), config, batch)  # all padding: this only compiles
    compiled = time.perf_counter()
    items = rng.choice(library, (batch, 2), replace=False)
    seeds[:, 0], seeds[1::2, 1] = items[:, 0], items[1::2, 1]
    result = search.compose(mcts.Seeds(seeds), config, batch)
    seconds = time.perf_counter() - compiled
    assert (result.items != mcts.EMPTY).all()
    return {
        "outfits_per_second": round(batch / seconds, 3),
        "compile_seconds": round(compiled - start, 1),
        "peak_memory_mib": peak_memory_mib(),
        "outfits": batch,
        "per_outfit": {name: round(n.mean(), 1) for name, n in result.work._asdict().items()},
        "device": jax.devices()[0].device_kind,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=100)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument(
        "--batch", type=int, help="outfits to time; sized for the device when absent"
    )
    parser.add_argument("--library", type=int, default=LIBRARY)
    parser.add_argument("--peers", action="store_true", help="also time mctx and PyTorch, in turn")
    parser.add_argument(
        "--peer-batch", type=int, help="mctx's batch; its best on a CPU when absent"
    )
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if not args.peers:
        print(json.dumps(measure(args.simulations, args.dtype, args.batch, args.library)))
        return
    workload = ["--simulations", args.simulations, "--library", args.library]
    peer_batch = args.peer_batch or (64 if args.simulations > 30 else 256)
    programs = {
        "uscm-jax": ["generation.py", *workload, "--dtype", args.dtype, "--batch", args.batch or 0],
        "mctx": ["peers/mctx_search.py", *workload, "--dtype", args.dtype, "--batch", peer_batch],
        "pytorch": ["peers/torch_search.py", *workload],
    }
    print(json.dumps(side_by_side(programs, "outfits_per_second", args.repeats)))


if __name__ == "__main__":
    main()
