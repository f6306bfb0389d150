import http.server
import json
import threading

import numpy as np
import pytest

from data_pipeline.catalog.categories import CODE
from data_pipeline.outfits.questions import draw_questions, draw_seeds, read_questions
from data_pipeline.outfits.sets import EMPTY, padded, sizes
from data_pipeline.store.prepared import FeatureSet
from uscm_jax import InputError, prepare
from uscm_jax.core import metrics
from uscm_jax.evaluation import evaluation_set, methods, tasks
from uscm_jax.evaluation.looks import SeedSet
from uscm_jax.evaluation.vlm import VLMBaseline
from uscm_jax.models.category_prior import CategoryPrior, category_counts
from uscm_jax.runs.seen import Seen


@pytest.fixture(scope="module")
def eval_set(stylist):
    return evaluation_set.EvaluationSet.of(stylist.data, Seen.read(stylist.run.folder))


def test_ties_earn_their_fair_share():
    assert metrics.auc(np.array([1, 1, 2, 0]), np.array([1, 0, 1, 0])) == 0.875
    scores = np.array([[1, 1, 1, 1], [2, 1, 1, 0], [0, 1, 2, 3]])
    assert metrics.hits(scores, np.array([0, 1, 3])).tolist() == [0.25, 0, 1]
    assert metrics.hits(scores, np.array([0, 1, 0]), top=2).tolist() == [0.5, 0.5, 0]


def test_jsd_is_the_divergence_in_bits():
    one, other = np.array([3, 1, 0, 0]), np.array([1, 1, 2, 0])
    assert metrics.jsd(one, other) == pytest.approx(
        0.5 * (0.75 * np.log2(1.5) + 0.25 * np.log2(0.5) + 0.5)
    )


def test_intervals_count_outfits_and_not_their_questions():
    values = np.random.default_rng(0).normal(size=400)
    alone = metrics.mean(values)
    repeated = metrics.mean(np.repeat(values, 9), np.repeat(np.arange(400), 9))
    assert alone["high"] - alone["low"] == pytest.approx(2 * 1.96 / 20, rel=0.12)
    assert repeated == pytest.approx(alone, abs=1e-4)


def test_drawn_questions_and_seeds_follow_the_protocol(stylist, eval_set):
    categories = stylist.catalog.categories
    asked, real = (
        draw_questions(eval_set.outfits, categories),
        set(map(frozenset, eval_set.outfits)),
    )
    assert (np.ptp(categories[asked.choices], axis=1) == 0).all()
    assert all(frozenset(outfit) in real for outfit in asked.filled())
    assert abs(tasks.popularity_scores(eval_set).row(eval_set)["auc"]["value"] - 0.5) < 0.1
    seeds = draw_seeds(eval_set.outfits, categories)
    assert set(sizes(seeds)) == {1, 2} and categories[seeds[seeds != EMPTY]].max() <= CODE["shoes"]
    assert all(set(s) - {EMPTY} < set(o) for s, o in zip(seeds, eval_set.outfits, strict=True))


def test_look_measures_have_known_answers():
    names = ["tops", "bottoms", "shoes", "all-body", "bags", "other"]
    outfits, seeds = padded([[0, 1, 2, 5], [3, 2, 4], [3, 0, 2]]), padded([[0], [3], [3, 0]])
    seed_set = SeedSet(outfits, seeds, np.array([CODE[name] for name in names]), None)
    row = seed_set.measure(padded([[0, 1, 2], [3, 4], [3, 0, 2, 1]]))
    assert {name: figure["value"] for name, figure in row.items() if figure} == pytest.approx(
        {
            "s_valid": 0.5,  # the third seed is broken already
            "category_jsd": metrics.jsd(np.array([2, 2, 2, 2, 1]), np.array([2, 1, 3, 2, 1])),
            "size": 3,
            "recovered": 4 / 6,
            "coverage": 5 / 6,
            "top_100_share": 1,
        },
        abs=1e-5,
    )


def test_evaluate_sets_the_model_beside_the_shortcuts(uscm, shop, run, mcn_run, capsys):
    (found,) = uscm("evaluate", "--run", run, "--data", shop.data, "--judge", mcn_run, "--json")
    rows, looks = found["tasks"], found["looks"]
    for measure in ("auc", "fitb_value", "recall_10"):
        assert rows["model"][measure]["low"] > rows["popularity"][measure]["high"]
    assert looks["model"]["s_valid"]["value"] == looks["stylists"]["s_valid"]["value"] == 1
    assert looks["model"]["category_jsd"]["value"] < 0.01
    assert looks["model, no rules"]["s_valid"]["value"] < 0.85  # no prior steers it either
    assert found["diagnosis"]["removal"]["intruder"]["low"] > 0.4
    assert found["revision"]["model"]["improved"]["value"] > 0.8


def test_trained_outfits_are_left_out_and_new_items_get_a_row(stylist, eval_set):
    leaked = Seen.of(eval_set.outfits[:10, ::-1], stylist.catalog)
    again = evaluation_set.EvaluationSet.of(stylist.data, leaked)
    assert (
        again.notes["trained_outfits_left_out"] == 10 == len(eval_set.outfits) - len(again.outfits)
    )
    assert set(np.flatnonzero(~again.unseen)) == set(eval_set.outfits[:10].ravel()) - {EMPTY}
    new_is_right = {"fitb_value": again.unseen[again.questions.choice()].astype(float)}
    marks = tasks.TaskScores(again.questions.labels, new_is_right)
    assert (
        marks.row(again, True)["fitb_value"]["value"] == 1 > marks.row(again)["fitb_value"]["value"]
    )
    with pytest.raises(InputError, match="no train outfits that the run was not trained on"):
        evaluation_set.EvaluationSet.of(stylist.data, Seen.read(stylist.run.folder), "train")


def test_a_large_catalogue_is_retrieved_from_in_full_pools(stylist, monkeypatch):
    monkeypatch.setattr(evaluation_set, "POOL_SIZE", 13)
    eval_set = evaluation_set.EvaluationSet.of(stylist.data, Seen.read(stylist.run.folder))
    assert eval_set.notes["recall_pool"] == "13 items of the answer's subcategory"
    assert set(np.unique(eval_set.pools[eval_set.pools != EMPTY], return_counts=True)[1]) == {13}
    assert tasks.popularity_scores(eval_set).row(eval_set)["recall_30"]["value"] == 1


def test_the_shortcuts_match_the_reference_figures_on_mango(mango, tmp_path):
    features = mango / "features/siglip-base-patch16-224.npy"
    data = prepare(
        mango / "catalog.csv", tmp_path, outfits=mango / "outfits.csv", features=features
    )
    eval_set = evaluation_set.EvaluationSet.of(
        data, Seen.of(data.outfit_rows("train"), data.catalog)
    )
    assert eval_set.notes["questions"] == "the data set's own"
    rows = (
        tasks.popularity_scores(eval_set).row(eval_set),
        tasks.cosine_scores(data.features().values, eval_set).row(eval_set),
    )
    found = [row[name]["value"] for row in rows for name in ("auc", "fitb_value", "recall_10")]
    assert found == pytest.approx(
        [0.52, 0.272, 0.153, 0.57, 0.357, 0.111], abs=0.008
    )  # twins are merged here


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"choices": ["W0002", "nope"], "answer": 0}, "unknown item id 'nope'"),
        ({"choices": ["W0002", "W0003"], "answer": 2}, "the answer is 2"),
        ({"answer": 0}, "None is not a list of ids"),
    ],
)
def test_a_bad_question_is_named(stylist, tmp_path, line, message):
    (tmp_path / "test.compatibility.jsonl").write_text('{"items": ["W0001"], "label": 1}')
    (tmp_path / "test.fitb.jsonl").write_text(json.dumps({"items": ["W0001"]} | line))
    with pytest.raises(InputError, match=f"fitb.jsonl, line 1: {message}"):
        read_questions(tmp_path, "test", stylist.catalog)


def test_the_category_prior_learns_what_goes_with_what(stylist):
    counts = category_counts(stylist.data.outfit_rows("train"), stylist.catalog.categories)
    top = np.eye(len(CODE), dtype=np.int32)[[CODE["tops"]]]
    gains = dict(zip(CODE, CategoryPrior.fit(counts).gains(top)[0], strict=True))
    assert min(gains["bottoms"], gains["shoes"]) > 2 > -1 > max(gains["all-body"], gains["tops"])


def test_the_vllm_baseline_asks_once_and_matches_each_line(stylist, tmp_path, monkeypatch):
    asked, ids = [], stylist.catalog.ids

    class Endpoint(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            asked.append((self.path, self.headers["Authorization"], body))
            self.send_response(200)
            self.end_headers()
            answer = f"Try these:\n1. **{ids[7]}**\n2. {ids[9]}\n3. {ids[7]}"
            self.wfile.write(json.dumps({"choices": [{"message": {"content": answer}}]}).encode())

    def own_photos(features, texts):
        return np.float32(features.values[[ids.index(text) for text in texts]])

    monkeypatch.setattr(FeatureSet, "embed_texts", own_photos)
    monkeypatch.setenv("USCM_VLLM_KEY", "secret")
    seeds, file = padded([[1, 2], [3]]), tmp_path / "answers.jsonl"
    with http.server.HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        looks = VLMBaseline(file, f"http://127.0.0.1:{server.server_port}/v1", "m").looks(
            stylist, seeds
        )
        server.shutdown()
    assert looks.tolist() == padded([[1, 2, 7, 9], [3, 7, 9]], 6).tolist()
    assert [entry[:2] for entry in asked] == [("/v1/chat/completions", "Bearer secret")] * 2
    kinds = [part["type"] for part in asked[0][2]["messages"][0]["content"]]
    assert kinds == ["image_url", "image_url", "text"]
    assert (VLMBaseline(file).looks(stylist, seeds) == looks).all()
    with pytest.raises(InputError, match="no answer for the seed"):
        VLMBaseline(file).looks(stylist, padded([[4]]))


def test_baseline_methods_keep_the_seed_and_beat_chance(stylist, eval_set):
    seeds = draw_seeds(eval_set.outfits, stylist.catalog.categories)[:8]
    chance = methods.at_random(stylist, seeds)
    for method in (methods.best_of_samples, methods.reranking):
        looks = method(stylist, seeds)
        assert (looks[:, :2] == seeds)[seeds != EMPTY].all()
        assert (
            stylist.index.evaluate(looks).value.mean()
            > stylist.index.evaluate(chance).value.mean() + 1
        )
    assert (sizes(chance) == 6).all()
