"""From prepared data to a run, resuming where an earlier call stopped."""

import logging
import math
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Bool, PyTree
from tqdm import tqdm

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.compute.precision import Dtype, fastest_dtype
from data_pipeline.encoders import Identity
from data_pipeline.io.errors import InputError
from data_pipeline.store.prepared import FeatureSet, PreparedData
from uscm_jax.core import devices
from uscm_jax.core.code import training_digest
from uscm_jax.runs import checkpoints
from uscm_jax.runs import run as runs
from uscm_jax.runs.inputs import features_for, features_of, items_for
from uscm_jax.runs.manifest import MadeWith, RunManifest
from uscm_jax.runs.presets import fine_tuning, preset, starter_share
from uscm_jax.runs.recipe import Recipe
from uscm_jax.runs.run import Run
from uscm_jax.runs.seen import Seen
from uscm_jax.scoring.index import array_digest
from uscm_jax.scoring.loading import load_index
from uscm_jax.taste import attributes, critic
from uscm_jax.taste.measurements import Products
from uscm_jax.training.calibration import calibrated_prior
from uscm_jax.training.critic import adapted, verdict_lines
from uscm_jax.training.curves import curves_of
from uscm_jax.training.examples import Examples
from uscm_jax.training.step import State, schedule_of
from uscm_jax.training.trainer import Trainer
from uscm_jax.training.validation import Validation, renumbered

FEWEST_FOR_PRIOR = 500  # outfits; with fewer, a fine-tuned run keeps the prior that it had
BASKET_WORTH = 0.1  # of a stylist's outfit

log = logging.getLogger(__name__)


def fit(
    data: Path | str,
    out: Path | str,
    recipe: Recipe | None = None,
    *,
    encoder: str | None = None,
    init: Path | str | None = None,
    verdicts: Path | str | None = None,
    dtype: Dtype | None = None,
) -> Run:
    """Trains a model, or goes on with the run in `out`, ending as an unbroken run would.

    Args:
        data: a prepared folder with training outfits.
        out: a new or empty folder, or a run of the same recipe and data.
        recipe: see `preset`; the default USCM when absent, or `fine_tuning` of `init`.
        encoder: which of the data's feature sets to use; the latest that suits when absent.
        init: a run whose weights to start from.
        verdicts: a file of looks. The approved count as outfits, and the rejected as negatives.
        dtype: of the matrix products; the faster on this machine when absent.
    """
    out = Path(out)
    prepared = PreparedData.open(data)
    parent = Run.open(init) if init else None
    recipe = recipe or (fine_tuning(parent.recipe) if parent else preset())
    features = features_for(recipe.model, prepared, Identity.of_name(encoder) if encoder else None)
    if parent:
        if encoder or recipe.model.clone(stages=parent.recipe.model.stages) != parent.recipe.model:
            raise InputError(
                init, "fine-tuning keeps this run's model and encoder", "name no others"
            )
        features = features_of(parent, prepared)
    examples = Examples.of(prepared, verdicts)
    catalog = prepared.catalog
    dtype = dtype or fastest_dtype()
    training, is_styled, rejected = examples
    if parent:
        kept = "model", "starter_share", "phrases_only"
        recipe = recipe.changed(**{name: getattr(parent.recipe, name) for name in kept})
    else:
        recipe = _suited(recipe, features, is_styled)
    recipe = recipe.set({"steps": recipe.steps_for(len(training))})
    # A few outfits, or baskets, say little of the shape of a look.
    lender = parent or (Run.open(None) if recipe.starter_share and recipe.on_starter else None)
    borrows = is_styled.sum() < (FEWEST_FOR_PRIOR if parent else FEWEST_FOR_PRIOR // 5)
    fresh = RunManifest(
        recipe=recipe,
        encoder=features.encoder,
        feature_width=features.values.shape[1],
        data=prepared.fingerprint(features) + (array_digest(examples)[:16] if verdicts else ""),
        made_with=MadeWith(
            version=f"{version('uscm-jax')}+{training_digest()[:8]}",
            jax=jax.__version__,
            dtype=dtype,
            outfits=len(training),
            products=len(catalog),
        ),
        init=array_digest(parent.variables)[:16] if parent else None,
        steps=recipe.steps,
        category_prior=lender.manifest.category_prior if lender and borrows else None,
    )
    seen = Seen.joined(
        [Seen.of(training, catalog), *([Seen.read(parent.folder)] if parent else [])]
    )
    with runs.claim(out, fresh, seen) as manifest:
        if manifest.step < manifest.steps:
            if attributes.knows(features) and devices.is_leader():
                _teach_critic(out, parent, Path(verdicts) if verdicts else None, catalog, features)
            catalogue = items_for(recipe.blended, catalog, features)
            items, (outfits, negatives) = renumbered(catalogue, training, rejected)
            known = jax.device_get(parent.variables) if parent else None
            trainer = Trainer(
                recipe.changed(dtype=dtype), outfits, items, manifest.steps, known, negatives
            )
            manifest = _train(out, manifest, trainer, Validation(prepared, catalogue, training))
        if recipe.prior_weight and not manifest.category_prior:
            index = load_index(Run.open(out), prepared)
            valid = prepared.outfit_rows("valid")
            levels, pairs = calibrated_prior(
                index, catalog, recipe, training[is_styled | ~is_styled.any()], valid
            )
            runs.note(out, manifest.changed(category_prior=(levels.tolist(), pairs.tolist())))
    run = Run.open(out)
    scores = run.best.model_dump(include={"auc", "fitb"}, exclude_none=True)
    told = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
    log.info("Trained %s for %d steps. Valid: %s", out, manifest.steps, told or "none")
    return run


def _suited(recipe: Recipe, features: FeatureSet, is_styled: Bool[np.ndarray, "O"]) -> Recipe:
    """With the settings that follow from the data."""
    if recipe.on_starter and attributes.knows(features):
        outfits = np.where(is_styled, 1, BASKET_WORTH).sum()
        recipe = recipe.changed(starter_share=recipe.starter_share or starter_share(outfits))
    return recipe.changed(stages=features.stages)


def _teach_critic(
    out: Path, parent: Run | None, verdicts: Path | None, catalog: Catalog, features: FeatureSet
) -> None:
    """A run keeps a critic of its own if verdicts have taught it, or its parent."""
    variables = critic.load(parent.folder if parent else None)
    if lines := verdict_lines(verdicts, catalog.rows) if verdicts else []:
        products = Products.of(catalog, features)
        variables["params"] = adapted(variables, products, lines)
    if lines or (parent and (parent.folder / critic.FILE).exists()):
        critic.save(variables, out)
    else:  # a start that was given up may have left one
        (out / critic.FILE).unlink(missing_ok=True)


def _train(
    out: Path, manifest: RunManifest, trainer: Trainer, validation: Validation
) -> RunManifest:
    done, steps = manifest.step, manifest.steps
    state = trainer.start()
    if done:
        stored = checkpoints.restore(out, done, _parts(state))
        state = State(state.step + done, stored["variables"], stored["optimiser"])
    save_every = math.ceil(steps / trainer.recipe.checkpoints)
    quiet = not devices.is_leader()
    curves = curves_of(out / "curves", done)
    rate = schedule_of(trainer.recipe, steps)
    bar = tqdm(desc="Training", initial=done, total=steps, unit=" steps", disable=quiet or None)
    with curves as note, bar:
        for step, current, losses in trainer.steps(state, range(done, steps), save_every):
            _stop_unless_finite(losses, out, step)
            bar.set_postfix(loss=f"{losses['total']:.3f}", refresh=False)
            bar.update(step - bar.n)
            points = {f"loss/{name}": loss for name, loss in losses.items()}
            points["learning_rate"] = float(rate(step - 1))
            if step % save_every == 0 or step == steps:
                variables = jax.device_get(current.variables)
                _stop_unless_finite(variables, out, step)
                validated = validation(trainer.recipe.blended, variables, step)
                manifest = runs.save(out, manifest, _parts(current), validated)
                scores = validated.model_dump(exclude={"step"}, exclude_none=True)
                points |= {f"valid/{name}": score for name, score in scores.items()}
            note(step, points)
    return manifest


def _parts(state: State) -> dict[str, Any]:
    return {"variables": state.variables, "optimiser": state.optimiser}


def _stop_unless_finite(tree: PyTree, out: Path, step: int) -> None:
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree)):
        problem = f"the loss is no longer finite at step {step}, so training has stopped"
        raise InputError(out, problem, "train with a lower --learning-rate")
