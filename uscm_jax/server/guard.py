"""What every request must pass: its host, origin and token."""

import hmac
import ipaddress
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

COOKIE = "uscm_token"
POLICY = b"frame-ancestors 'none'; base-uri 'none'; default-src 'self'; img-src 'self' data:"
SWAGGER_POLICY = POLICY.replace(b"; img-src 'self'", b" 'unsafe-inline' blob:")
HEADERS = [
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Guard:
    """ASGI middleware. Without a token, it answers only to this machine's own names."""

    app: Callable[..., Awaitable[None]]
    token: str | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_with_headers(message: Any) -> None:
            if message["type"] == "http.response.start":
                policy = SWAGGER_POLICY if scope["path"] == "/docs/" else POLICY
                message["headers"] = [
                    *message["headers"],
                    *HEADERS,
                    (b"content-security-policy", policy),
                ]
            await send(message)

        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self.app)(scope, receive, send_with_headers)

    def _answer(self, request: Request) -> Response | None:
        """A response in place of the application's, if the request gets no further."""
        headers = request.headers
        host = headers.get("host", "")
        name, _, port = host.rpartition(":")
        if not self.token and not is_loopback(name if port.isdigit() else host):
            return _refusal(403, "this server answers only to localhost")
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return _refusal(403, "requests from other sites are refused")
        if self.token and self._is_token(request.query_params.get("token", "")):
            welcome = RedirectResponse("/", 303)  # which takes the token out of the address bar
            # A strict cookie would be held back when the link is followed from another site.
            welcome.set_cookie(COOKIE, self.token, httponly=True, samesite="lax")
            return welcome
        offered = (
            headers.get("authorization", "").removeprefix("Bearer "),
            request.cookies.get(COOKIE, ""),
        )
        if self.token and not any(map(self._is_token, offered)):
            return _refusal(401, "send the token as a Bearer header, or open /?token=TOKEN")
        return None

    def _is_token(self, offered: str) -> bool:
        return hmac.compare_digest(offered.encode(), str(self.token).encode())


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)
