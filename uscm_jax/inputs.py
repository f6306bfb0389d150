"""What a model reads of prepared data: a feature set, or the photos themselves."""

from PIL import Image

from data_pipeline.encoders import RESNET, Identity
from data_pipeline.errors import InputError
from data_pipeline.photos import Photos
from data_pipeline.store import FeatureSet, PreparedData
from uscm_jax.models.base import OutfitModel
from uscm_jax.runs import Run


def features_for(model: OutfitModel, data: PreparedData, encoder: Identity | None) -> FeatureSet:
    """Without an `encoder`, the latest set that suits: ResNet's stages for MCN, others for USCM."""
    if model.reads_photos:
        photos = Photos.of(data.catalog, model.reads_photos, Image.Resampling.BICUBIC)
        return FeatureSet(Identity("photos"), data.manifest["items"], photos, "")
    if encoder:
        return data.features(encoder)
    return max(data.feature_sets, key=lambda x: x.encoder.matches(RESNET) == model.prefers_stages)


def features_of(run: Run, data: PreparedData) -> FeatureSet:
    """Those that a trained run needs."""
    features, needed = (
        features_for(run.recipe.model, data, run.encoder),
        run.manifest["feature_width"],
    )
    if (width := features.values.shape[1]) != needed:
        problem = f"its features are {width} wide, and the run's {needed}"
        raise InputError(data.folder, problem, "prepare it with the encoder of the run")
    return features
