"""The named recipes."""

import mcts
from data_pipeline.errors import InputError
from uscm_jax.models.uscm import USCM
from uscm_jax.training.recipe import Recipe

PRESETS: dict[str, dict[str, Recipe]] = {
    "uscm": {
        "default": Recipe(
            USCM(
                width=64,
                layers=2,
                heads=4,
                feedforward=128,
                dropout=0.1,
                temperature=0.1,
                policy_weight=1.0,
                whitening=0.5,
                input_dropout=0.4,
                towers=2,
                tower_width=256,
                tower_dropout=0.3,
            ),
            steps=400,
            epochs=30,
            batch_size=128,
            learning_rate=1e-3,
            warm_up=0.1,
            weight_decay=0.05,
            checkpoints=5,
            max_items=8,
            look_alikes=0,
            stand_ins="batch",
            partial_swaps=True,
            search=mcts.Config(simulations=16),
            rerank=100,
        ),
        "paper": Recipe(USCM()),
    },
}


def preset(model: str = "uscm", name: str = "default") -> Recipe:
    if model not in PRESETS:
        raise InputError("--model", f"unknown model {model!r}", f"use {', '.join(PRESETS)}")
    if name not in PRESETS[model]:
        raise InputError(
            "--preset", f"{model} has no preset {name!r}", f"use {', '.join(PRESETS[model])}"
        )
    return PRESETS[model][name]
