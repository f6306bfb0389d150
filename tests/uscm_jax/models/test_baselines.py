"""Properties that every model must have, whatever paper it comes from."""

import chex
import jax
import numpy as np
import pytest

from data_pipeline.encoders import RESNET_STAGES
from data_pipeline.outfits.sets import padded
from data_pipeline.store.prepared import PreparedData
from uscm_jax import Stylist, fit, preset
from uscm_jax.models.base import Items, Sets
from uscm_jax.models.words import hashed_words
from uscm_jax.runs.inputs import items_for
from uscm_jax.scoring.index import Index, embed_items
from uscm_jax.training.step import optimiser_of
from uscm_jax.training.trainer import Trainer
from uscm_jax.training.validation import Validation, renumbered

STEPS = 400
RECIPES = {
    "outfit-transformer": preset("outfit-transformer").changed(layers=1, feedforward=16),
    "type-aware": preset("type-aware"),
    "concatenation": preset("concatenation"),
    "self-attention": preset("self-attention"),
    "bilstm": preset("bilstm"),
    "bare mcn": preset("mcn").changed(depth=0, projection=False, vse_weight=0.0),
}


@pytest.fixture(scope="module")
def training(shop):
    data = PreparedData.open(shop.data)
    words = hashed_words(data.catalog.column("title"))
    catalogue = Items(data.features().values, data.catalog.categories, words)
    items, (outfits,) = renumbered(catalogue, data.outfit_rows("train"))
    return outfits, items


@pytest.mark.parametrize("name", RECIPES)
def test_a_model_learns_and_ignores_order_and_padding(name, training, shop):
    recipe = RECIPES[name].changed(width=16, batch_size=32, learning_rate=1e-2)
    trainer = Trainer(recipe, *training, steps=STEPS)
    *_, last = trainer.steps(trainer.start(), range(STEPS), STEPS)
    model, variables, data = recipe.model, last.state.variables, PreparedData.open(shop.data)
    held_out = Validation(
        data, items_for(model, data.catalog, data.features()), data.outfit_rows("train")
    )
    assert held_out(model, variables, STEPS).auc > 0.75

    index = Index(model, variables, embed_items(model, variables, training[1]))
    embedded = index.weights[1]
    outfits = [outfit[outfit >= 0].tolist() for outfit in training[0][:4]]
    read = jax.jit(lambda sets: model.apply(variables, embedded, Sets(sets, 99), False).value)
    chex.assert_trees_all_close(
        read(padded([outfit[::-1] for outfit in outfits], 9)[None])[0],
        index.evaluate(padded(outfits)).value,
        atol=1e-4,
    )


def test_the_mcn_paper_preset_has_the_papers_values():
    recipe = preset("mcn", "paper")
    model, rate = recipe.model, optimiser_of(recipe, 50)
    assert (recipe.epochs, recipe.batch_size, recipe.swaps, recipe.look_alikes) == (50, 32, 1, 0)
    assert (model.embedding_weight, model.mask_weight, model.vse_weight) == (5e-3, 5e-4, 1)
    state, moves = rate.init(np.zeros(1)), []
    for _ in range(11):
        move, state = rate.update(np.ones(1), state, np.zeros(1))
        moves.append(-float(move[0]))
    assert moves[:2] + moves[10:] == pytest.approx([0.01, 0.019, 0.002 * (1 - 0.9**11) / 0.1])


@pytest.mark.release
def test_fine_tuning_starts_from_the_checkpoint_and_moves_it(shop, resnet, tmp_path):
    small = {"steps": 2, "epochs": 0, "batch_size": 8, "checkpoints": 1}
    recipe = preset("mcn", "paper").changed(photo_size=32, blocks=(1, 1, 1, 1), **small)
    run = fit(shop.data, tmp_path, recipe)
    params, start = run.variables["params"], recipe.model.pretrained()["params"]
    before, after = (tree["backbone"]["stem"]["convolution"]["kernel"] for tree in (start, params))
    assert 0 < np.linalg.norm(after - before) < 0.5 * np.linalg.norm(before)
    assert [params[f"cosines_{n}"]["masks"].shape for n in range(4)] == [
        (15, w) for w in RESNET_STAGES
    ]
    assert [params["predictor"][f"Linear_{n}"]["kernel"].shape for n in (0, 1)] == [
        (60, 60),
        (60, 1),
    ]

    (diagnosis,) = Stylist.load(tmp_path, shop.data).diagnose([list(shop.garments)[:7]])
    assert len(diagnosis.suspects) == 7 and {len(pair.layers) for pair in diagnosis.pairs} == {4}
