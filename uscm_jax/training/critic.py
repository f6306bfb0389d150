"""Teaching the critic from verdicts: afresh, for the one that ships, or on top of that, for a shop.

Axes: J judged looks, S places in a look, K flaws.
"""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Int, PyTree

from data_pipeline.catalog import roles
from data_pipeline.catalog.garments import listed
from data_pipeline.compute.compiling import compiled
from data_pipeline.io.lines import objects
from data_pipeline.outfits.sets import EMPTY, padded
from data_pipeline.outfits.verdicts import read_verdicts
from uscm_jax.taste.critic import SIGNS, TABLE, Critic, Piece, felt_risk, worth_of
from uscm_jax.taste.measurements import Measured, Products, measured

LOOKS, POLICY_ITEMS = 48, 96  # in a step, each look with its rival
POLICY_STEPS, POLICY_SAMPLE = 2000, 8192
MOST_PIECES = 12  # a longer look would make every step slow
REASONS = 0.25  # the weight of the flaw, and of the pieces, that a reason names
LOYALTY = 2.0  # the pull back to the shipped critic, against all of a shop's verdicts together
WORST = -3.0  # the policy need not know how bad a bad pair is


class Judged(NamedTuple):
    sets: Int[Any, "J S"]
    is_fit: Bool[Any, "J"]
    flaws: Bool[Any, "J K"]  # that the reason names
    pieces: Bool[Any, "J S"]
    rival: Int[Any, "J"]  # the look that it was shown beside, or itself
    is_better: Bool[Any, "J"]
    judge: Int[Any, "J"]

    @classmethod
    def of(cls, lines: Sequence[Mapping[str, Any]], places: Int[np.ndarray, "U"]) -> Self:
        """From verdicts that have `rows`, and perhaps `why`, `pair`, `better` and `judge`."""
        sets = padded([line["rows"] for line in lines])
        reasons = [str(line.get("why") or "").casefold() for line in lines]
        flaws = [[_says(x, flaw["words"]) for flaw in TABLE["flaws"].values()] for x in reasons]
        nouns = {x: words for names, words in TABLE["pieces"].items() for x in listed(names)}
        named = np.array([[_says(x, nouns.get(y, "")) for y in roles.PLACES] for x in reasons])
        rival, waiting = np.arange(len(lines)), dict[str, int]()
        for at, line in enumerate(lines):
            if "pair" in line:
                rival[at] = other = waiting.setdefault(str(line["pair"]), at)
                rival[other] = at
        return cls(
            sets=sets,
            is_fit=np.array([line["verdict"] == "approved" for line in lines]),
            flaws=np.array(flaws),
            pieces=np.take_along_axis(named, places[sets], axis=1) & (sets != EMPTY),
            rival=rival,
            is_better=np.array([bool(line.get("better")) for line in lines]),
            judge=np.unique([x.get("judge", "") for x in lines], return_inverse=True)[1],
        )


def _says(reason: str, words: str) -> bool:
    return bool(reason and words and _pattern(words).search(reason))


@functools.cache
def _pattern(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(map(re.escape, listed(words)))})")


def fresh(items: Measured, judged: Judged, steps: int, seed: int = 0) -> PyTree:
    """The critic's `params`. Each judge has a strictness, which the critic need not explain."""

    def every_part(critic: Critic) -> Array:
        return critic.approval(
            critic.embed(_rows(items, np.arange(1)), False), np.zeros((1, 2), int)
        )

    params = Critic().init(jax.random.key(seed), method=every_part)["params"]
    start = {"params": params, "strictness": jnp.zeros(judged.judge.max() + 1)}

    def loss(learnt: PyTree, key: Array, items: Measured, judged: Judged) -> Array:
        own = learnt["params"] | {"calibration": params["calibration"]}  # which must not decay
        return _verdict_loss(own, 3 * learnt["strictness"], key, items, judged)

    learnt = _minimise(loss, start, steps, 4e-3, 0.2, items, judged)["params"]
    learnt |= {name: params[name] for name in ("policy", "calibration")}
    return _with_policy(learnt, _rows(items, np.unique(judged.sets)[1:]), POLICY_STEPS, 5e-3)


def verdict_lines(path: Path, known: Mapping[str, int]) -> list[dict[str, Any]]:
    """The last verdict on each look whose products are all still known, with its `rows`."""
    latest = {}
    for (look, verdict), (_, line) in zip(read_verdicts(path), objects(path), strict=True):
        rows = sorted({known.get(item, EMPTY) for item in look.items})
        if rows[0] != EMPTY and 1 < len(rows) <= MOST_PIECES:
            latest[*rows] = line | {"rows": rows, "verdict": verdict, "judge": ""}
    return list(latest.values())


def adapted(variables: PyTree, products: Products, lines: Sequence[Mapping[str, Any]]) -> PyTree:
    """New `params`. The more verdicts a shop has, the further they move the critic."""
    params, count = variables["params"], len(products.roles)
    judged = Judged.of(lines, products.roles[:, 1])
    others = np.random.default_rng(0).permutation(count)[:POLICY_SAMPLE]
    rows = np.union1d(judged.sets[judged.sets != EMPTY], others)
    items = compiled(measured)(variables["frozen"], _rows(products, rows))
    sets = np.where(judged.sets != EMPTY, np.searchsorted(rows, judged.sets), EMPTY)
    judged = judged._replace(sets=sets)

    def loss(learnt: PyTree, key: Array, items: Measured, judged: Judged) -> Array:
        moved = optax.tree.norm(optax.tree.sub(learnt, params), squared=True)
        fit = _verdict_loss(learnt, jnp.zeros(1), key, items, judged)
        return fit + LOYALTY * moved / len(judged.sets)

    learnt = _minimise(loss, params, 300, 3e-3, 0.0, items, judged)
    return _with_policy(learnt, items, 300, 1e-3)


def calibrated(params: PyTree, items: Measured, judged: Judged) -> PyTree:
    """With `approval` fitted to verdicts that training did not see."""
    critic = Critic().bind({"params": params})
    risk = critic(critic.embed(items, False), judged.sets).by_flaw.sum(1)

    def loss(calibration: Array, _: Array, risk: Array, is_fit: Array) -> Array:
        return _surprise(felt_risk(calibration, risk), is_fit).mean()

    fitted = _minimise(loss, params["calibration"], 300, 3e-2, 0.0, risk, judged.is_fit)
    return params | {"calibration": fitted}


def _verdict_loss(
    params: PyTree, strictness: Array, key: Array, items: Measured, judged: Judged
) -> Array:
    draw, noise = jax.random.split(key)
    chosen = jax.random.randint(draw, (LOOKS,), 0, len(judged.sets))
    batch = _rows(judged, jnp.concatenate([chosen, judged.rival[chosen]]))
    own_rows = jnp.arange(batch.sets.size).reshape(batch.sets.shape)
    critic = Critic().bind({"params": params}, rngs={"dropout": noise})
    table = critic.embed(_rows(items, batch.sets.ravel()), True)
    found = critic(table, jnp.where(batch.sets != EMPTY, own_rows, EMPTY))
    risk = found.by_flaw.sum(1)
    felt = felt_risk(jax.lax.stop_gradient(params["calibration"]), risk)
    fit = _surprise(felt * jnp.exp(strictness[batch.judge]), batch.is_fit)

    flaw_shares = jnp.log(found.by_flaw / risk[:, None])
    flaw = -flaw_shares.sum(1, where=batch.flaws) / jnp.maximum(batch.flaws.sum(1), 1)
    first, second = np.triu_indices(batch.sets.shape[1], 1)
    named = jnp.float32(batch.pieces)
    credit = jnp.hstack([jnp.square(named[:, first] + named[:, second]) / 4, named / 2])
    pieces = -jnp.log((found.risks.sum(2) * credit).sum(1) / risk + 1e-3) * batch.pieces.any(1)

    ours, theirs = jnp.split(found.appeal - jnp.log(risk), 2)
    better = optax.sigmoid_binary_cross_entropy(ours - theirs, batch.is_better[:LOOKS])
    return (fit + REASONS * (flaw + pieces)).mean() + better.mean() / 2


def _with_policy(params: PyTree, items: Measured, steps: int, rate: float) -> PyTree:
    """Keys learn the worth of every pair that can meet, so that retrieval can ask the critic."""
    meets = jnp.asarray(roles.MIXES & ~np.diag(roles.MOST < 2) & (roles.MOST > 0)[None])

    def loss(policy: PyTree, key: Array, items: Measured) -> Array:
        share = 1 / jnp.sqrt(jnp.bincount(items.place, length=len(meets)))[items.place]
        some = _rows(items, jax.random.choice(key, len(share), (POLICY_ITEMS,), p=share))
        critic = Critic().bind({"params": params | {"policy": policy}})
        table = critic.embed(some, False)
        grid = jnp.broadcast_arrays(table[:, None], table[None])
        worth = jax.lax.stop_gradient(worth_of(critic.pair(*map(Piece.of, grid))))
        keys = Piece.of(table).key
        guess = keys * SIGNS[None] @ keys.T
        error = jnp.where(worth > WORST, guess - worth, jnp.maximum(guess - WORST, 0))
        return optax.huber_loss(error, delta=0.1).mean(where=meets[some.place][:, some.place])

    return params | {"policy": _minimise(loss, params["policy"], steps, rate, 0.0, items)}


def _minimise(
    loss: Callable[..., Array], start: PyTree, steps: int, rate: float, decay: float, *data: Any
) -> PyTree:
    optimiser = optax.adamw(optax.cosine_onecycle_schedule(steps, rate, 0.1), weight_decay=decay)

    @compiled
    def run(start: PyTree, data: Any) -> PyTree:
        def step(carry: Any, key: Array) -> tuple[Any, None]:
            learnt, state = carry
            updates, state = optimiser.update(jax.grad(loss)(learnt, key, *data), state, learnt)
            return (optax.apply_updates(learnt, updates), state), None

        keys = jax.random.split(jax.random.key(0), steps)
        return jax.lax.scan(step, (start, optimiser.init(start)), keys)[0][0]

    return jax.device_get(run(start, data))


def _surprise(risk: Array, is_fit: Array) -> Array:
    return jnp.where(is_fit, risk, -jnp.log(1e-6 - jnp.expm1(-risk)))


def _rows[T](columns: T, rows: Any) -> T:
    return jax.tree.map(lambda column: column[rows], columns)
