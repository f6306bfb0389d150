"""What a run folder's manifest holds."""

from pathlib import Path

from data_pipeline.encoders import RESNET_STAGES, Identity
from data_pipeline.io.folders import FolderFormat, Json, Manifest
from uscm_jax.core.terms import CRITIC_WEIGHT
from uscm_jax.models import USCM, StyledUSCM
from uscm_jax.runs.recipe import Recipe
from uscm_jax.runs.settings import fields_of

UNKNOWN = "unknown"


class Validated(Manifest, frozen=True):
    """A checkpoint, and how it did on the valid outfits."""

    step: int
    selection_metric: float  # the highest is the best checkpoint
    pass_mark: float
    auc: float | None = None
    fitb: float | None = None


class MadeWith(Manifest, frozen=True):
    version: str  # of this package, and after "+" a digest of the code that trains
    jax: str
    dtype: str
    outfits: int  # for training
    products: int


class RunManifest(Manifest, frozen=True):
    recipe: Recipe
    encoder: Identity
    feature_width: int
    data: str  # a fingerprint of all that training reads
    init: str | None  # a fingerprint of the weights that it started from
    steps: int  # as in the recipe, unless that counts epochs
    made_with: MadeWith | None = None  # absent in version 1
    step: int = 0  # of the latest checkpoint
    best: Validated | None = None
    category_prior: tuple[list[list[float]], list[list[float]]] | None = None


def _from_version_1(stored: Json, _: Path) -> Json:
    """Version 1 had other names, and took all features of ResNet's width for its stages."""
    recipe = stored["recipe"]
    settings = recipe.pop("settings")
    has_stages = stored["feature_width"] == sum(RESNET_STAGES) or settings.get("photo_size")
    recipe["model"] = settings | {
        "name": recipe["model"],
        "stages": RESNET_STAGES * bool(has_stages),
    }
    recipe["prior_weight"], recipe["replacements"] = recipe.pop("grammar"), recipe.pop("stand_ins")
    if not recipe["prior_weight"]:  # the paper's recipes retrieve exactly
        recipe["exact_up_to"] = 2**31
    stored["category_prior"] = stored.pop("grammar")
    stored["init"] = stored["init"] and UNKNOWN  # it held digests of that release's code too
    if best := stored["best"]:
        best["selection_metric"] = best.pop("merit")
    return stored


def _from_version_2(stored: Json, _: Path) -> Json:
    """In version 2, every USCM had the settings of the style towers and of the starter."""
    recipe = stored["recipe"]
    model = recipe["model"]
    # The critic has taken the place of caution. Version 1 had none, but only ours had a prior.
    is_ours = recipe.pop("caution", recipe["prior_weight"])
    recipe["critic_weight"] = CRITIC_WEIGHT if is_ours else 0
    recipe |= {x: model.pop(x) for x in ("starter_share", "phrases_only") if x in model}
    if not (model.get("towers") or model.get("word_buckets") or model.get("set_share", 1) != 1):
        for name in (
            fields_of(StyledUSCM).keys() - fields_of(USCM).keys() if "towers" in model else ()
        ):
            model.pop(name, None)
    elif model["name"] in ("uscm", "outfit-transformer"):
        model["name"] = "styled-uscm"
    return stored


RUN = FolderFormat("uscm-run", RunManifest, "uscm train", [_from_version_1, _from_version_2])
