"""A short run of MCN's preset `paper` on a few outfits: its losses, and how far ResNet moves."""

import argparse
import json
import time

import jax
import optax

from data_pipeline.store.prepared import PreparedData
from uscm_jax import preset
from uscm_jax.runs.inputs import features_for, items_for
from uscm_jax.training.trainer import Trainer
from uscm_jax.training.validation import renumbered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--outfits", type=int, default=8)
    parser.add_argument("--steps", type=int, default=10)
    args = parser.parse_args()
    data, recipe = PreparedData.open(args.data), preset("mcn", "paper").changed(batch_size=8)
    photos = features_for(recipe.model, data, None)
    recipe = recipe.changed(stages=photos.stages)
    catalogue = items_for(recipe.model, data.catalog, photos)
    items, (outfits,) = renumbered(catalogue, data.outfit_rows("train")[: args.outfits])
    trainer, start = Trainer(recipe, outfits, items, steps=5 * args.steps), time.perf_counter()
    for step, state, losses in trainer.steps(trainer.start(), range(args.steps), 1):  # noqa: B007
        figures = {"step": step, "seconds": time.perf_counter() - start, **losses}
        print(json.dumps({name: round(value, 3) for name, value in figures.items()}), flush=True)
    before = recipe.model.pretrained()["params"]["backbone"]
    moves = jax.tree.map(lambda x, y: x - y, state.variables["params"]["backbone"], before)
    print(json.dumps({"backbone_moved": float(optax.tree.norm(moves) / optax.tree.norm(before))}))


if __name__ == "__main__":
    main()
