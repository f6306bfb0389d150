"""What a model reads of prepared data: a feature set, or the photos themselves."""

from PIL import Image

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.photos import Photos
from data_pipeline.encoders import RESNET_STAGES, Identity
from data_pipeline.io.errors import InputError
from data_pipeline.store.centres import Centred
from data_pipeline.store.prepared import FeatureSet, PreparedData
from uscm_jax.models.base import Items, OutfitModel
from uscm_jax.runs.run import Run
from uscm_jax.taste import attributes


def features_for(model: OutfitModel, data: PreparedData, encoder: Identity | None) -> FeatureSet:
    """Without an `encoder`, the latest set that suits: ResNet's stages for MCN, others for USCM."""
    if model.reads_photos:
        photos = Photos.of(data.catalog, model.reads_photos, Image.Resampling.BICUBIC)
        return FeatureSet(Identity("photos"), data.manifest.items, photos, "", RESNET_STAGES)
    suited = max(data.feature_sets, key=lambda x: bool(x.stages) == model.prefers_stages)
    features = data.features(encoder) if encoder else suited
    return (
        features.with_centres(data.catalog)
        if model.centred or attributes.knows(features)
        else features
    )


def features_of(run: Run, data: PreparedData) -> FeatureSet:
    """Those that a trained run needs."""
    if run.is_starter and not any(map(attributes.knows, data.feature_sets)):
        problem = (
            f"the starter needs SigLIP's features, and these are from {data.features().encoder}"
        )
        raise InputError(data.folder, problem, "prepare again with --encoder siglip, or give --run")
    features = features_for(run.recipe.model, data, run.encoder)
    needed = run.manifest.feature_width
    if (width := features.values.shape[1]) != needed:
        problem = f"its features are {width} wide, and the run's {needed}"
        raise InputError(data.folder, problem, "prepare it with the encoder of the run")
    return features


def items_for(model: OutfitModel, catalog: Catalog, features: FeatureSet) -> Items:
    values = features.values
    if model.centred and features.centres is not None:
        values = Centred(values, catalog.categories, features.centres)
    return Items(values, catalog.categories, model.metadata(catalog, features))
