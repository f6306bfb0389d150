import csv

from pyarrow import parquet

from data_pipeline.catalog.inspection import ProductLine
from data_pipeline.io import results
from uscm_jax.editing.revision import RevisionLine


def test_parquet_has_one_schema_whatever_comes_first(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "ROW_GROUP", 1)
    line = RevisionLine(items=[], score=1, score_before=0.5, passes=True, swaps=[])
    line |= {"approval": None, "approval_before": None}
    lines = [line, line | {"swaps": [{"out": "a", "in": "b"}]}]
    for name, some in {"none": [], "some": lines}.items():
        results.write_results(some, RevisionLine, tmp_path / f"{name}.parquet")
    none, some = (parquet.read_table(tmp_path / f"{name}.parquet") for name in ("none", "some"))
    assert none.schema == some.schema and some.to_pylist() == lines


def test_a_title_is_no_formula_in_a_spreadsheet(tmp_path):
    line = dict.fromkeys(ProductLine.__annotations__, "=1+1")
    results.write_results([line], ProductLine, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        assert next(csv.DictReader(file))["title"] == "'=1+1"
