"""The named recipes. docs/results.md has the result to expect from each."""

import math

import numpy as np

import mcts
from data_pipeline.io.errors import InputError
from uscm_jax.core.terms import CRITIC_WEIGHT, LOG_OUTFITS, STARTER_SHARES
from uscm_jax.models import baselines
from uscm_jax.models.mcn import MCN
from uscm_jax.models.style import StyledUSCM
from uscm_jax.models.uscm import USCM
from uscm_jax.runs.recipe import Recipe

# Negatives that give nothing away: weighted by use, and half of them only partly swapped.
_QUICK = Recipe(
    USCM(),
    steps=400,
    epochs=20,
    batch_size=128,
    learning_rate=2e-3,
    warm_up=0.1,
    weight_decay=0.05,
    checkpoints=4,
    max_items=8,
    look_alikes=0,
    replacements="batch",
    partial_swaps=True,
)
# The paper's losses, negatives and search, at a size that a CPU trains in minutes. With dropout or
# a smaller batch, the policy does not learn the shape of a look in time.
_SMALL = Recipe(
    USCM(),
    steps=2000,
    batch_size=128,
    learning_rate=2e-3,
    checkpoints=4,
    max_items=8,
    exact_up_to=2**31,
)
_SMALL_SIZE = {"width": 128, "layers": 2, "heads": 4, "feedforward": 256, "dropout": 0.0}
_ON_FEATURES = {"whitening": 0.5, "input_dropout": 0.3}
_MCN_PASS_MARK = math.log(0.9 / 0.1)


def _quick(model: type, **settings: object) -> Recipe:
    return _QUICK.changed(model=model(**_ON_FEATURES | settings))


def _uscm_sizes(model: type, **changes: int) -> dict[str, Recipe]:
    return {
        "paper-small": _SMALL.changed(model=model(**_SMALL_SIZE), **changes),
        "paper": Recipe(model(), exact_up_to=2**31).changed(**changes),
    }


_OUTFIT_TRANSFORMER = _uscm_sizes(baselines.OutfitTransformer, swaps=1, look_alikes=0)

PRESETS: dict[str, dict[str, Recipe]] = {
    "uscm": {
        "default": _quick(
            StyledUSCM,
            width=64,
            layers=2,
            heads=4,
            feedforward=128,
            dropout=0.1,
            temperature=0.1,
            policy_weight=1.0,
            input_dropout=0.4,
            towers=2,
            tower_width=256,
            tower_dropout=0.5,
            whitening=0.0,
            centred=True,
            set_share=0.4,
            word_buckets=256,
        ).changed(
            steps=100,
            epochs=40,
            on_starter=True,
            learning_rate=1e-3,
            search=mcts.Config(simulations=6),
            prior_weight=0.5,
            critic_weight=CRITIC_WEIGHT,
            rerank=100,
        ),
        **_uscm_sizes(USCM),
    },
    "mcn": {
        "default": _quick(MCN, pair_weight=20.0).changed(pass_mark=_MCN_PASS_MARK),
        "paper": Recipe(
            MCN(width=0, five_types=True, photo_size=224),
            steps=1,
            epochs=50,
            batch_size=32,
            optimiser="sgd",
            learning_rate=1e-2,
            weight_decay=0.0,
            max_items=5,
            swaps=1,
            look_alikes=0,
            pass_mark=_MCN_PASS_MARK,
        ),
    },
    "outfit-transformer": {
        "default": _OUTFIT_TRANSFORMER["paper-small"],
        **_OUTFIT_TRANSFORMER,
        "judge": _quick(baselines.OutfitTransformer, **_SMALL_SIZE).changed(
            dropout=0.1, policy_weight=0.0, epochs=40, random_seed=1234
        ),
    },
    "type-aware": {"default": _quick(baselines.TypeAware)},
    "pooling": {"default": _quick(baselines.Pooling)},
    "concatenation": {"default": _quick(baselines.Concatenation)},
    "self-attention": {"default": _quick(baselines.SelfAttention)},
    "bilstm": {
        "default": _quick(baselines.BiLSTM, vse_weight=1.0),
        "no-vse": _quick(baselines.BiLSTM),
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


def fine_tuning(recipe: Recipe) -> Recipe:
    """A short and gentle schedule, for going on from a run of this recipe with a few outfits."""
    return recipe.changed(steps=40, epochs=10, learning_rate=recipe.learning_rate / 3)


def starter_share(outfits: float) -> float:
    """How far the default leans on the starter, having this many outfits of the shop's own."""
    return round(float(np.interp(math.log10(outfits + 1), LOG_OUTFITS, STARTER_SHARES)), 2)
