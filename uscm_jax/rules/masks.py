"""The search's constraint, asked of outfits that exist: what may stay, join or replace a piece."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Int

import mcts
from data_pipeline.catalog import roles
from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.catalog.roles import PLACE
from data_pipeline.compute.blocks import in_blocks
from data_pipeline.outfits.sets import EMPTY, sizes
from mcts.quotas import QuotaState
from uscm_jax.rules.rulebook import Rulebook

ANYWHERE = -1
_BITS = 1 << np.arange(len(PLACE), dtype=np.int32)
_OF_CATEGORY = np.array([_BITS[name == roles.CATEGORY_OF].sum() for name in CATEGORIES], np.int32)
_UPPERS = sum(1 << PLACE[name] for name in roles.UPPERS)


def additions(
    book: Rulebook, sets: Int[np.ndarray, "R S"], categories: Int[np.ndarray, "R"]
) -> mcts.Mask:
    """Items of each set's category or, where that is EMPTY, any that can be worn with it."""
    places = np.where(categories == EMPTY, ANYWHERE, _OF_CATEGORY[categories])
    return _mask(book, sets, places, np.full(len(sets), EMPTY, np.int32))


def replacements(
    book: Rulebook, rest: Int[np.ndarray, "R S"], leaving: Int[np.ndarray, "R"]
) -> mcts.Mask:
    """What may take the place of the item that has left each set. A lone upper may be any other."""
    own = _BITS[book.places[leaving]]
    held = np.where(rest != EMPTY, book.places[rest], PLACE["not worn"])
    is_layered = np.isin(held, [PLACE[x] for x in (*roles.UPPERS, "cardigan", "tie")]).any(1)
    places = np.where((own & _UPPERS > 0) & ~is_layered, _UPPERS, own) & ~_BITS[PLACE["not worn"]]
    return _mask(book, rest, places, leaving)


def survivors(
    book: Rulebook, looks: Int[np.ndarray, "R S"], given: Int[np.ndarray, "R"], most: int
) -> Int[np.ndarray, "R S"]:
    """What is left of each look, up to `most` pieces, when its `given` ones gain the others again.

    Each is taken under the plan that lets most of it stay.
    """
    seeds = (look[:size] for look, size in zip(looks.tolist(), given.tolist(), strict=True))
    tries = [(at, plan) for at, seed in enumerate(seeds) for plan in book.plans(seed)]
    owners = np.array([at for at, _ in tries])
    rows = book.for_seeds([plan for _, plan in tries]), looks[owners], given[owners]
    kept = in_blocks(lambda block: _replayed(book.on_device, most, *block), rows, 512)
    order = np.lexsort((-sizes(kept), owners))
    return kept[order[np.unique(owners[order], return_index=True)[1]]]


def _mask(
    book: Rulebook,
    sets: Int[np.ndarray, "R S"],
    places: Int[np.ndarray, "R"],
    leaving: Int[np.ndarray, "R"],
) -> mcts.Mask:
    rules = book.for_seeds(list(map(book.plan_of, np.column_stack([sets, leaving]).tolist())))
    rows = rules, sets, places, leaving
    states = in_blocks(lambda block: _state(book.on_device, *block), rows, 64)
    return mcts.Mask(Partial(mcts.Quotas.allows, book.on_device), states)


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, None, 0, 0, 0))
def _replayed(
    quotas: mcts.Quotas,
    most: Int[Array, ""],
    rules: mcts.QuotaRules,
    look: Int[Array, "S"],
    seed: Int[Array, ""],
) -> Int[Array, "S"]:
    def add(at: Int[Array, ""], kept: Int[Array, "S"]) -> Int[Array, "S"]:
        size = (kept != EMPTY).sum()
        allowed = quotas.allows(quotas.state(kept, most - size, rules), look[at, None])[0]
        return kept.at[jnp.where(allowed & (at >= seed), size, len(look))].set(
            look[at], mode="drop"
        )

    return jax.lax.fori_loop(
        1, len(look), add, jnp.where(jnp.arange(len(look)) < seed, look, EMPTY)
    )


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, 0, 0, 0, 0))
def _state(
    quotas: mcts.Quotas,
    rules: mcts.QuotaRules,
    items: Int[Array, "S"],
    places: Int[Array, ""],
    leaving: Int[Array, ""],
) -> QuotaState:
    """Places that are asked for are open whatever the outfit holds: the user wants options.

    A replacement keeps the kinds apart too, and may always cost what the item that left did.
    """
    anything = rules._replace(templates=jnp.zeros_like(rules.templates), least=None)
    state = quotas.state(items, jnp.int32(1), anything)
    asked = places != ANYWHERE
    swaps = leaving != EMPTY
    state = state._replace(
        groups=jnp.where(asked, places, state.groups),
        kinds=jnp.where(asked & ~swaps, EMPTY, state.kinds),
    )
    if state.ceilings is None:
        return state
    freed = jnp.where(swaps & jnp.isfinite(quotas.cost[leaving]), quotas.cost[leaving], -1)
    ceiling = jnp.maximum(quotas.spare(items, rules), freed)
    return state._replace(
        ceilings=state.ceilings._replace(cost=jnp.full_like(state.ceilings.cost, ceiling))
    )
