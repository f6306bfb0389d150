"""The starter on menswear in words, on another shop, and on planted clashes."""

import argparse
import collections
import csv
import json
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from data_pipeline.encoders import SIGLIP, load_text_tower
from data_pipeline.outfits.questions import draw_questions, with_each
from data_pipeline.outfits.sets import padded
from data_pipeline.store.prepared import PreparedData
from uscm_jax import Stylist, prepare
from uscm_jax.core.metrics import auc, hits

FASHIONSTYLIST = {
    "top": "tops",
    "bottom": "bottoms",
    "shoes": "shoes",
    "bag": "bags",
    "outerwear": "outerwear",
    "onepiece": "all-body",
}


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def stylist_of(rows: Sequence[dict[str, str]], features: np.ndarray, folder: Path) -> Stylist:
    with (folder / "catalog.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([[*rows[0], "image"], *([*x.values(), "none"] for x in rows)])
    np.save(folder / "features.npy", features)
    table, features_file = folder / "catalog.csv", folder / "features.npy"
    return Stylist.load(
        data=prepare(table, folder / "data", features=features_file, encoder="siglip").folder
    )


def menswear(folder: Path, work: Path) -> dict[str, float]:
    """Each piece's colour, material and title stand in for its photo."""
    items = rows_of(folder / "label_en.csv")
    texts = [f"{x['color']} {x['materials']} {x['title']}".lower() for x in items]
    rows = [
        {
            "id": x["itemID"],
            "title": text,
            "category": FASHIONSTYLIST.get(x["category"].split("_")[-1], "accessories"),
        }
        for x, text in zip(items, texts, strict=True)
    ]
    stylist = stylist_of(rows, np.asarray(load_text_tower("siglip", SIGLIP)(texts)), work)
    known = stylist.catalog.rows
    outfits = [
        {known[x] for x in re.findall(r"\w+", look["items"]) if x in known}
        for look in rows_of(folder / "look_en.csv")
    ]
    asked = draw_questions(
        padded([sorted(x) for x in outfits if len(x) > 2]), stylist.catalog.categories
    )
    values = stylist.index.values(with_each(asked.blanks, asked.choices))
    return {
        "outfits": int(asked.labels.sum()),
        "auc": auc(stylist.index.values(asked.outfits), asked.labels),
        "fitb": hits(values.reshape(asked.choices.shape), asked.answers).mean(),
    }


def named(
    stylist: Stylist, attribute: str, hosts: Callable[[str], bool], intruders: Callable[[str], bool]
) -> dict[str, float]:
    """Plants an intruder, in place of a piece of its category, in the look of each host."""
    catalog, rng, planted = stylist.catalog, np.random.default_rng(0), []
    seeds = rng.choice([x for x in catalog.ids if hosts(x)], 300).tolist()
    pool = [x for x in catalog.ids if intruders(x)]
    for look in stylist.complete([[seed] for seed in seeds]):
        added = {catalog.categories[catalog.rows[x]]: x for x in look.items[1:]}
        fitting = [
            x for x in pool if catalog.categories[catalog.rows[x]] in added and x not in look.items
        ]
        if fitting and len(look.items) > 2:
            intruder = str(rng.choice(fitting))
            leaving = added[catalog.categories[catalog.rows[intruder]]]
            planted.append([intruder if x == leaving else x for x in look.items])
    reasons = [each.reason for each in stylist.diagnose(planted)]
    return {
        "planted": len(planted),
        "named": reasons.count(attribute) / len(planted),
        "no_reason": reasons.count(None) / len(planted),
    }


def myntra(data: PreparedData, styles: Path, work: Path) -> dict[str, object]:
    """The truth is the `usage` column, which the model does not get."""
    catalog, usage = data.catalog, {x["id"]: x["usage"] for x in rows_of(styles)}
    rows = [
        {"id": item, "title": catalog.title(row)}
        | {
            name: catalog.cell(name, row)
            for name in ("category", "subcategory", "gender", "age_group")
        }
        for row, item in enumerate(catalog.ids)
    ]
    stylist = stylist_of(rows, data.features().values[:], work)
    looks = [x for x in stylist.complete([[item] for item in catalog.ids]) if len(x.items) > 1]
    usages = [{usage[item] for item in look.items} for look in looks]
    category = dict(zip(catalog.ids, catalog.column("category"), strict=True))
    core = "tops", "bottoms", "shoes", "all-body"
    optional = collections.Counter(
        x for look in looks for x in look.items if category[x] not in core
    )

    return {
        "looks": len(looks),
        "sport_with_formal_or_ethnic": np.mean(
            [bool("Sports" in x and x & {"Formal", "Ethnic"}) for x in usages]
        ),
        "most_used_optional_piece": max(optional.values(), default=0) / len(looks),
        "formality": named(
            stylist,
            "occasion",
            lambda x: usage[x] in ("Formal", "Ethnic"),
            lambda x: usage[x] == "Sports",
        ),
    }


def mango(data: PreparedData, patterned: list[str]) -> dict[str, object]:
    """The truth of seasons is the shop's product type, whose words the model does read."""
    kind = dict(zip(data.catalog.ids, data.catalog.column("subcategory"), strict=True))
    hosts, intruders = ("Puffer coat", "Parka", "Coat", "Gloves", "Beanie"), ("Sandals", "Shorts")
    stylist, is_patterned = Stylist.load(data=data.folder), patterned.__contains__
    return {
        "season": named(
            stylist, "season", lambda x: kind[x] in hosts, lambda x: kind[x] in intruders
        ),
        "pattern": named(stylist, "pattern", is_patterned, is_patterned),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--menswear", type=Path, help="FashionStylist's folder Male")
    parser.add_argument("--myntra", nargs=2, type=Path, help="prepared data, and styles.csv")
    parser.add_argument("--mango", nargs=2, type=Path, help="prepared data, and patterned ids")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        found = {
            "menswear": args.menswear and menswear(args.menswear, Path(one)),
            "myntra": args.myntra
            and myntra(PreparedData.open(args.myntra[0]), args.myntra[1], Path(other)),
            "mango": args.mango
            and mango(PreparedData.open(args.mango[0]), args.mango[1].read_text().split()),
        }
    print(json.dumps(found, default=float))


if __name__ == "__main__":
    main()
