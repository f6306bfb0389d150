"""The outfit models, by the names that runs record."""

from uscm_jax.models.base import OutfitModel
from uscm_jax.models.uscm import USCM

MODELS: dict[str, type[OutfitModel]] = {"uscm": USCM}
