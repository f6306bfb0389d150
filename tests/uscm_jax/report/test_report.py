import re
import shutil

import pytest

from data_pipeline.store.manifest import DATA
from uscm_jax import write_report
from uscm_jax.runs.presets import PRESETS


def test_the_report_trains_what_is_missing_once(uscm, refusal, shop, tmp_path, monkeypatch):
    tiny = PRESETS["uscm"]["paper-small"].changed(width=16, layers=1, batch_size=16)
    monkeypatch.setitem(PRESETS["uscm"], "paper-small", tiny)
    other = shutil.copytree(shop.data, tmp_path / "other")
    DATA.write(other, DATA.read(other).changed(outfits=None))
    command = "report", "--data", shop.data, "--out", tmp_path / "report", "--steps", 2
    command += "--training-seeds", 1
    uscm(*command, "--sections", "zero-shot", "--other", other)
    report = (tmp_path / "report/report.md").read_text()
    assert "(zero-shot.png)" in report and (tmp_path / "report/zero-shot.png").stat().st_size

    monkeypatch.setattr("uscm_jax.report.experiments.fit", None)
    uscm(*command, "--sections", "zero-shot", "--other", other)
    assert (tmp_path / "report/report.md").read_text() == report
    assert "'nope' is unknown" in refusal(*command, "--sections", "nope")


@pytest.mark.release
@pytest.mark.parametrize(
    "sections",
    [("tasks", "looks", "steps", "budget"), ("mcn", "ablations", "repair")],
    ids="+".join,
)
def test_every_section_gives_its_figures(shop, tmp_path, monkeypatch, sections):
    small = {"width": 8, "layers": 1, "batch_size": 16}
    smaller = {"heads": 1, "feedforward": 8, "latent": 8, "tower_hidden": 8, "tower_width": 8}
    for recipes in PRESETS.values():
        for name, recipe in recipes.items():
            more = {x: size for x, size in smaller.items() if hasattr(recipe.model, x)}
            monkeypatch.setitem(recipes, name, recipe.changed(**small | more))
    monkeypatch.setattr("uscm_jax.report.tuning.FACTORS", (1,))
    monkeypatch.setattr("uscm_jax.report.search_figures.BUDGETS", (1, 16))
    monkeypatch.setattr("uscm_jax.core.metrics.RESAMPLES", 20)
    text = write_report(
        shop.data, tmp_path, sections=sections, steps=2, training_seeds=1
    ).read_text()
    parts = text.split("\n## ")[1:]
    assert len(parts) == len(sections) + ("looks" in sections) and "nan" not in text.split()
    assert all(len(re.findall(r"\d\.\d", part)) > 2 for part in parts)
    assert all((tmp_path / name).stat().st_size for name in re.findall(r"\((\S+png)\)", text))
