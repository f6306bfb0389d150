import http.server
import json
import shutil
import threading

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from data_pipeline.categories import CODE
from data_pipeline.outfits import EMPTY, padded, sizes
from data_pipeline.questions import draw_questions, draw_seeds, read_questions
from data_pipeline.store import FeatureSet, PreparedData
from uscm_jax import InputError, prepare
from uscm_jax.evaluation import exam as exams
from uscm_jax.evaluation import methods, metrics, tasks
from uscm_jax.evaluation.looks import Brief
from uscm_jax.evaluation.vllm import Adviser
from uscm_jax.grammar import Grammar, category_counts
from uscm_jax.seen import Seen


@pytest.fixture(scope="module")
def exam(stylist):
    return exams.Exam.set(stylist.data, Seen.read(stylist.run.folder))


def test_ties_earn_their_fair_share():
    assert metrics.auc(np.array([1, 1, 2, 0]), np.array([1, 0, 1, 0])) == 0.875
    scores = np.array([[1, 1, 1, 1], [2, 1, 1, 0], [0, 1, 2, 3]])
    assert metrics.hits(scores, np.array([0, 1, 3])).tolist() == [0.25, 0, 1]
    assert metrics.hits(scores, np.array([0, 1, 0]), top=2).tolist() == [0.5, 0.5, 0]


def test_jsd_is_the_divergence_in_bits():
    one, other = np.array([3, 1, 0, 0]), np.array([1, 1, 2, 0])
    assert metrics.jsd(one, other) == pytest.approx(jensenshannon(one, other, base=2) ** 2)


def test_intervals_count_outfits_and_not_their_questions():
    values = np.random.default_rng(0).normal(size=400)
    alone = metrics.mean(values)
    repeated = metrics.mean(np.repeat(values, 9), np.repeat(np.arange(400), 9))
    assert alone["high"] - alone["low"] == pytest.approx(2 * 1.96 / 20, rel=0.12)
    assert repeated == pytest.approx(alone, abs=1e-4)


def test_drawn_questions_and_seeds_follow_the_protocol(stylist, exam):
    categories = stylist.catalog.categories
    asked, real = draw_questions(exam.outfits, categories), set(map(frozenset, exam.outfits))
    assert (np.ptp(categories[asked.choices], axis=1) == 0).all()
    assert all(frozenset(outfit) in real for outfit in asked.filled())
    assert abs(tasks.popularity_marks(exam).row(exam)["auc"]["value"] - 0.5) < 0.1
    seeds = draw_seeds(exam.outfits, categories)
    assert set(sizes(seeds)) == {1, 2} and categories[seeds[seeds != EMPTY]].max() <= CODE["shoes"]
    assert all(set(s) - {EMPTY} < set(o) for s, o in zip(seeds, exam.outfits, strict=True))


def test_look_measures_have_known_answers():
    names = ["tops", "bottoms", "shoes", "all-body", "bags", "other"]
    outfits, seeds = padded([[0, 1, 2, 5], [3, 2, 4], [3, 0, 2]]), padded([[0], [3], [3, 0]])
    brief = Brief(outfits, seeds, np.array([CODE[name] for name in names]), None)
    row = brief.measure(padded([[0, 1, 2], [3, 4], [3, 0, 2, 1]]))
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
    assert looks["model, no rules"]["s_valid"]["value"] > 0.85
    assert found["diagnosis"]["removal"]["intruder"]["low"] > 0.4
    assert found["revision"]["model"]["improved"]["value"] > 0.8


def test_trained_outfits_are_left_out_and_new_items_get_a_row(stylist, exam):
    leaked = Seen.of(exam.outfits[:10, ::-1], stylist.catalog)
    again = exams.Exam.set(stylist.data, leaked)
    assert again.notes["trained_outfits_left_out"] == 10 == len(exam.outfits) - len(again.outfits)
    assert set(np.flatnonzero(~again.unseen)) == set(exam.outfits[:10].ravel()) - {EMPTY}
    new_is_right = {"fitb_value": again.unseen[again.questions.choice()].astype(float)}
    marks = tasks.Marks(again.questions.labels, new_is_right)
    assert (
        marks.row(again, True)["fitb_value"]["value"] == 1 > marks.row(again)["fitb_value"]["value"]
    )
    with pytest.raises(InputError, match="no train outfits that the run was not trained on"):
        exams.Exam.set(stylist.data, Seen.read(stylist.run.folder), "train")


def test_a_large_catalogue_is_retrieved_from_in_full_pools(stylist, monkeypatch):
    monkeypatch.setattr(exams, "POOL_SIZE", 13)
    exam = exams.Exam.set(stylist.data, Seen.read(stylist.run.folder))
    assert exam.notes["recall_pool"] == "13 items of the answer's subcategory"
    assert set(np.unique(exam.pools[exam.pools != EMPTY], return_counts=True)[1]) == {13}
    assert tasks.popularity_marks(exam).row(exam)["recall_30"]["value"] == 1


def test_the_shortcuts_match_the_reference_figures_on_mango(mango, tmp_path):
    features = mango / "features/siglip-base-patch16-224.npy"
    data = prepare(
        mango / "catalog.csv", tmp_path, outfits=mango / "outfits.csv", features=features
    )
    exam = exams.Exam.set(data, Seen.of(data.outfit_rows("train"), data.catalog))
    assert exam.notes["questions"] == "the data set's own"
    rows = (
        tasks.popularity_marks(exam).row(exam),
        tasks.cosine_marks(np.load(features), exam).row(exam),
    )
    found = [row[name]["value"] for row in rows for name in ("auc", "fitb_value", "recall_10")]
    assert found == pytest.approx([0.52, 0.272, 0.153, 0.57, 0.357, 0.111], abs=0.006)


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


def test_the_grammar_learns_what_goes_with_what(stylist):
    counts = category_counts(stylist.data.outfit_rows("train"), stylist.catalog.categories)
    top = np.eye(len(CODE), dtype=np.int32)[[CODE["tops"]]]
    gains = dict(zip(CODE, Grammar.fit(counts).gains(top)[0], strict=True))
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
        looks = Adviser(file, f"http://127.0.0.1:{server.server_port}/v1", "m").looks(
            stylist, seeds
        )
        server.shutdown()
    assert looks.tolist() == padded([[1, 2, 7, 9], [3, 7, 9]], 6).tolist()
    assert [entry[:2] for entry in asked] == [("/v1/chat/completions", "Bearer secret")] * 2
    kinds = [part["type"] for part in asked[0][2]["messages"][0]["content"]]
    assert kinds == ["image_url", "image_url", "text"]
    assert (Adviser(file).looks(stylist, seeds) == looks).all()
    with pytest.raises(InputError, match="no answer for the seed"):
        Adviser(file).looks(stylist, padded([[4]]))


def test_baseline_methods_keep_the_seed_and_beat_chance(stylist, exam):
    seeds = draw_seeds(exam.outfits, stylist.catalog.categories)[:8]
    chance = methods.at_random(stylist, seeds)
    for method in (methods.best_of_samples, methods.reranking):
        looks = method(stylist, seeds)
        assert (looks[:, :2] == seeds)[seeds != EMPTY].all()
        assert stylist.index.read(looks).value.mean() > stylist.index.read(chance).value.mean() + 1
    assert (sizes(chance) == 6).all()


def test_the_report_trains_what_is_missing_once(uscm, refusal, shop, tmp_path, monkeypatch):
    from uscm_jax.training.presets import PRESETS

    tiny = PRESETS["uscm"]["paper-small"].changed(width=16, layers=1, batch_size=16)
    monkeypatch.setitem(PRESETS["uscm"], "paper-small", tiny)
    other = shutil.copytree(shop.data, tmp_path / "other")
    manifest = PreparedData.open(other).manifest | {"outfits": None}
    (other / "manifest.json").write_text(json.dumps(manifest))
    command = "report", "--data", shop.data, "--out", tmp_path / "report", "--steps", 2
    uscm(*command, "--sections", "zero-shot", "--other", other)
    report = (tmp_path / "report/report.md").read_text()
    assert "(zero-shot.png)" in report and (tmp_path / "report/zero-shot.png").stat().st_size

    monkeypatch.setattr("uscm_jax.report.workshop.fit", None)
    uscm(*command, "--sections", "zero-shot", "--other", other)
    assert (tmp_path / "report/report.md").read_text() == report
    assert "'nope' is unknown" in refusal(*command, "--sections", "nope")
