"""The outfit models, by the names that runs record."""

from data_pipeline.io.errors import InputError
from uscm_jax.models import baselines
from uscm_jax.models.base import OutfitModel
from uscm_jax.models.mcn import MCN
from uscm_jax.models.style import StyledUSCM
from uscm_jax.models.uscm import USCM

MODELS: dict[str, type[OutfitModel]] = {
    "uscm": USCM,
    "styled-uscm": StyledUSCM,
    "mcn": MCN,
    "outfit-transformer": baselines.OutfitTransformer,
    "type-aware": baselines.TypeAware,
    "pooling": baselines.Pooling,
    "concatenation": baselines.Concatenation,
    "self-attention": baselines.SelfAttention,
    "bilstm": baselines.BiLSTM,
}


def name_of(model: OutfitModel) -> str:
    """A class of one's own goes by its name."""
    return next(
        (name for name, kind in MODELS.items() if type(model) is kind), type(model).__qualname__
    )


def kind_named(name: str) -> type[OutfitModel]:
    """Among the classes that are defined already: a run's manifest must not import code."""
    kinds = [OutfitModel]
    for kind in kinds:
        kinds += kind.__subclasses__()
    if found := MODELS.get(name) or {kind.__qualname__: kind for kind in kinds}.get(name):
        return found
    raise InputError(name, "this model's class is not defined", "import it before opening the run")
