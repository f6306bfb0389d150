"""Several devices and several hosts against one device. Each needs a process of its own."""

import json
import os
import socket
import subprocess
import sys

import chex
import pytest

from uscm_jax import fit
from uscm_jax.runs.recipe import Recipe
from uscm_jax.runs.run import Run

TRAIN_AND_GENERATE = """
import json, sys
from uscm_jax.cli import machine, main
from uscm_jax.runs.recipe import Recipe

data, out, recipe, trained, hosts = json.loads(sys.argv[1])
machine.Hosts(*hosts).start_jax()
from uscm_jax import fit

fit(data, out + "/run", Recipe.from_json(recipe), dtype="float32")
files = ["--seeds", out + "/seeds.jsonl", "--out", out + "/looks.jsonl"]
main(["generate", "--run", trained, "--data", data, *files])
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.parametrize(
    ("processes", "devices"), [(1, 4), (2, 1)], ids=["four devices", "two hosts"]
)
def test_many_devices_agree_with_one(
    shop, run, stylist, tiny_paper_recipe, tmp_path, processes, devices
):
    recipe = Recipe.from_json(tiny_paper_recipe.to_json() | {"checkpoints": 1})
    seeds = [[item] for item in list(shop.garments)[:13]]
    (tmp_path / "seeds.jsonl").write_text("\n".join(json.dumps({"items": seed}) for seed in seeds))
    address = f"127.0.0.1:{free_port()}" if processes > 1 else None
    job = [str(shop.data), str(tmp_path), recipe.to_json(), str(run)]
    workers = [
        subprocess.Popen(
            [
                sys.executable,
                "-c",
                TRAIN_AND_GENERATE,
                json.dumps([*job, [address, processes, number]]),
            ],
            env=os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"},
        )
        for number in range(processes)
    ]
    try:
        alone = fit(shop.data, shop.folder / "one-device", recipe, dtype="float32")
        assert [worker.wait(timeout=400) for worker in workers] == [0] * processes
    finally:
        for worker in workers:
            worker.kill()

    chex.assert_trees_all_close(Run.open(tmp_path / "run").variables, alone.variables, atol=2e-4)
    looks = [
        json.loads(line)["items"] for line in (tmp_path / "looks.jsonl").read_text().splitlines()
    ]
    assert looks == [look.items for look in stylist.complete(seeds)]
