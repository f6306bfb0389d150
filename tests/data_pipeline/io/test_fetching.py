"""Photos by address, from a server of the test's own on 127.0.0.1."""

import collections
import contextlib
import gzip
import http.server
import io
import socket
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

    bodies = {"/huge": bytes(2000), "/page": b"<p>", "/bomb": gzip.compress(bytes(10**5))}
    bodies["/packed"] = gzip.compress(photo.getvalue())

    class Photos(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked[self.path] += 1
            codes = {"/gone": 404, "/moved": 302, "/flaky": 200 if asked[self.path] > 1 else 503}
            self.send_response(codes.get(self.path, 200))
            if self.path == "/flaky":
                self.send_header("Retry-After", "1")
            if self.path in ("/packed", "/bomb"):
                self.send_header("Content-Encoding", "gzip")
            self.send_header("Location", "/a%20b.png")
            if self.path == "/cut":
                self.send_header("Content-Length", "500")
            self.end_headers()
            with contextlib.suppress(OSError):
                for _ in range(40 if self.path == "/slow" else 0):
                    self.wfile.write(b".")
                    time.sleep(0.1)
                self.wfile.write(bodies.get(self.path, photo.getvalue()))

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
    assert data.catalog.rows == {"0": 0, "1": 0} and Image.open(data.catalog.photo(0)).size == (
        8,
        8,
    )


@pytest.mark.parametrize("path", ["/flaky", "/moved", "/packed"])
def test_retries_redirects_and_encodings_reach_the_photo(server, path):
    start = time.monotonic()
    assert Fetcher(allow_private=True).fetch(server[0] + path).startswith(b"\x89PNG")
    assert path != "/flaky" or time.monotonic() - start >= 1


@pytest.mark.parametrize(
    ("path", "message", "tries"),
    [
        ("/gone", "404", 1),
        ("/huge", "more than 1000 bytes", 1),
        ("/bomb", "more than 1000 bytes", 1),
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


def test_a_host_with_accents_is_looked_up_in_its_ascii_form(server, monkeypatch):
    looked_up, look_up = [], socket.getaddrinfo

    def own_server(host, *given, **options):
        looked_up.append(host)
        return look_up("127.0.0.1", *given, **options)

    monkeypatch.setattr(socket, "getaddrinfo", own_server)
    assert Fetcher(allow_private=True).fetch(server[0].replace("127.0.0.1", "möde.invalid") + "/é")
    assert looked_up[0] == "xn--mde-sna.invalid" and server[1] == {"/%C3%A9": 1}


def test_an_outages_placeholder_is_asked_for_again_and_old_photos_go(tmp_path, monkeypatch):
    def night(version, outage=False):
        def fetch(_, address):
            Image.new("RGB", (8, 8), 0 if outage else int(address[-2:])).save(
                file := io.BytesIO(), "PNG"
            )
            return file.getvalue()

        monkeypatch.setattr(Fetcher, "fetch", fetch)
        rows = (f"{n},http://shop.invalid/{version}{n},tops,{n}" for n in range(6))
        (tmp_path / "feed.csv").write_text("\n".join(["id,image,category,group_id", *rows]))
        return set(
            prepare(tmp_path / "feed.csv", tmp_path / "data", encoder="pixels").catalog.statuses
        )

    assert night(1, outage=True) == {"placeholder photo"}
    assert night(1) == night(2) == night(3) == {"ok"}
    assert len(list(tmp_path.glob("data/photos/*/*"))) == 12
    with pytest.raises(InputError, match="6 of the 6 sellable"):
        night(4, outage=True)
    assert night(4) == {"ok"}
