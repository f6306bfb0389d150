"""What a new user meets: the wheel, the README and the notebooks."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.release

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def test_the_wheel_runs_the_demo_and_the_readme_in_a_clean_environment(tmp_path):
    source, work, programs = tmp_path / "source", tmp_path / "work", tmp_path / "venv/bin"
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    work.mkdir()
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    clean["PATH"] = f"{programs}{os.pathsep}{clean['PATH']}"

    def run(*command, cwd=work):
        subprocess.run(list(map(str, command)), check=True, cwd=cwd, env=clean)

    run(sys.executable, "-m", "venv", programs.parent)
    run("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    pins = ["-c", ROOT / "constraints.txt"] if sys.version_info < (3, 12) else []
    run("pip", "install", "--quiet", *pins, wheel)
    packaged = {path.name for path in programs.parent.glob("lib/*/site-packages/uscm_jax/**/*")}
    assert {"py.typed", "studio.js", "cards.html"} <= packaged

    run("uscm", "demo", "--items", 300)
    looks = [json.loads(line) for line in (work / "demo/looks.jsonl").read_text().splitlines()]
    assert len(looks) == 300 and {look["status"] for look in looks} == {"ok"}

    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    examples = [
        (language, text)
        for language, text in blocks
        if not text.startswith("make ") and "products_export" not in text
    ]
    assert {language for language, _ in examples} == {"sh", "python"}
    for language, text in examples:
        run(*{"sh": ["sh", "-ec"], "python": ["python", "-c"]}[language], text)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_at_a_small_size_and_shows_pictures(path, tmp_path, request):
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    (size,) = (cell for cell in notebook.cells if "size" in cell.metadata.get("tags", []))
    size.source = "ITEMS, STEPS = 200, 60"
    if "SigLIP's weights" in path.read_text("utf-8"):
        request.getfixturevalue("siglip")
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert any("data:image/webp" in each.get("text/html", "") for each in shown)
    nbformat.write(notebook, tmp_path / path.name)
