import logging

import pytest
from PIL import Image


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The working folder, with the photos a.png to j.png."""
    monkeypatch.chdir(tmp_path)
    for shade, name in enumerate("abcdefghij"):
        Image.new("RGB", (20, 30), (25 * shade, 0, 99)).save(f"{name}.png")
    return tmp_path


@pytest.fixture
def said(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("data_pipeline"), "propagate", True)
    caplog.set_level(logging.INFO, "data_pipeline")
    return caplog
