"""Rebuilds uscm_jax/starter from Polyvore's titled outfits and from attributes.toml.

No photo of any shop takes part in training. Titles stand in for photos, since SigLIP puts both in
one space. Street photos only help to choose the axes that a taste vector keeps.
"""

import argparse
import csv
import shutil
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import safetensors.numpy

from data_pipeline.catalog.categories import CATEGORIES
from data_pipeline.catalog.classifying import classify
from data_pipeline.catalog.garments import listed
from data_pipeline.encoders import SIGLIP, load_text_tower
from data_pipeline.outfits.sets import EMPTY
from data_pipeline.store.centres import Centred, unit_rows
from data_pipeline.store.prepared import PreparedData
from uscm_jax import fit, prepare, preset
from uscm_jax.models.pairs import leave_one_out_loss
from uscm_jax.runs import checkpoints
from uscm_jax.runs.run import STARTER_RUN
from uscm_jax.taste import attributes, likeness

FORMS = ("{} fashion", "a {} outfit", "{} clothing")
WIDTH, HIDDEN, STEPS, BATCH, NOISE = 256, 256, 600, 96, 0.6
RECIPE = preset().changed(
    towers=0,
    width=32,
    heads=2,
    layers=1,
    feedforward=64,
    latent=16,
    word_buckets=0,
    phrases_only=True,
    starter_share=0.95,
    on_starter=False,
    steps=800,
    epochs=0,
    checkpoints=1,
    pass_mark=1.0,
)


def embed(texts: list[str], cache: Path) -> np.ndarray:
    """Through SigLIP's text tower. The titles take twenty minutes, so all are kept."""
    known = dict(zip(*np.load(cache).values(), strict=True)) if cache.exists() else {}
    if new := sorted(set(texts).difference(known)):
        known |= zip(new, np.float16(load_text_tower("siglip", SIGLIP)(new)), strict=True)
        np.savez(cache, texts=list(known), vectors=list(known.values()))
    return np.array([known[text] for text in texts], np.float32)


def titled_outfits(table: Path, category_names: Path, work: Path) -> PreparedData:
    """Polyvore's outfits as prepared data, with each title's vector as its features."""
    names = dict(
        line.split(maxsplit=1) for line in category_names.read_text("utf-8").splitlines() if line
    )
    items: dict[str, tuple[int, str]] = {}
    members = []
    with table.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            found, title = classify([names.get(row["category_id"], "")], row["title"]), row["title"]
            if found.is_settled and found.garments[0].category != "other" and " " in title:
                members.append(
                    (
                        row["set_id"],
                        items.setdefault(title, (len(items), found.garments[0].category))[0],
                    )
                )
    tables = {
        "catalog.csv": [
            ("id", "image", "category", "title"),
            *((n, "none", kind, x) for x, (n, kind) in items.items()),
        ],
        "outfits.csv": [("outfit_id", "item_id"), *members],
    }
    for name, rows in tables.items():
        with (work / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    np.save(work / "titles.npy", embed(list(items), work / "texts.npz"))
    ignored = {"gender": "", "age_group": ""}
    return prepare(
        work, work / "titled", features=work / "titles.npy", encoder="siglip", columns=ignored
    )


def likeness_phrases(cache: Path) -> np.ndarray:
    """Each phrase less its group's mean, which leaves what tells red from other colours."""
    groups = []
    for words in map(listed, attributes.TABLE["likeness"].values()):
        vectors = embed([form.format(word) for word in words for form in FORMS], cache)
        vectors = vectors.reshape(len(words), len(FORMS), -1).mean(1)
        groups.append(unit_rows(vectors - vectors.mean(0)))
    return np.concatenate(groups)


def centred(data: PreparedData) -> np.ndarray:
    features = data.features()
    return Centred(features.values, data.catalog.categories, features.centres)[:]


def learn_views(phrases: np.ndarray, data: PreparedData) -> dict[str, Any]:
    """Each member of an outfit must be picked by the rest, from noisy answers to the phrases."""
    answered, categories = (
        likeness.answers({"phrases": phrases}, centred(data)),
        jnp.asarray(data.catalog.categories),
    )
    outfits, rng, size = data.outfit_rows("train")[:, :8], np.random.default_rng(0), len(phrases)
    weights = {
        "phrase_weights": jnp.zeros(size),
        "category_weights": jnp.zeros((len(CATEGORIES), size)),
        "category_bias": jnp.zeros((len(CATEGORIES), HIDDEN)),
        "hidden": jnp.float32(rng.normal(size=(size, HIDDEN)) / size**0.5),
        "output": jnp.float32(rng.normal(size=(HIDDEN, 64)) / HIDDEN**0.5),
    }
    optimiser = optax.adamw(optax.cosine_onecycle_schedule(STEPS, 2e-3, 0.1), weight_decay=0.05)

    def loss(weights: Any, batch: jax.Array, key: jax.Array) -> jax.Array:
        rows, places = (
            batch.ravel(),
            jnp.where(batch != EMPTY, jnp.arange(batch.size).reshape(batch.shape), EMPTY),
        )
        noisy = answered[rows] + NOISE * jax.random.normal(key, (len(rows), size))
        views = likeness.learnt_views(weights, noisy, categories[rows])
        return sum(
            leave_one_out_loss(view, places, categories[rows], 0.25, "float32") for view in views
        )

    @jax.jit
    def step(weights: Any, state: Any, batch: jax.Array, key: jax.Array) -> Any:
        updates, state = optimiser.update(jax.grad(loss)(weights, batch, key), state, weights)
        return optax.apply_updates(weights, updates), state

    state = optimiser.init(weights)
    for number in range(STEPS):
        weights, state = step(
            weights, state, rng.choice(outfits, BATCH, False), jax.random.key(number)
        )
    return jax.device_get(weights) | {"phrases": phrases}


def main_axes(weights: dict[str, Any], *sources: PreparedData) -> np.ndarray:
    """Of the joined views, with each source counting the same."""
    spread = 0
    for data in sources:
        x = centred(data)
        views = np.asarray(
            likeness.joined_views(weights, x, likeness.answers(weights, x), data.catalog.categories)
        )
        spread += views.T @ views / len(views)
    return np.linalg.eigh(spread)[1][:, : -WIDTH - 1 : -1]


def save(arrays: dict[str, np.ndarray], path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    safetensors.numpy.save_file(
        {name: np.ascontiguousarray(x, np.float16) for name, x in arrays.items()}, path
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("titles", type=Path, help="a table of set_id, category_id and title")
    parser.add_argument("category_names", type=Path, help="Maryland Polyvore's category_id.txt")
    parser.add_argument("street", help="Clothing Co-Parsing's pieces, prepared with SigLIP")
    parser.add_argument("work", type=Path, help="a folder for what is made on the way")
    args = parser.parse_args()
    args.work.mkdir(exist_ok=True)
    cache = args.work / "texts.npz"
    asked = {
        x: [f"a product photo of {phrase}" for phrase, _ in attributes.phrases_of(x)]
        for x in CATEGORIES
    }
    save(
        {category: embed(texts, cache) for category, texts in asked.items()},
        attributes.PHRASES_FILE,
    )

    titled = titled_outfits(args.titles, args.category_names, args.work)
    weights = learn_views(likeness_phrases(cache), titled)
    save(
        weights | {"axes": main_axes(weights, titled, PreparedData.open(args.street))},
        likeness.FILE,
    )

    for folder in (args.work / "run", STARTER_RUN):
        shutil.rmtree(folder, ignore_errors=True)
    run = fit(titled.folder, args.work / "run", RECIPE, dtype="float32")
    STARTER_RUN.mkdir()
    checkpoints.save(STARTER_RUN, {"variables": run.variables}, run.best)  # without the optimiser
    (checkpoint,) = (STARTER_RUN / checkpoints.CHECKPOINTS).iterdir()
    for marker in checkpoint.rglob("commit_success.txt"):
        marker.write_text("")  # Orbax puts this machine's path there
    checkpoints.record_digests(checkpoint)
    for name in ("manifest.json", "seen.npz"):
        shutil.copy(run.folder / name, STARTER_RUN)


if __name__ == "__main__":
    main()
