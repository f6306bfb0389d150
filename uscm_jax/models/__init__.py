"""The outfit models, by the names that runs record."""

from uscm_jax.models import baselines
from uscm_jax.models.base import OutfitModel
from uscm_jax.models.mcn import MCN
from uscm_jax.models.uscm import USCM

MODELS: dict[str, type[OutfitModel]] = {
    "uscm": USCM,
    "mcn": MCN,
    "outfit-transformer": baselines.OutfitTransformer,
    "type-aware": baselines.TypeAware,
    "pooling": baselines.Pooling,
    "concatenation": baselines.Concatenation,
    "self-attention": baselines.SelfAttention,
    "bilstm": baselines.BiLSTM,
}
