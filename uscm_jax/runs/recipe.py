"""Everything that decides a run, apart from the data: its model, its training and its use."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pydantic

import mcts
from data_pipeline.io.errors import InputError
from uscm_jax.models import OutfitModel, kind_named, name_of
from uscm_jax.runs.settings import fields_of, with_settings

RANGES: dict[str, tuple[str, Callable[[float], bool]]] = {  # of the recipe's and the model's fields
    "a positive number": (
        "steps batch_size learning_rate checkpoints max_items heads feedforward latent "
        "temperature tower_hidden tower_width tower_temperature",
        lambda x: 0 < x < math.inf,
    ),
    "0 or more": (
        "epochs weight_decay swaps look_alikes rerank width layers depth towers word_buckets",
        lambda x: 0 <= x < math.inf,
    ),
    "a share below 1": ("dropout input_dropout tower_dropout", lambda x: 0 <= x < 1),
    "0 to 1": ("warm_up whitening set_share starter_share", lambda x: 0 <= x <= 1),
}


def _model_to_json(model: OutfitModel) -> dict[str, Any]:
    return {"name": name_of(model)} | {field: getattr(model, field) for field in fields_of(model)}


def _model_from_json(stored: Any) -> OutfitModel:
    if isinstance(stored, OutfitModel):
        return stored
    settings = dict(stored)
    types = fields_of(kind := kind_named(settings.pop("name")))
    return kind(
        **{x: pydantic.TypeAdapter(types[x]).validate_python(y) for x, y in settings.items()}
    )


StoredModel = Annotated[
    OutfitModel,
    pydantic.GetPydanticSchema(lambda _, schema_of: schema_of(Any)),
    pydantic.AfterValidator(_model_from_json),
    pydantic.PlainSerializer(_model_to_json),
]


@dataclass(frozen=True)
class Recipe:
    """The defaults are the USCM paper's."""

    model: StoredModel
    steps: int = 50_000  # the fewest; `epochs` may ask for more
    epochs: int = 0
    batch_size: int = 1000  # stylists' outfits; each brings its negatives
    optimiser: Literal["adamw", "sgd"] = "adamw"  # each with its paper's schedule
    learning_rate: float = 2e-5
    warm_up: float = 0.3  # share of the steps
    weight_decay: float = 0.01
    random_seed: int = 0
    checkpoints: int = 50  # times that the run is validated and saved

    max_items: int = 16  # a longer outfit lends a random part of itself to each step
    swaps: int = 2  # negatives for each outfit, with items replaced within their category
    look_alikes: int = 2  # negatives for each outfit, made of items that look alike
    replacements: Literal["library", "batch"] = "library"  # those of the batch are weighted by use
    partial_swaps: bool = False  # every second swap replaces only some items

    on_starter: bool = False  # with SigLIP, `fit` sets `starter_share` by the number of outfits

    search: mcts.Config = dataclasses.field(default_factory=mcts.Config)  # suits the value's scale
    prior_weight: float = 0.0  # of the category prior in the search
    caution: float = 0.0  # of the starter's clashes in the search, on top of the score's own
    exact_up_to: int = 30_000  # products; a larger catalogue is retrieved from by clusters
    rerank: int = 0  # how many of the policy's suggestions the value looks at again
    pass_mark: float | None = None  # a score that needs no revision; from validation when absent

    def __post_init__(self) -> None:
        settings = _model_to_json(self.model) | vars(self)
        for wanted, (names, holds) in RANGES.items():
            for name in names.split():
                if name in settings and not holds(settings[name]):
                    raise InputError(name, f"{settings[name]} cannot be used", f"give {wanted}")
        if not 0 <= self.random_seed < 2**31:
            raise InputError(
                "random_seed", f"{self.random_seed} is out of range", "give 0 to 2^31 - 1"
            )

    def changed(self, **changes: Any) -> "Recipe":
        """A copy with other values for fields of the recipe or, failing that, of its model."""
        own = {name: changes.pop(name) for name in list(changes) if name in vars(self)}
        model = own.get("model", self.model)
        if unknown := [name for name in changes if name not in (*fields_of(model), "dtype")]:
            remedy = f"use {', '.join([*vars(self), *fields_of(model)])}"
            raise InputError(unknown[0], "there is no such setting", remedy)
        return dataclasses.replace(self, **own | {"model": model.clone(**changes)})

    def set(self, settings: Mapping[str, Any]) -> "Recipe":
        """A copy with other values by dotted paths. A number of steps overrides the epochs."""
        return with_settings(
            self, {"epochs": 0} | dict(settings) if "steps" in settings else settings
        )

    def steps_for(self, outfits: int) -> int:
        return max(self.steps, math.ceil(self.epochs * outfits / self.batch_size))

    def to_json(self) -> dict[str, Any]:
        return pydantic.TypeAdapter(Recipe).dump_python(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Recipe":
        return pydantic.TypeAdapter(cls).validate_python(stored)
