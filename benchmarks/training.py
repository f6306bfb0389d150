"""Training outfits a second, sampling included, against the same model and losses in PyTorch.

The paper's recipe on random features. Outfit sizes follow Polyvore's (2 to 16, 5.3 on average).
Both sides use the product's sampler; PyTorch pads each batch to its longest outfit.
"""

import argparse
import dataclasses
import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import side_by_side

SIZES = {"paper": {}, "small": {"width": 128, "layers": 2, "heads": 4, "feedforward": 512}}
ITEMS, OUTFITS, PAPER_STEPS = 10_000, 20_000, 50_000

Training = Callable[[range], float]  # takes these steps and returns a loss


def workload(size: str, batch: int, dtype: Any) -> tuple[Any, np.ndarray, Any]:
    from data_pipeline.outfits.negatives import first
    from uscm_jax.models.base import Items
    from uscm_jax.models.uscm import USCM
    from uscm_jax.runs.presets import preset

    rng, model = np.random.default_rng(0), USCM(dtype=dtype, **SIZES[size])
    recipe = dataclasses.replace(preset("uscm", "paper"), model=model, batch_size=batch)
    rows = (rng.integers(ITEMS, size=(OUTFITS, 1)) + 613 * np.arange(16)) % ITEMS
    outfits = first(rows, 2 + rng.poisson(3.3, OUTFITS)).astype(np.int32)
    features = rng.standard_normal((ITEMS, model.width), np.float32)
    return recipe, outfits, Items(features, rng.integers(11, size=ITEMS))


def jax_training(recipe: Any, outfits: np.ndarray, items: Any) -> tuple[Any, Training]:
    from uscm_jax.training.trainer import Trainer

    trainer = Trainer(recipe, outfits, items, recipe.steps)
    state = trainer.start()

    def train(steps: range) -> float:
        nonlocal state
        *_, (_, state, losses) = trainer.steps(state, steps, recipe.steps)
        return losses["total"]

    return trainer.sampler, train


def torch_training(recipe: Any, outfits: np.ndarray, items: Any) -> tuple[Any, Training]:
    import torch
    from peers.torch_uscm import DEVICE, USCM
    from torch.nn import functional

    from uscm_jax.training.sampling import Sampler

    ours = recipe.model
    model = USCM(ours.width, ours.layers, ours.heads, ours.feedforward).to(DEVICE)
    optimiser = torch.optim.AdamW(model.parameters(), recipe.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, recipe.steps)
    features = functional.normalize(torch.tensor(items.features, device=DEVICE))

    def step(batch: Any) -> Any:
        def read(sets: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
            sets = sets.reshape(-1, sets.shape[-1])
            sets = sets[:, (sets >= 0).any(0)]
            return model(features[batch.table[sets]], torch.tensor(sets < 0, device=DEVICE))

        labels = torch.tensor(batch.labels.ravel(), device=DEVICE)
        answers = torch.tensor(batch.table[batch.answers.ravel()], device=DEVICE)
        with torch.autocast(DEVICE, torch.bfloat16, enabled=ours.dtype == "bfloat16"):
            value, intent = read(batch.judged)[0].float(), read(batch.questions)[1]
            logits = (intent @ model.latents(features[answers]).T).float() / ours.temperature
        entropy = functional.binary_cross_entropy_with_logits(value, labels, reduction="none")
        right = torch.arange(len(answers), device=DEVICE)
        repeats = (answers[:, None] == answers) & (right[:, None] != right)
        policy = functional.cross_entropy(logits.masked_fill(repeats, -1e9), right)
        loss = (0.5 * (1 - torch.exp(-entropy)) ** 2 * entropy).mean() + ours.policy_weight * policy
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        return loss.detach()

    sampler = Sampler(recipe, outfits, items)
    return sampler, lambda steps: float([step(batch) for batch in sampler.batches(steps)][-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="paper")
    parser.add_argument("--batch", type=int, default=1000, help="the paper's; too much for a CPU")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--framework", choices=["jax", "pytorch"], default="jax")
    parser.add_argument("--peers", action="store_true", help="time both frameworks, in turn")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.peers:
        same = [f"--{name}={getattr(args, name)}" for name in ("size", "batch", "steps", "dtype")]
        programs = {
            name: ["training.py", *same, "--framework", name] for name in ("jax", "pytorch")
        }
        print(json.dumps(side_by_side(programs, "outfits_per_second", args.repeats)))
        return

    build = jax_training if args.framework == "jax" else torch_training
    sampler, train = build(*workload(args.size, args.batch, args.dtype))
    train(range(1))
    start = time.perf_counter()
    assert np.isfinite(train(range(1, args.steps + 1)))
    seconds = (time.perf_counter() - start) / args.steps
    start = time.perf_counter()
    for number in range(10):
        sampler.batch(number)
    result = {
        "outfits_per_second": sampler.batch_size / seconds,
        "step_seconds": seconds,
        "sampling_seconds": (time.perf_counter() - start) / 10,
        "minutes_for_50000_steps": PAPER_STEPS * seconds / 60,
    }
    print(json.dumps({name: round(value, 4) for name, value in result.items()}))


if __name__ == "__main__":
    main()
