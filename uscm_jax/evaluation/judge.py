"""The scorer behind S_neural: a model that had no part in making the looks."""

import logging
from pathlib import Path

from data_pipeline.io.files import fingerprint
from data_pipeline.store.prepared import PreparedData
from uscm_jax.core import cache
from uscm_jax.core.code import training_digest
from uscm_jax.runs.inputs import features_for
from uscm_jax.runs.presets import preset
from uscm_jax.stylist import Stylist
from uscm_jax.training.loop import fit

log = logging.getLogger(__name__)


def judge_of(data: PreparedData, run: Path | str | None) -> Stylist | None:
    """The given run, or one trained on the data's own outfits and kept in the cache."""
    if run:
        return Stylist.load(run, data.folder)
    if not len(data.outfit_rows("train")):
        log.warning("There are no training outfits, so S_neural needs a --judge")
        return None
    recipe = preset("outfit-transformer", "judge")
    features = features_for(recipe.model, data, None)
    name = fingerprint(recipe.to_json(), data.fingerprint(features), training_digest())
    log.info("The judge is an OutfitTransformer, trained once for this data")
    return Stylist(fit(data.folder, cache.folder() / "judges" / name, recipe), data)
