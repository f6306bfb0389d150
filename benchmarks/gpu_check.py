"""Checks and times the project on a GPU, with no download, in one table.

Without a GPU it fails. `--device cpu` runs everything small, so its figures say only that it runs.
Each part has a process of its own, and a peer that is not installed is left out. The exit status
is 1 if any part fails.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import HERE
from tabulate import tabulate

sys.path.append(str(HERE.parent / "tests/support"))

SECONDS = 460  # for all parts together


def correctness() -> dict[str, Any]:
    import jax
    import numpy as np
    from toys import Toy, members

    import mcts
    from uscm_jax.models.base import Sets
    from uscm_jax.models.uscm import USCM, Tokens
    from uscm_jax.scoring.index import Embedding, Index

    rng, config = np.random.default_rng(0), mcts.Config(50)
    toy, seeds = Toy.draw(rng, 40), [[item] for item in range(32)]
    found, oracle = toy.solve(mcts.compose, seeds, 5, config, True), toy.oracle(config, 5, True)
    agreeing = sum(
        members(x) == oracle.compose(seed) for x, seed in zip(found.items, seeds, strict=True)
    )

    model, sets = USCM(layers=2), rng.integers(200, size=(16, 6), dtype=np.int32)
    embedded = Tokens(rng.standard_normal((200, model.width), np.float32))
    with jax.default_device(jax.devices("cpu")[0]):
        inputs = jax.device_put(embedded), Sets(sets[None], sets.size + len(sets)), False
        variables = jax.device_get(model.init(jax.random.key(0), *inputs))
        expected = np.asarray(model.apply(variables, *inputs).value[0])
    values = Index(model, variables, Embedding(embedded, None, None)).values(sets)
    device = f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    return {
        "device": device,
        "platform": jax.default_backend(),
        "agreeing": agreeing,
        "error": float(np.abs(values - expected).max()),
    }


def main() -> None:
    from random_siglip import write_random_siglip

    from data_pipeline.sources.wardrobe import draw_wardrobe

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    device = parser.parse_args().device
    if device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    deadline, failures = time.monotonic() + SECONDS, []

    def run(script: str, *arguments: Any) -> dict[str, Any]:
        command = [sys.executable, str(HERE / script), *map(str, arguments)]
        try:
            output = subprocess.check_output(
                command, text=True, timeout=max(1, deadline - time.monotonic())
            )
        except subprocess.SubprocessError as error:
            failures.append(str(error))
            return {}
        return json.loads(output.splitlines()[-1])

    def row(name: str, measure: str, ours: list[Any], peer: str, theirs: list[Any]) -> list[Any]:
        own = run(*ours).get(measure)
        other = run(*theirs).get(measure) if importlib.util.find_spec(peer) else None
        return [name, own, peer, other, own and other and round(own / other, 2)]

    if not (checked := run("gpu_check.py", "correctness")):
        sys.exit(failures[0])
    if checked["platform"] != device:
        sys.exit(
            f"NO GPU WAS CHECKED: JAX found only {checked['device']}; "
            "install the driver and the extra `cuda`, or give DEVICE=cpu for a trial without one"
        )
    small = device == "cpu"
    search = (
        ["--simulations", 4, "--library", 2000, "--batch", 8]
        if small
        else ["--dtype", "bfloat16", "--batch", 4096]
    )
    training = [
        "training.py",
        *(["--size", "small", "--batch", 16, "--steps", 2] if small else ["--dtype", "bfloat16"]),
    ]
    with tempfile.TemporaryDirectory() as folder:
        photos, work = 16 if small else 4096, Path(folder)
        draw_wardrobe(work, photos, outfits=0)
        model = write_random_siglip(work / "siglip", *((64, 1) if small else ()))
        encoding = ["encoding.py", work / "catalog.csv", "--photos", photos, "--model", model]
        rows = [
            ["Searches that equal Algorithm 1, of 32", checked["agreeing"]],
            ["The model's largest error against the CPU", checked["error"]],
            row(
                "Search: outfits a second",
                "outfits_per_second",
                ["generation.py", *search],
                "mctx",
                ["peers/mctx_search.py", *search[:-1], 8 if small else 512],
            ),
            row(
                "Training: outfits a second",
                "outfits_per_second",
                training,
                "torch",
                [*training, "--framework", "pytorch"],
            ),
            row(
                "Encoding: photos a second",
                "photos_per_second",
                encoding,
                "transformers",
                [*encoding, "--framework", "pytorch"],
            ),
        ]
    print(tabulate(rows, [checked["device"], "uscm-jax", "Peer", "Its figure", "Ratio"], "github"))
    if failures or checked["agreeing"] < 32 or not checked["error"] < 1e-3:
        sys.exit("\n".join(failures) or "A result is wrong")


if __name__ == "__main__":
    print(json.dumps(correctness())) if sys.argv[1:] == ["correctness"] else main()
