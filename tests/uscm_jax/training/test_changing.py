"""What a researcher changes: settings, the model's class, and what it learns from."""

import csv
import json
import shutil

import jax
import numpy as np
import pytest

from uscm_jax import InputError, Stylist, fit, prepare, preset
from uscm_jax.core.code import training_digest
from uscm_jax.models import USCM, kind_named
from uscm_jax.runs.manifest import RUN
from uscm_jax.runs.run import Run


class Scaled(USCM):
    scale: float = 1.0

    def __call__(self, embedded, sets, train):
        output = super().__call__(embedded, sets, train)
        return output._replace(value=self.scale * output.value)


def test_set_and_config_reach_every_part_and_the_run_records_its_making(uscm, shop, tmp_path):
    (tmp_path / "my.toml").write_text(
        "epochs = 40\nlearning_rate = 0.5\n"
        "[model]\nlayers = 3\nwidth = 16\nheads = 2\nfeedforward = 8\n"
    )
    settings = "model.layers=1", "search.c_puct=7", "pass_mark=0.5", "batch_size=8", "checkpoints=1"
    uscm(
        "train",
        "--data",
        shop.data,
        "--out",
        tmp_path / "run",
        "--preset",
        "paper",
        "--config",
        tmp_path / "my.toml",
        "--learning-rate=0.01",
        "--steps=4",
        "--set",
        *settings,
    )
    run = Run.open(tmp_path / "run")
    assert (run.recipe.model.layers, run.recipe.model.width, run.recipe.search.c_puct) == (1, 16, 7)
    assert (run.manifest.steps, run.pass_mark, run.manifest.made_with.products) == (4, 0.5, 300)
    assert run.recipe.learning_rate == 0.01
    with (tmp_path / "run/curves/curves.csv").open() as file:
        assert {"learning_rate", "loss/total", "valid/auc"} <= {
            x["name"] for x in csv.DictReader(file)
        }


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("model.layer=3", "use model.temperature"),
        ("search=3", "use search.simulations"),
        ("steps=many", "'many' cannot be used"),
        ("search.candidates=0", "must be positive"),
        ("steps", "has no value"),
        ("checkpoints=0", "it should be greater than 0"),
        ("swaps=-1", "greater than or equal to 0"),
        ("model.dropout=1", "it should be less than 1"),
        ("model.heads=3", "64 cannot be shared among 3 heads"),
    ],
)
def test_a_wrong_setting_is_told_the_right_ones(refusal, shop, tmp_path, setting, words):
    assert words in refusal("train", "--data", shop.data, "--out", tmp_path, "--set", setting)
    with pytest.raises(InputError, match="no such setting; use model, steps"):
        preset().changed(layer=3)


def test_a_class_of_ones_own_is_trained_stored_and_loaded(shop, tmp_path, tiny_paper_recipe):
    model = Scaled(width=16, layers=1, heads=2, feedforward=32, latent=8, scale=0.0)
    fit(shop.data, tmp_path / "run", tiny_paper_recipe.changed(model=model, checkpoints=1))
    assert Stylist.load(tmp_path / "run", shop.data).score([["W0001", "W0002"]]) == [0]
    with pytest.raises(InputError, match="import it before opening"):
        kind_named("Unknown")


def test_a_class_that_is_edited_is_not_given_its_old_embeddings(shop, tmp_path, tiny_paper_recipe):
    def defined(scale):
        class Edited(USCM):
            def embed(self, items, train):
                return jax.tree.map(lambda x: scale * x, super().embed(items, train))

        return Edited

    def largest():
        embedding = Stylist.load(tmp_path, shop.data).index.embedding
        return jax.tree.leaves(embedding.embedded)[0].max()

    model = defined(1)(width=16, layers=1, heads=2, feedforward=32, latent=8)
    fit(shop.data, tmp_path, tiny_paper_recipe.changed(model=model, checkpoints=1))
    before, _held = largest(), defined(2)
    assert largest() == pytest.approx(2 * before)


def test_a_run_records_one_number_of_steps_and_its_code(shop, run, tmp_path):
    stored = RUN.read(run)
    assert (stored.recipe.steps, stored.recipe.epochs) == (stored.step, 0)
    assert stored.made_with.version.endswith(f"+{training_digest()[:8]}")

    copy, by_epochs = shutil.copytree(run, tmp_path / "run"), stored.recipe.changed(epochs=1)
    RUN.write(copy, stored.changed(recipe=by_epochs))
    assert fit(shop.data, copy, by_epochs).manifest.step == stored.step


def test_outfits_that_are_labelled_bad_are_not_learnt_from(shop, tmp_path):
    rows = [(n, f"W000{n + k}", "train", n % 2) for n in range(6) for k in range(2)]
    with (tmp_path / "outfits.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("outfit_id", "item_id", "split", "label"), *rows])
    data = prepare(
        shop.folder / "catalog.csv",
        tmp_path / "data",
        outfits=tmp_path / "outfits.csv",
        encoder="pixels",
    )
    assert {outfit.id for outfit in data.outfits("train")} == {"1", "3", "5"}


def test_training_learns_from_both_kinds_of_verdict(shop, stylist, tmp_path):
    looks = stylist.complete([[item] for item in shop.garments])[:40]
    lines = [
        {"items": x.items, "verdict": ["approved", "rejected"][n % 2]} for n, x in enumerate(looks)
    ]
    (tmp_path / "verdicts.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    data = prepare(shop.folder / "catalog.csv", tmp_path / "data", encoder="pixels").folder
    recipe = stylist.run.recipe.changed(steps=40, prior_weight=0.0)
    run = fit(data, tmp_path / "run", recipe, verdicts=tmp_path / "verdicts.jsonl")
    scores = np.array(Stylist.load(run.folder, data).score([look.items for look in looks]))
    assert scores[::2].mean() > scores[1::2].mean() + 1
