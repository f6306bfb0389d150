"""The critic: how likely a reviewer is to publish a look, and what is wrong with it.

Each pair of pieces, each piece and the look's size runs a risk of each flaw. Risks add up, and a
look is published if none comes true, so the largest one names the flaw and its pieces. Appeal adds
up in the same way, and says which of two fit looks is the better.
Axes: U items, R sets, S places in a set, T terms (the pairs, and then the pieces), K flaws.
"""

import itertools
import tomllib
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array, Float, Int, PyTree

from data_pipeline.catalog import roles
from data_pipeline.io.files import drafting
from data_pipeline.outfits.sets import EMPTY
from uscm_jax.core.terms import RISK_COST, SAMENESS_COST
from uscm_jax.models.base import dropout
from uscm_jax.taste import attributes, harmony
from uscm_jax.taste.attributes import STARTER
from uscm_jax.taste.measurements import Measured

FILE = "critic.safetensors"
TABLE = tomllib.loads(resources.files(__package__).joinpath("flaws.toml").read_text("utf-8"))
FLAWS: list[str] = list(TABLE["flaws"])
HIDDEN, FACTORS, KEY, LARGEST = 48, 24, 32, 6
OUTPUTS = len(FLAWS) + 1  # the logarithm of each risk, and appeal
_COLOURS = attributes.places("colour")
WIDTHS = HIDDEN, FACTORS, 15, OUTPUTS, KEY, len(_COLOURS)  # of the fields of a Piece
LATENT = KEY + len(_COLOURS) + 1
USUAL_RISK, MOST_RISK = -6.5, 1.5  # as logarithms; the first lets a whole look start near 0.3
STEP = 256  # a catalogue's pieces are kept as int16, in steps of one over this
SIGNS = np.float32([1, -1]).repeat(KEY // 2)  # so that a pair may gain by being alike, or unlike


class Piece(NamedTuple):
    """What the critic makes of one product. A table of pieces has these side by side."""

    hidden: Float[Array, "*U H"]
    factors: Float[Array, "*U V"]
    colours: Float[Array, "*U 15"]
    alone: Float[Array, "*U K+1"]
    key: Float[Array, "*U D"]  # two keys' product, by SIGNS, is about their pair's worth
    tone: Float[Array, "*U C"]  # of a garment or shoes: the roots of its named colours' chances

    @classmethod
    def of(cls, rows: Any) -> "Piece":
        rows = rows * np.float32(1 / STEP) if rows.dtype == np.int16 else rows
        ends = np.cumsum([0, *WIDTHS])
        return cls(*(rows[..., start:end] for start, end in itertools.pairwise(ends)))


class Critique(NamedTuple):
    risks: Float[Any, "R T K"]
    size_risks: Float[Any, "R K"]
    appeal: Float[Any, "R"]
    sameness: Float[Any, "R"]  # how many pairs of its garments and shoes share a colour

    @property
    def by_flaw(self) -> Float[Any, "R K"]:
        return self.risks.sum(1) + self.size_risks

    @property
    def worth(self) -> Float[Any, "R"]:
        """What the search climbs."""
        return self.appeal - RISK_COST * self.by_flaw.sum(1) - SAMENESS_COST * self.sameness


class Critic(nn.Module):
    input_dropout: float = 0.25

    def setup(self) -> None:
        small = nn.initializers.normal(0.05)
        self.reader = nn.Dense(HIDDEN + FACTORS + OUTPUTS, kernel_init=small)
        self.meeting = nn.Dense(HIDDEN)
        self.verdict = nn.Dense(OUTPUTS, kernel_init=nn.initializers.normal(0.1))
        self.by_size = self.param("by_size", nn.initializers.zeros, (LARGEST + 1, OUTPUTS))
        self.calibration = self.param("calibration", lambda _: jnp.array([1.0, 0.0]))
        self.policy = nn.Sequential([nn.Dense(192), nn.gelu, nn.Dense(KEY)])

    def embed(self, items: Measured, train: bool) -> Float[Array, "U _"]:
        """A table of pieces."""
        colours = harmony.of_one(items.colours)
        inputs = jnp.hstack([items.role, 2 * items.by_phrases, colours])
        read = self.reader(dropout(self, inputs, self.input_dropout, train))
        paired, alone = read[:, :-OUTPUTS], read[:, -OUTPUTS:]
        key = self.policy(jax.lax.stop_gradient(jnp.hstack([paired, colours])))
        is_main = jnp.isin(items.place, np.array(list(roles.MAIN)))
        tone = jnp.sqrt(items.attributes[:, _COLOURS]) * is_main[:, None]
        return jnp.hstack([paired, items.colours, alone, key, tone])

    def pair(self, one: Piece, other: Piece) -> Float[Array, "... K+1"]:
        meeting = [one.factors * other.factors, harmony.of_two(one.colours, other.colours)]
        hidden = one.hidden + other.hidden + self.meeting(jnp.concatenate(meeting, axis=-1))
        return self.verdict(nn.relu(hidden))

    def __call__(self, table: Any, sets: Int[Any, "R S"]) -> Critique:
        first, second = np.triu_indices(sets.shape[1], 1)
        one, other = Piece.of(table[sets[:, first]]), Piece.of(table[sets[:, second]])
        pairs = self.pair(one, other)
        terms = jnp.hstack([pairs, Piece.of(table[sets]).alone])
        held = sets != EMPTY
        present = jnp.hstack([held[:, first] & held[:, second], held])
        size = self.by_size[jnp.minimum(held.sum(1), LARGEST)]
        appeal = _appeal(terms).sum(1, where=present) + size[:, -1]
        same = (one.tone * other.tone).sum(2).sum(1, where=present[:, : len(first)])
        return Critique(_risks(terms) * present[..., None], _risks(3 * size + 1), appeal, same)

    def approval(self, table: Any, sets: Int[Any, "R S"]) -> Float[Array, "R"]:
        return jnp.exp(-felt_risk(self.calibration, self(table, sets).by_flaw.sum(1)))


def felt_risk(calibration: Float[Array, "2"], risk: Float[Array, "R"]) -> Float[Array, "R"]:
    return jnp.exp(calibration[1]) * risk ** calibration[0]


def worth_of(terms: Float[Array, "... K+1"]) -> Float[Array, "..."]:
    """What a pair, or a piece alone, adds to a look's `worth`."""
    return _appeal(terms) - RISK_COST * _risks(terms).sum(-1)


def latents(table: Any) -> Float[Array, "U _"]:
    pieces = Piece.of(table)
    return jnp.column_stack([pieces.key, pieces.tone, worth_of(pieces.alone)])


def intent(table: Any, sets: Int[Any, "R S"]) -> Float[Array, "R _"]:
    """Its product with an item's latent is about what that item would add to the set's worth.

    In NumPy or in JAX.
    """
    held = Piece.of((table[sets] * np.float32(1 / STEP)).sum(1, where=sets[..., None] != EMPTY))
    xp = held.key.__array_namespace__()
    ones = xp.ones(len(sets), np.float32)
    return xp.column_stack([held.key * SIGNS[None], -SAMENESS_COST * held.tone, ones])


def blame(risks: Float[np.ndarray, "R T K"], places: int) -> Float[np.ndarray, "R S"]:
    """The risk that would go with each piece."""
    first, second = np.triu_indices(places, 1)
    own = np.eye(places, dtype=np.float32)
    return risks.sum(2) @ np.vstack([own[first] + own[second], own])


def load(run: Path | None = None) -> PyTree:
    """A run's own variables, if verdicts have taught it any, or else those that ship."""
    path = run / FILE if run and (run / FILE).exists() else STARTER / FILE
    return unflatten_dict(safetensors.numpy.load_file(path), sep="/")


def save(variables: PyTree, folder: Path) -> None:
    arrays = flatten_dict(jax.tree.map(np.ascontiguousarray, variables), sep="/")
    with drafting(folder / FILE) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays))


def _risks(terms: Float[Array, "... K+1"]) -> Float[Array, "... K"]:
    return jnp.exp(jnp.minimum(terms[..., :-1] + USUAL_RISK, MOST_RISK))


def _appeal(terms: Float[Array, "... K+1"]) -> Float[Array, "..."]:
    return terms[..., -1] / 5  # a look has some twenty terms
