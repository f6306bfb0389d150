import dataclasses
import itertools
import json
import shutil

import chex
import numpy as np
import pytest
from shops import last_checkpoint

from data_pipeline.outfits.sets import EMPTY, sizes
from data_pipeline.store.prepared import PreparedData
from uscm_jax import InputError, fit, preset
from uscm_jax.models.base import Items
from uscm_jax.runs import checkpoints
from uscm_jax.runs.manifest import RUN, Validated
from uscm_jax.runs.recipe import Recipe
from uscm_jax.runs.run import Run
from uscm_jax.training.sampling import Sampler
from uscm_jax.training.step import one_cycle
from uscm_jax.training.validation import Validation, renumbered


def test_the_paper_preset_has_the_values_of_appendix_b():
    recipe = preset("uscm", "paper")
    model, search = recipe.model, recipe.search
    assert (model.layers, model.heads, model.feedforward, model.width) == (6, 16, 2024, 512)
    assert (model.temperature, model.policy_weight, type(model).__name__, model.whitening) == (
        0.2,
        0.1,
        "USCM",
        0,
    )
    assert (recipe.steps, recipe.batch_size, recipe.learning_rate, recipe.warm_up) == (
        50_000,
        1000,
        2e-5,
        0.3,
    )
    assert (recipe.swaps, recipe.look_alikes) == (2, 2)
    assert dataclasses.astuple(search) == (100, 10, 40.0, 1.0, 0.5, 1.0, 0.1)
    assert Recipe.from_json(json.loads(json.dumps(recipe.to_json()))) == recipe


def test_the_schedule_is_one_cosine_cycle():
    rates = np.array([one_cycle(100, 1.0, 0.3)(step) for step in (0, 15, 30, 65, 100)])
    chex.assert_trees_all_close(rates, np.array([0.04, 0.52, 1, 0.5, 4e-6]), atol=1e-5)
    assert all(one_cycle(steps, 1.0, 0.1)(0) == pytest.approx(0.04) for steps in (1, 2, 3))


def test_batches_hold_one_real_outfit_two_swaps_and_two_look_alike_groups(shop):
    data = PreparedData.open(shop.data)
    catalogue = Items(data.features().values, data.catalog.categories)
    items, (outfits,) = renumbered(catalogue, data.outfit_rows("train"))
    features = np.float32(items.features) / np.linalg.norm(
        np.float32(items.features), axis=1, keepdims=True
    )
    recipe = dataclasses.replace(preset("uscm", "paper"), batch_size=64)
    sampler = Sampler(recipe, outfits, items)
    batch, known = sampler.batch(3), {frozenset(row) - {EMPTY} for row in outfits}
    chex.assert_trees_all_equal(batch, next(sampler.batches(range(3, 4))))
    assert (
        max((sizes(batch.judged) + 1).sum(1) + (sizes(batch.questions) + 1).sum(1))
        <= sampler.tokens
    )
    assert (batch.labels.reshape(64, 5) == [1, 0, 0, 0, 0]).all()

    likeness = []
    rows = zip(
        batch.judged.reshape(64, 5, -1),
        batch.questions.reshape(64, -1),
        batch.answers.ravel(),
        strict=True,
    )
    for judged, question, answer in rows:
        real, *spoiled, asked = (batch.table[row[row != EMPTY]] for row in (*judged, question))
        assert frozenset(real) in known
        assert batch.table[answer] in set(real) - set(asked) and set(asked) < set(real)
        assert all(len(set(other)) == len(real) for other in spoiled)
        for swap in spoiled[:2]:
            assert (items.category[swap] == items.category[real]).all() and not set(swap) & set(
                real
            )
        likeness.append(
            [(features[row[0]] @ features[row[1:]].T).mean() for row in (real, *spoiled)]
        )
    assert np.mean(likeness, axis=0)[3:].min() > np.mean(likeness, axis=0)[:3].max() + 0.1


def test_a_resumed_run_ends_as_an_unbroken_one(shop, tiny_paper_recipe, tmp_path, monkeypatch):
    metrics = itertools.cycle([0.9, 0.5, 0.1, 0.7, KeyboardInterrupt, 0.2, 0.6])

    def judge(_self, _model, _variables, step):
        if (selection_metric := next(metrics)) is KeyboardInterrupt:
            raise selection_metric
        return Validated(step=step, selection_metric=selection_metric, pass_mark=0)

    tiny_paper_recipe = tiny_paper_recipe.changed(checkpoints=6)
    fit(shop.data, tmp_path / "unbroken", tiny_paper_recipe)
    monkeypatch.setattr(Validation, "__call__", judge)
    with pytest.raises(KeyboardInterrupt):
        fit(shop.data, tmp_path / "broken", tiny_paper_recipe)
    assert RUN.read(tmp_path / "broken").step == 4
    run = fit(shop.data, tmp_path / "broken", tiny_paper_recipe)

    chex.assert_trees_all_equal(last_checkpoint(run.folder), last_checkpoint(tmp_path / "unbroken"))
    assert sorted(path.name for path in (run.folder / "checkpoints").iterdir()) == [
        "1",
        "4",
        "5",
        "6",
    ]
    chex.assert_trees_all_equal(run.variables, checkpoints.restore(run.folder, 1)["variables"])
    assert any(b"loss/value" in path.read_bytes() for path in (run.folder / "curves").iterdir())
    with pytest.raises(InputError, match="different recipe"):
        fit(shop.data, run.folder, dataclasses.replace(tiny_paper_recipe, random_seed=1))


def test_a_non_finite_loss_stops_the_run_before_it_is_saved(shop, tiny_paper_recipe, tmp_path):
    recipe = dataclasses.replace(tiny_paper_recipe, learning_rate=1e30, checkpoints=1)
    with pytest.raises(InputError, match="no longer finite at step"):
        fit(shop.data, tmp_path, recipe)
    with pytest.raises(InputError, match="no checkpoint yet"):
        Run.open(tmp_path)


def test_training_learns_the_hidden_rules(run):
    best = RUN.read(run).best
    assert best.auc > 0.9 and best.fitb > 0.5


@pytest.mark.parametrize(
    "damage", [lambda whole: whole[:40], lambda whole: whole[:5000] + b"oops" + whole[5004:]]
)
def test_a_damaged_checkpoint_is_named(run, tmp_path, damage):
    copy = shutil.copytree(run, tmp_path / "run")
    for variables in copy.glob("checkpoints/*/variables"):
        weights = max(variables.glob("**/d/*"), key=lambda path: path.stat().st_size)
        weights.write_bytes(damage(weights.read_bytes()))
    with pytest.raises(InputError, match=r"checkpoint is damaged \(variables/.* has changed"):
        Run.open(copy)
