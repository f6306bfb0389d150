"""Photos by address, from a server of the test's own on 127.0.0.1."""

import collections
import contextlib
import http.server
import io
import threading
import time

import pytest
from PIL import Image

from data_pipeline.io import fetching
from data_pipeline.io.fetching import Fetcher, is_public
from uscm_jax import InputError, prepare


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    limits = {"SECONDS": 0.5, "MOST_BYTES": 1000, "RETRY": fetching.RETRY.new(total=1)}
    for name, value in limits.items():
        monkeypatch.setattr(fetching, name, value)


@pytest.fixture
def server():
    asked, photo = collections.Counter(), io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(photo, "PNG")

    class Photos(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked[self.path] += 1
            codes = {"/gone": 404, "/moved": 302, "/flaky": 200 if asked[self.path] > 1 else 503}
            self.send_response(codes.get(self.path, 200))
            self.send_header("Location", "/a%20b.png")
            if self.path == "/cut":
                self.send_header("Content-Length", "500")
            self.end_headers()
            with contextlib.suppress(OSError):
                for _ in range(40 if self.path == "/slow" else 0):
                    self.wfile.write(b".")
                    time.sleep(0.1)
                self.wfile.write(
                    {"/huge": bytes(2000), "/page": b"<p>"}.get(self.path, photo.getvalue())
                )

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Photos) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()


def test_photos_are_fetched_once_and_only_from_a_private_address_when_allowed(server, tmp_path):
    (address, asked), feed = server, tmp_path / "feed.csv"
    rows = (f"{n},{address}/{name},tops" for n, name in enumerate(["a b.png", "a b.png", "page"]))
    feed.write_text("\n".join(["id,image,category", *rows]))
    with pytest.raises(InputError, match="needs --allow-private"):
        prepare(feed, tmp_path / "data", encoder="pixels")
    assert not asked
    for _ in range(2):
        data = prepare(feed, tmp_path / "data", encoder="pixels", allow_private=True, skip_bad=True)
    assert asked == {"/a%20b.png": 1, "/page": 2}
    assert data.catalog.ids == ["0", "1"] and Image.open(data.catalog.photo(1)).size == (8, 8)


@pytest.mark.parametrize("path", ["/flaky", "/moved"])
def test_retries_and_redirects_reach_the_photo(server, path):
    assert Fetcher(allow_private=True).fetch(server[0] + path).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("path", "message", "tries"),
    [
        ("/gone", "404", 1),
        ("/huge", "more than 1000 bytes", 1),
        ("/slow", "too slow", 2),
        ("/cut", "cut short", 2),
    ],
)
def test_limits_on_time_and_size_hold(server, path, message, tries):
    with pytest.raises(OSError, match=message):
        Fetcher(allow_private=True).fetch(server[0] + path)
    assert server[1][path] == tries


def test_private_numbers_are_known_in_any_dress():
    private = [
        "127.0.0.1",
        "10.1.2.3",
        "100.64.0.1",
        "::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ]
    assert not any(map(is_public, private)) and is_public("93.184.215.14")
