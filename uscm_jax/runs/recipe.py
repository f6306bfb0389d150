"""Everything that decides a run, apart from the data: its model, its training and its use."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import pydantic

import mcts
from data_pipeline.io.errors import InputError
from uscm_jax.core.bounds import Count, NotNegative, Positive, Share, Size, check_fields, checked
from uscm_jax.models import OutfitModel, kind_named, name_of
from uscm_jax.runs.settings import fields_of, with_settings
from uscm_jax.taste.blend import Blend


def _model_to_json(model: OutfitModel) -> dict[str, Any]:
    return {"name": name_of(model)} | {field: getattr(model, field) for field in fields_of(model)}


def _model_from_json(stored: Any) -> OutfitModel:
    if isinstance(stored, OutfitModel):
        return stored
    settings = dict(stored)
    types = fields_of(kind := kind_named(settings.pop("name")))
    if unknown := settings.keys() - types.keys():
        problem = f"the run has the setting {min(unknown)}, which this class lacks"
        raise InputError(
            kind.__name__, problem, "give it that field, or the base class that has it"
        )
    return kind(**{name: checked(name, x, types[name]) for name, x in settings.items()})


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
    steps: Size = 50_000  # the fewest; `epochs` may ask for more
    epochs: Count = 0
    batch_size: Size = 1000  # stylists' outfits; each brings its negatives
    optimiser: Literal["adamw", "sgd"] = "adamw"  # each with its paper's schedule
    learning_rate: Positive = 2e-5
    warm_up: Share = 0.3  # share of the steps
    weight_decay: NotNegative = 0.01
    random_seed: Annotated[int, pydantic.Field(ge=0, lt=2**31)] = 0
    checkpoints: Size = 50  # times that the run is validated and saved

    max_items: Size = 16  # a longer outfit lends a random part of itself to each step
    swaps: Count = 2  # negatives for each outfit, with items replaced within their category
    look_alikes: Count = 2  # negatives for each outfit, made of items that look alike
    replacements: Literal["library", "batch"] = "library"  # those of the batch are weighted by use
    partial_swaps: bool = False  # every second swap replaces only some items

    on_starter: bool = False  # with SigLIP, `fit` sets `starter_share` by the number of outfits
    starter_share: Share = 0.0  # of the starter's taste in the score and the policy
    phrases_only: bool = (
        False  # with a share, the model reads only answers to the starter's phrases
    )

    search: mcts.Config = dataclasses.field(default_factory=mcts.Config)  # suits the value's scale
    prior_weight: float = 0.0  # of the category prior in the search
    critic_weight: NotNegative = 0.0  # in the search; above 0, approval also decides what is weak
    least_approval: Share = 0.7
    exact_up_to: int = 30_000  # products; a larger catalogue is retrieved from by clusters
    rerank: Count = 0  # how many of the policy's suggestions the value looks at again
    pass_mark: float | None = None  # the least score, with no critic; from validation when absent

    def __post_init__(self) -> None:
        check_fields(self)
        check_fields(self.model)

    @property
    def blended(self) -> OutfitModel:
        """The model as it is trained and used: with the starter around it, if that has a share."""
        if not self.starter_share:
            return self.model
        return Blend.around(self.model, self.starter_share, self.phrases_only)

    def changed(self, **changes: Any) -> Self:
        """A copy with other values for fields of the recipe or, failing that, of its model."""
        own = {name: changes.pop(name) for name in list(changes) if name in vars(self)}
        model = own.get("model", self.model)
        if unknown := [name for name in changes if name not in (*fields_of(model), "dtype")]:
            remedy = f"use {', '.join([*vars(self), *fields_of(model)])}"
            raise InputError(unknown[0], "there is no such setting", remedy)
        return dataclasses.replace(self, **own | {"model": model.clone(**changes)})

    def set(self, settings: Mapping[str, Any]) -> Self:
        """A copy with other values by dotted paths. A number of steps overrides the epochs."""
        return with_settings(
            self, {"epochs": 0} | dict(settings) if "steps" in settings else settings
        )

    def steps_for(self, outfits: int) -> int:
        return max(self.steps, math.ceil(self.epochs * outfits / self.batch_size))

    def to_json(self) -> dict[str, Any]:
        return pydantic.TypeAdapter(Recipe).dump_python(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return pydantic.TypeAdapter(cls).validate_python(stored)
