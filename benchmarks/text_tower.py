"""What the text tower does on a labelled catalogue: guessing categories, and steering looks.

A prompt's effect is read from the catalogue's own columns, and not from the tower.
"""

import argparse
import json

import numpy as np

from data_pipeline.encoders.guessing import guess_categories
from uscm_jax import Stylist

WARM = (
    "Coat",
    "Puffer coat",
    "Parka",
    "Sweater",
    "Boots",
    "Ankle Boots",
    "Beanie",
    "Scarf",
    "Gloves",
)
LIGHT = "Sandals", "Shorts", "Top", "Dress", "Sunglasses", "Hat"
MEASURES = {
    "warm": ("subcategory", WARM),
    "light": ("subcategory", LIGHT),
    "red": ("colour", ["red"]),
}
PROMPTS = "", "summer wedding", "a snowy winter day", "an all-red outfit"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("data", help="with MANGO's subcategory and colour columns")
    args = parser.parse_args()
    stylist = Stylist.load(args.run, args.data)
    catalog, features = stylist.catalog, stylist.features
    guesses = guess_categories(features.values, np.arange(len(catalog)), features.embed_texts)
    right = np.array(guesses) == catalog.column("category")
    print(json.dumps({"categories_right": round(right.mean(), 3)}))

    seeds = np.random.default_rng(0).permutation(catalog.ids)[:512, None].tolist()
    for prompt in PROMPTS:
        looks = stylist.complete(seeds, prompt=prompt)
        added = [catalog.rows[item] for look in looks for item in look.items[1:]]
        result = {
            name: round(np.isin(np.array(catalog.column(column))[added], values).mean(), 3)
            for name, (column, values) in MEASURES.items()
        }
        score = round(np.mean([look.score for look in looks]), 2)
        print(json.dumps({"prompt": prompt, **result, "score": score}))


if __name__ == "__main__":
    main()
