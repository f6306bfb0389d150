"""What 200 verdicts teach the starter, on the drawn wardrobe with no outfits.

A scripted merchandiser approves a look if it breaks none of the wardrobe's hidden rules. Good looks
are counted among the seeds that were never judged, and verdicts reach them only through training.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from data_pipeline.sources.wardrobe import draw_wardrobe, harmony
from uscm_jax import Look, Stylist, fit, prepare

ITEMS, VERDICTS = 500, 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a new folder")
    work = parser.parse_args().work
    garments = draw_wardrobe(work / "shop", ITEMS, outfits=0)
    data, seeds = prepare(work / "shop/catalog.csv", work / "data").folder, [[x] for x in garments]

    def is_good(look: Look) -> bool:
        return harmony([garments[item] for item in look.items]) == 1

    before = Stylist.load(data=data).complete(seeds)
    lines = [
        {"items": x.items, "verdict": "approved" if is_good(x) else "rejected"}
        for x in before[:VERDICTS]
    ]
    (work / "verdicts.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    run = fit(data, work / "run", verdicts=work / "verdicts.jsonl")
    after = Stylist.load(run.folder, data).complete(seeds)
    shares = [np.mean(list(map(is_good, looks[VERDICTS:]))) for looks in (before, after)]
    print(json.dumps(dict(zip(("good_before", "good_after"), shares, strict=True))))


if __name__ == "__main__":
    main()
