"""Downloading a feed's photos, within limits, and never from a private address by default."""

import contextlib
import functools
import ipaddress
import socket
import ssl
import threading
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, LocationValueError
from urllib3.util import Url

SECONDS = 30.0  # for one try, redirects included
MOST_BYTES = 32 * 2**20  # after any content encoding is undone
MOST_REDIRECTS = 10
RETRY = urllib3.Retry(
    2, status_forcelist=[408, 429, *range(500, 600)], backoff_factor=2, retry_after_max=120
)
HEADERS = urllib3.make_headers(accept_encoding=True, user_agent="uscm-jax")


class Refused(OSError):
    """A failure that another try would not mend."""


class _Passing(OSError):
    """A status that may pass. The reply may say when to ask again."""

    def __init__(self, reply: urllib3.BaseHTTPResponse) -> None:
        super().__init__(f"HTTP status {reply.status}")
        self.reply = reply


@dataclass(frozen=True)
class Fetcher:
    allow_private: bool = False

    def fetch(self, address: str) -> bytes:
        """Raises OSError with the cause."""
        retry = RETRY
        while True:
            try:
                return self._try(address)
            except Refused:
                raise
            except OSError as error:
                if not retry.total:
                    raise
                retry = retry.increment()
                with contextlib.suppress(InvalidHeader):
                    retry.sleep(error.reply if isinstance(error, _Passing) else None)

    def _try(self, address: str) -> bytes:
        deadline = time.monotonic() + SECONDS
        for _ in range(MOST_REDIRECTS):
            try:
                with contextlib.ExitStack() as held:
                    reply = self._get(urllib3.util.parse_url(address), deadline, held)
                    if location := reply.get_redirect_location():
                        address = urljoin(address, location)
                        continue
                    if RETRY.is_retry("GET", reply.status):
                        raise _Passing(reply)
                    if reply.status != 200:
                        raise Refused(f"HTTP status {reply.status}")
                    content = reply.read(MOST_BYTES + 1)
                    if len(content) > MOST_BYTES or reply.read(1):
                        raise Refused(f"more than {MOST_BYTES} bytes")
            except (LocationValueError, ValueError) as error:
                raise Refused(f"a bad address: {error}") from None
            except HTTPError as error:
                late = time.monotonic() >= deadline
                cause = "too slow" if late else f"cut short or missing ({type(error).__name__})"
                raise OSError(f"the reply was {cause}") from None
            if time.monotonic() >= deadline:
                raise OSError("the reply was too slow")
            return content
        raise Refused(f"more than {MOST_REDIRECTS} redirects")

    def _get(self, url: Url, deadline: float, held: contextlib.ExitStack) -> Any:
        """Asks the very numbers that were checked, so that no second lookup can differ."""
        if url.scheme not in ("http", "https") or not url.host:
            raise Refused("an address must start with http or https")
        host = url.host.strip("[]")
        port = url.port or {"http": 80, "https": 443}[url.scheme]
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        numbers = [str(entry[4][0]) for entry in found]
        if not self.allow_private and not all(map(is_public, numbers)):
            raise Refused("a private address, which needs --allow-private")
        tls = {"server_hostname": host, "ssl_context": _tls()} if url.scheme == "https" else {}
        kind: Any = urllib3.HTTPSConnectionPool if tls else urllib3.HTTPConnectionPool

        class Connection(kind.ConnectionCls):
            def connect(self) -> None:
                super().connect()
                # A server that drips its bytes never meets a socket's own timeout.
                alarm = threading.Timer(deadline - time.monotonic(), _cut, [self.sock])
                held.callback(alarm.cancel)
                alarm.start()

        def ask(number: str) -> Any:
            seconds = max(deadline - time.monotonic(), 0.01)
            timeout = urllib3.Timeout(connect=seconds / len(numbers), read=seconds)
            pool = held.enter_context(kind(number, port, timeout=timeout, retries=False, **tls))
            pool.ConnectionCls = Connection
            headers = HEADERS | {"Host": url.netloc}
            options = {"redirect": False, "preload_content": False}
            return held.enter_context(
                pool.urlopen("GET", url.request_uri, None, headers, **options)
            )

        for number in numbers[:-1]:
            with contextlib.suppress(urllib3.exceptions.ConnectTimeoutError):
                return ask(number)
        return ask(numbers[-1])


def is_public(number: str) -> bool:
    address = ipaddress.ip_address(number)
    if isinstance(address, ipaddress.IPv6Address):
        translated = address in ipaddress.ip_network("64:ff9b::/96")
        inner = ipaddress.IPv4Address(address.packed[-4:]) if translated else None
        address = inner or address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast


@functools.cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _cut(link: socket.socket) -> None:
    with contextlib.suppress(OSError):
        socket.socket.shutdown(link, socket.SHUT_RDWR)  # beneath any TLS
