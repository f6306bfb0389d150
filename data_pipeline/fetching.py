"""Downloading a feed's photos, within limits, and never from a private address by default."""

import contextlib
import functools
import http.client
import ipaddress
import socket
import ssl
import string
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from typing import Any


class Refused(OSError):
    """A failure that another try would not mend."""


@dataclass(frozen=True)
class Fetcher:
    allow_private: bool = False
    seconds: float = 30  # for one try, redirects included
    most_bytes: int = 32 * 2**20
    pauses: tuple[float, ...] = (1, 4)  # before each further try

    def fetch(self, address: str) -> bytes:
        """Raises OSError with the cause."""
        for pause in self.pauses:
            try:
                return self._try(address)
            except Refused:
                raise
            except OSError:
                time.sleep(pause)
        return self._try(address)

    def _try(self, address: str) -> bytes:
        deadline = time.monotonic() + self.seconds
        with contextlib.ExitStack() as stack:

            def connect(target: tuple[str, int], *_: Any) -> socket.socket:
                link = self._connect(*target, max(deadline - time.monotonic(), 0.01))
                # A server that drips its bytes never meets a socket's own timeout.
                handle = stack.enter_context(link.dup())
                alarm = threading.Timer(deadline - time.monotonic(), _cut, [handle])
                stack.callback(alarm.cancel)
                alarm.start()
                return link

            try:
                with _opener(connect).open(
                    urllib.parse.quote(address, string.punctuation)
                ) as reply:
                    content, missing = reply.read(self.most_bytes + 1), reply.length
            except urllib.error.HTTPError as error:
                passing = error.code in (408, 429) or error.code >= 500
                raise (OSError if passing else Refused)(f"HTTP status {error.code}") from None
            except urllib.error.URLError as error:
                raise (
                    error.reason if isinstance(error.reason, OSError) else Refused(error.reason)
                ) from None
            except (ValueError, http.client.InvalidURL) as error:
                raise Refused(f"a bad address: {error}") from None
            except http.client.HTTPException as error:
                raise OSError(f"a broken reply: {type(error).__name__}") from None
        if len(content) > self.most_bytes:
            raise Refused(f"more than {self.most_bytes} bytes")
        if missing or time.monotonic() >= deadline:
            raise OSError("the reply was cut short or too slow")
        return content

    def _connect(self, host: str, port: int, seconds: float) -> socket.socket:
        """Connects to the very address that was checked, so that no second lookup can differ."""
        found = [
            str(entry[4][0]) for entry in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        ]
        if not self.allow_private and not all(map(is_public, found)):
            raise Refused("a private address, which needs --allow-private")
        for number in found[:-1]:
            with contextlib.suppress(OSError):
                return socket.create_connection((number, port), seconds / len(found))
        return socket.create_connection((found[-1], port), seconds)


def is_public(number: str) -> bool:
    address = ipaddress.ip_address(number)
    if isinstance(address, ipaddress.IPv6Address):
        translated = address in ipaddress.ip_network("64:ff9b::/96")
        inner = ipaddress.IPv4Address(address.packed[-4:]) if translated else None
        address = inner or address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast


def _opener(connect: Any) -> urllib.request.OpenerDirector:
    """For http and https alone, with no proxy, so that every hop goes through `connect`."""

    def through(kind: Any) -> Any:
        def connection(*arguments: Any, **options: Any) -> Any:
            made = kind(*arguments, **options)
            made._create_connection = connect
            return made

        return connection

    class Handler(urllib.request.AbstractHTTPHandler):
        http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

        def http_open(self, request: Any) -> Any:
            return self.do_open(through(http.client.HTTPConnection), request)

        def https_open(self, request: Any) -> Any:
            return self.do_open(through(http.client.HTTPSConnection), request, context=_tls())

    opener = urllib.request.OpenerDirector()
    opener.addheaders = [("User-Agent", "uscm-jax")]
    for handler in (
        Handler,
        urllib.request.UnknownHandler,
        urllib.request.HTTPRedirectHandler,
        urllib.request.HTTPDefaultErrorHandler,
        urllib.request.HTTPErrorProcessor,
    ):
        opener.add_handler(handler())
    return opener


@functools.cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _cut(link: socket.socket) -> None:
    with contextlib.suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
