"""What makes two rows of a report comparable."""

import math

import pytest

from data_pipeline.store.prepared import PreparedData
from uscm_jax import preset
from uscm_jax.core.metrics import margin, over_seeds
from uscm_jax.report.claims import verdicts
from uscm_jax.report.experiments import Experiments
from uscm_jax.report.tuning import tuned


def figure(value, reach):
    return {"value": value, "low": value - reach, "high": value + reach}


def test_an_interval_covers_both_the_questions_and_the_seeds():
    row = over_seeds([{"auc": figure(x, 0.02), "size": None} for x in (0.80, 0.81, 0.82)])
    assert row["size"] is None and row["auc"]["value"] == pytest.approx(0.81)
    assert margin(row["auc"]) == pytest.approx(math.hypot(0.02, 4.303 * 0.01 / 3**0.5), 1e-3)
    assert margin(over_seeds([{"auc": figure(0.8, 0.02)}])["auc"]) == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("measure", "lead", "verdict"),
    [
        ("auc", 0.06, "holds"),
        ("auc", 0.045, "no clear difference"),
        ("auc", -0.06, "reversed"),
        ("category_jsd", -0.06, "holds"),
    ],
)
def test_a_claim_needs_a_lead_beyond_the_luck_of_both_rows(measure, lead, verdict):
    rows = {"A": {measure: figure(0.5 + lead, 0.03)}, "B": {measure: figure(0.5, 0.04)}}
    assert f"**{verdict}**" in verdicts(rows, [("A", "B", measure)])


def test_the_rate_is_chosen_on_valid_and_then_trained_with_each_seed(shop, tmp_path, monkeypatch):
    recipe, asked = preset("pooling").changed(learning_rate=0.3), []

    def measured(self, trial, what, measure):
        asked.append((self.split, round(trial.learning_rate, 3), trial.random_seed))
        best = {"valid": 0.9, "test": 0.1}[self.split]
        return {"auc": figure(1 - abs(trial.learning_rate - best), 0.01)}

    monkeypatch.setattr(Experiments, "measured", measured)
    experiments = Experiments(PreparedData.open(shop.data), tmp_path)
    row = experiments.tasks(tuned(experiments, recipe))
    assert asked[:3] == [("valid", rate, 0) for rate in (0.3, 0.1, 0.9)]
    assert asked[3:] == [("test", 0.9, seed) for seed in range(3)]
    assert row["auc"]["value"] == pytest.approx(0.2)


def test_the_luck_of_a_seed_that_two_rows_share_cancels():
    rows = {
        name: over_seeds([{"auc": figure(x + gain, 0.01)} for x in (0.6, 0.7, 0.8)])
        for name, gain in {"A": 0.05, "B": 0}.items()
    }
    assert margin(rows["A"]["auc"]) > 0.2 and "**holds**" in verdicts(rows, [("A", "B", "auc")])
