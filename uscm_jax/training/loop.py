"""From prepared data to a run, resuming where an earlier call stopped."""

import logging
import math
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tensorboardX import SummaryWriter
from tqdm import tqdm

from data_pipeline.encoders import Identity
from data_pipeline.errors import InputError
from data_pipeline.precision import Dtype, fastest_dtype
from data_pipeline.store import PreparedData
from uscm_jax import devices, runs
from uscm_jax.cache import signature
from uscm_jax.inputs import features_for, features_of
from uscm_jax.models.base import Items
from uscm_jax.models.words import hashed_words
from uscm_jax.seen import Seen
from uscm_jax.stylist import Stylist
from uscm_jax.training.calibration import calibrated_grammar
from uscm_jax.training.presets import fine_tuning, preset
from uscm_jax.training.recipe import Recipe
from uscm_jax.training.step import State
from uscm_jax.training.trainer import Trainer
from uscm_jax.training.validation import Validation, renumbered

FEWEST_FOR_GRAMMAR = 500  # outfits; with fewer, a fine-tuned run keeps the grammar that it had

log = logging.getLogger(__name__)


def fit(
    data: Path | str,
    out: Path | str,
    recipe: Recipe | None = None,
    *,
    encoder: str | None = None,
    init: Path | str | None = None,
    dtype: Dtype | None = None,
) -> runs.Run:
    """Trains a model, or goes on with the run in `out`, ending as an unbroken run would.

    Args:
        data: a prepared folder with training outfits.
        out: a new or empty folder, or a run of the same recipe and data.
        recipe: see `preset`; the default USCM when absent, or `fine_tuning` of `init`.
        encoder: which of the data's feature sets to use; the latest that suits when absent.
        init: a run whose weights to start from.
        dtype: of the matrix products; the faster on this machine when absent.
    """
    out, prepared, parent = (
        Path(out),
        PreparedData.open(data),
        runs.Run.open(init) if init else None,
    )
    recipe = recipe or (fine_tuning(parent.recipe) if parent else preset())
    features = features_for(recipe.model, prepared, Identity.of_name(encoder) if encoder else None)
    if parent:
        if encoder or recipe.model != parent.recipe.model:
            raise InputError(
                init, "fine-tuning keeps this run's model and encoder", "name no others"
            )
        features = features_of(parent, prepared)
    training = prepared.outfit_rows("train")
    if not len(training):
        raise InputError(data, "there are no training outfits", "prepare it again with --outfits")
    catalogue = Items(features.values, prepared.catalog.categories)
    items, (outfits,) = renumbered(
        catalogue._replace(words=hashed_words(prepared.catalog.column("title"))), training
    )
    fresh: dict[str, Any] = {
        "recipe": recipe.to_json(),
        "encoder": features.encoder._asdict(),
        "feature_width": features.values.shape[1],
        "data": prepared.fingerprint(features),
        "steps": recipe.steps_for(len(outfits)),
        "step": 0,
        "best": None,
        "grammar": None,
        "init": parent and signature(parent.recipe.model, parent.variables, "", np.zeros(0)),
    }
    seen = Seen.of(training, prepared.catalog)
    if parent:
        seen = Seen.joined([seen, Seen.read(parent.folder)])
        if len(training) < FEWEST_FOR_GRAMMAR:
            fresh["grammar"] = parent.manifest["grammar"]
    recipe = recipe.changed(dtype=dtype or fastest_dtype())
    with runs.claim(out, fresh, seen) as manifest:
        if manifest["step"] < manifest["steps"]:
            validation = Validation(prepared, catalogue)
            known = jax.device_get(parent.variables) if parent else None
            _train(
                out, manifest, Trainer(recipe, outfits, items, manifest["steps"], known), validation
            )
        if recipe.grammar and not manifest["grammar"]:
            stylist = Stylist(runs.Run.open(out), prepared)
            grammar = calibrated_grammar(stylist, training, prepared.outfit_rows("valid"))
            runs.note(out, manifest | {"grammar": [part.tolist() for part in grammar]})
    scores = [
        f"{name} {manifest['best'][name]:.3f}"
        for name in ("auc", "fitb")
        if name in manifest["best"]
    ]
    log.info(
        "Trained %s for %d steps. Valid: %s", out, manifest["steps"], ", ".join(scores) or "none"
    )
    return runs.Run.open(out)


def _train(out: Path, manifest: dict[str, Any], trainer: Trainer, validation: Validation) -> None:
    done, steps = manifest["step"], manifest["steps"]
    state = trainer.start()
    if done:
        stored = runs.restore(out, done, _parts(state))
        state = State(state.step + done, stored["variables"], stored["optimiser"])
    save_every, quiet = math.ceil(steps / trainer.recipe.checkpoints), not devices.is_leader()
    # Points from after the checkpoint are hidden, since they are about to be made again.
    curves = SummaryWriter(str(out / "curves"), purge_step=done + 1, write_to_disk=not quiet)
    bar = tqdm(desc="Training", initial=done, total=steps, unit=" steps", disable=quiet or None)
    with curves, bar:
        for step, current, losses in trainer.steps(state, range(done, steps), save_every):
            _stop_unless_finite(losses, out, step)
            bar.set_postfix(loss=f"{losses['total']:.3f}", refresh=False)
            bar.update(step - bar.n)
            points = {f"loss/{name}": loss for name, loss in losses.items()}
            if step % save_every == 0 or step == steps:
                variables = jax.device_get(current.variables)
                _stop_unless_finite(variables, out, step)
                scores = validation(trainer.recipe.model, variables)
                runs.save(out, manifest, step, _parts(current), scores)
                points |= {f"valid/{name}": score for name, score in scores.items()}
            for name, point in points.items():
                curves.add_scalar(name, point, step)


def _parts(state: State) -> dict[str, Any]:
    return {"variables": state.variables, "optimiser": state.optimiser}


def _stop_unless_finite(tree: Any, out: Path, step: int) -> None:
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree)):
        problem = f"the loss is no longer finite at step {step}, so training has stopped"
        raise InputError(out, problem, "train with a lower --learning-rate")
