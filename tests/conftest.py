import dataclasses
import json
import os
from pathlib import Path
from typing import NamedTuple

import jax
import pytest

from data_pipeline.encoders.checkpoint import Checkpoint
from data_pipeline.sources.wardrobe import draw_wardrobe
from uscm_jax import InputError, Stylist, fit, prepare, preset
from uscm_jax.cli import main
from uscm_jax.models.uscm import USCM

jax.config.update("jax_numpy_rank_promotion", "raise")

MANGO = Path(__file__).parents[2] / "shared/data/mango"
SHORT = {"steps": 250, "epochs": 0, "batch_size": 64, "learning_rate": 4e-3, "checkpoints": 1}


class Shop(NamedTuple):
    folder: Path
    garments: dict
    data: Path


def pretrained_or_skip(name):
    try:
        return Checkpoint.find(name)
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def mango():
    if not MANGO.is_dir():
        pytest.skip("the MANGO data is not beside this checkout")
    return MANGO


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    garments = draw_wardrobe(folder, items=300, outfits=1200)
    prepare(
        folder / "catalog.csv", folder / "data", outfits=folder / "outfits.csv", encoder="pixels"
    )
    return Shop(folder, garments, folder / "data")


@pytest.fixture(scope="session")
def run(shop):
    """The default recipe, made small."""
    model = {
        "layers": 1,
        "towers": 1,
        "tower_hidden": 128,
        "tower_width": 32,
        "latent": 32,
        "word_buckets": 0,
    }
    return fit(shop.data, shop.folder / "run", preset().changed(**model, **SHORT)).folder


@pytest.fixture(scope="session")
def mcn_run(shop):
    return fit(shop.data, shop.folder / "mcn", preset("mcn").changed(width=32, **SHORT)).folder


@pytest.fixture(scope="session")
def resnet():
    return pretrained_or_skip("resnet50")


@pytest.fixture(scope="session")
def siglip():
    return pretrained_or_skip("siglip")


@pytest.fixture(scope="session")
def stylist(shop, run):
    return Stylist.load(run, shop.data)


@pytest.fixture
def tiny_paper_recipe():
    model = USCM(width=16, layers=1, heads=2, feedforward=32, latent=8)
    small = {"steps": 6, "batch_size": 16, "learning_rate": 1e-2, "checkpoints": 3}
    return dataclasses.replace(preset("uscm", "paper"), model=model, **small)


@pytest.fixture
def uscm(capsys):
    """Runs a command in this process and returns its results."""

    def call(*arguments):
        main([str(argument) for argument in arguments])
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return call


@pytest.fixture
def refusal(uscm):
    """Runs a command that must fail, and returns its one line."""

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            uscm(*arguments)
        assert isinstance(stop.value.code, str)
        assert "\n" not in stop.value.code
        return stop.value.code

    return call
