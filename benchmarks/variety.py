"""Whether looks are varied and full, beside the stylists' outfits that their seeds came from.

A look is of one colour if its clothes and shoes share the catalogue's own `colour`.
"""

import argparse
import collections
import json

import numpy as np

from data_pipeline.catalog import roles
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.outfits.questions import draw_seeds
from data_pipeline.outfits.sets import EMPTY
from uscm_jax import Stylist
from uscm_jax.core.cache import keep_compiled_programs


def described(looks: list[list[int]], catalog: Catalog) -> dict[str, float]:
    is_main = np.isin(roles.of_each(roles.place_of, catalog.garments), list(roles.MAIN))
    colours, categories = catalog.column("colour"), catalog.column("category")
    uses = collections.Counter(row for look in looks for row in look)
    figures = {
        "pieces": np.mean(list(map(len, looks))),
        "with_a_bag": np.mean([any(categories[x] == "bags" for x in look) for look in looks]),
        "one_colour": np.mean([len({colours[x] for x in y if is_main[x]}) == 1 for y in looks]),
        "top_100_share": sum(count for _, count in uses.most_common(100)) / uses.total(),
    }
    return {name: round(float(figure), 3) for name, figure in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("run")
    parser.add_argument("--split", default="valid")
    args = parser.parse_args()
    keep_compiled_programs()
    for name, run in ("default", args.run), ("starter", None):
        stylist = Stylist.load(run, args.data)
        catalog, outfits = stylist.catalog, stylist.data.outfit_rows(args.split)
        seeds = draw_seeds(outfits, catalog.categories)[:, :1]
        outfits, seeds = outfits[seeds[:, 0] != EMPTY], seeds[seeds[:, 0] != EMPTY]
        looks = stylist.complete(list(map(stylist.ids, seeds)))
        figures = described([catalog.rows_of(x.items, name) for x in looks], catalog)
        share = round(float(np.mean([x.is_ok for x in looks])), 3)
        print(json.dumps({"looks": name, "seeds": len(seeds), "ok": share} | figures))
    real = [outfit[outfit != EMPTY].tolist() for outfit in outfits]
    print(json.dumps({"looks": "stylists"} | described(real, catalog)))


if __name__ == "__main__":
    main()
