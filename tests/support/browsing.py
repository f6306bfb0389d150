"""Servers that the tests start on 127.0.0.1, and headless Chromium."""

import contextlib
import os
import shutil
import socket
import threading
from pathlib import Path

import httpx2
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from uscm_jax.rules.options import USUAL
from uscm_jax.server.app import create_app
from uscm_jax.server.batcher import Batcher
from uscm_jax.server.guard import Guard
from uscm_jax.server.service import Service


@contextlib.contextmanager
def serving(app, token=None):
    # Configuring logging would close absl's handler, and with it a stream that pytest captures.
    server = uvicorn.Server(uvicorn.Config(Guard(app, token), log_config=None, log_level="error"))
    listener = socket.create_server(("127.0.0.1", 0))
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx2.Client(base_url=address, timeout=120, trust_env=False) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def studio(stylist, folder, looks=None, batcher=None, token=None, rules=USUAL):
    app = create_app(
        Service(stylist), batcher or Batcher(), folder / "verdicts.jsonl", looks, rules
    )
    return serving(app, token)


@contextlib.contextmanager
def browser_page(address, **options):
    """Fails on a script's error, or on a request to another host.

    `page.shoot(name)` saves a screenshot if USCM_SCREENSHOTS names a folder.
    """
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    faults, own = [], ("blob:", "data:", "file:", "http://127.0.0.1:")
    expect.set_options(timeout=30_000)

    def shoot(name):
        if folder := os.environ.get("USCM_SCREENSHOTS"):
            page.wait_for_timeout(300)
            page.screenshot(path=Path(folder, f"{name}.png"))

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_context(viewport={"width": 1360, "height": 900}, **options).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.shoot = shoot
        page.goto(str(address))
        yield page
    assert not faults
