"""The API's requests and answers."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from data_pipeline.outfits.sets import MAX_ITEMS
from uscm_jax.generation.options import Options
from uscm_jax.rules.options import Rules

Ids = Annotated[list[str], Field(max_length=MAX_ITEMS)]


class Outfit(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    items: Ids = Field(description="Ids of the catalogue, or of uploaded photos.")


class Ruled(Outfit):
    rules: Rules = Field(Rules(), description="The shop's rules, such as budget, ban or filters.")


class Complete(Ruled):
    items: list[str] = Field(max_length=Options.max_items, description="The ids of the seed.")
    looks: int = Field(1, ge=1, le=8, description="How many different looks to make.")
    prompt: str = Field("", max_length=200, description="An occasion, a season or a style.")
    random_seed: int = Field(0, ge=0, le=2**31, description="Changes all looks but the first.")
    # A few values, since each is compiled when it is first used.
    simulations: Literal[1, 10, 100] | None = Field(
        None, description="1, 10 or 100; else the run's."
    )


class Suggest(Ruled):
    category: str | None = Field(None, description="Suggest only items of this category.")
    choices: list[str] | None = Field(None, max_length=1000, description="Rank only these ids.")
    words: str = Field("", max_length=200, description="Rank only what these words find.")
    top: int = Field(10, ge=1, le=100, description="How many to suggest.")


class Revise(Ruled):
    locked: Ids = Field([], description="Ids that must stay.")
    threshold: float | None = Field(None, description="A score to reach, in place of being fit.")
    max_swaps: int = Field(3, ge=0, le=8, description="The most items to replace.")


class Judgement(Outfit):
    verdict: Literal["approved", "rejected"]
    seed: Ids = Field([], description="The items that the look is for; else its first.")
    replaces: Ids = Field([], description="A look that this one corrects, which is rejected.")


class Withdrawal(BaseModel):
    action: str | None = Field(None, description="What `POST /api/verdicts` answered.")
    items: Ids = Field([], description="Or the items of a look, whose approvals go.")


class Piece(BaseModel):
    id: str
    title: str
    category: str
    place: int = Field(description="Sorts a look's pieces from the outside in.")
    price: float | None
    in_stock: bool
    uploaded: bool
