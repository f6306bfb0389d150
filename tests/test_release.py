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
from worded import worded_shop

pytestmark = pytest.mark.release

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))

WORDS_AS_IN_TRANSFORMERS = """
import numpy as np
from data_pipeline.encoders import Identity, load_text_tower

ours = load_text_tower("clip", Identity.of_name("clip"))(["bad cab", "H"])
np.testing.assert_allclose(ours, np.load("clip/outputs.npz")["clip_texts"], atol=1e-5)
"""


def copy_of_the_project(folder):
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def environment(folder, python=sys.executable):
    """Makes an empty one, and returns what runs a command in it, in `folder`/work."""
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    clean["PATH"] = f"{folder / 'venv/bin'}{os.pathsep}{clean['PATH']}"
    (folder / "work").mkdir()

    def run(*command):
        return subprocess.check_output(
            list(map(str, command)), cwd=folder / "work", env=clean, text=True
        )

    run(python, "-m", "venv", folder / "venv")
    return run


def find_python(version):
    """Its path, with or without pyenv, or nothing."""
    asked = f"PYENV_VERSION={version} python{version} -c 'import sys; print(sys.executable)'"
    return subprocess.run(asked, shell=True, capture_output=True, text=True).stdout.strip()


def assert_the_starter_runs(run, folder):
    lines = run("uscm", "generate", "--data", worded_shop(folder / "worded"), "--all").splitlines()
    assert len(lines) == 65 and all(json.loads(line)["look_id"] for line in lines)


def test_a_git_address_installs_beside_colabs_packages_and_replaces_none(tmp_path):
    """These pins are also the lower bounds of pyproject.toml."""
    python = os.environ.get("COLAB_PYTHON") or find_python("3.13")
    if not python:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Colab's Python 3.13 is missing")
    source, run = copy_of_the_project(tmp_path / "source"), environment(tmp_path, python)
    git = "git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"
    run(*git, "init", "--quiet"), run(*git, "add", "."), run(*git, "commit", "--quiet", "-m", "All")
    pins = (ROOT / "tests/support/colab.txt").read_text().splitlines()
    run("pip", "install", "--quiet", "-r", ROOT / "tests/support/colab.txt", "tensorflow-metadata")
    run("pip", "install", "--quiet", f"git+{source.as_uri()}")
    assert {pin for pin in pins if pin[0] != "#"} <= set(run("pip", "freeze").lower().split())
    assert_the_starter_runs(run, tmp_path)
    cells = nbformat.read(NOTEBOOKS[0], 4).cells
    code = [
        re.sub(r"ITEMS, STEPS = .*", "ITEMS, STEPS = 200, 60", x.source)
        for x in cells
        if x.cell_type == "code"
    ]
    assert "JAX runs on" in run("python", "-c", "\n".join(code))
    shutil.unpack_archive(ROOT / "tests/stored/references.zip", tmp_path / "work/clip")
    run("python", "-c", WORDS_AS_IN_TRANSFORMERS)


def test_a_python_that_cannot_be_used_is_named_in_one_line(tmp_path):
    source = copy_of_the_project(tmp_path / "source")
    made = subprocess.run(["make", "PYTHON=absent"], cwd=source, capture_output=True, text=True)
    assert made.returncode and made.stderr.startswith("Python 3.14 is missing")
    if python := find_python("3.15"):
        install = [python, "-m", "pip", "install", "--dry-run", source]
        said = subprocess.run(install, capture_output=True, text=True).stderr
        assert "requires a different Python: 3.15" in said.splitlines()[-1]


def test_the_wheel_runs_the_starter_the_demo_and_the_readme(tmp_path):
    run, work = environment(tmp_path), tmp_path / "work"
    run(
        "pip",
        "wheel",
        "--quiet",
        "--no-deps",
        "--wheel-dir",
        tmp_path,
        copy_of_the_project(tmp_path / "source"),
    )
    (wheel,) = tmp_path.glob("*.whl")
    run("pip", "install", "--quiet", wheel)
    packaged = {path.name for path in tmp_path.glob("venv/lib/*/site-packages/uscm_jax/**/*")}
    assert {"py.typed", "studio.js", "cards.html"} <= packaged
    assert_the_starter_runs(run, tmp_path)

    run("uscm", "demo", "--items", 300)
    looks = [json.loads(line) for line in (work / "demo/looks.jsonl").read_text().splitlines()]
    assert len(looks) == 300 and sum(look["status"] == "ok" for look in looks) > 270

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
