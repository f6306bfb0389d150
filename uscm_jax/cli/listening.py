"""Where and to whom a command serves its pages."""

import importlib.util
import logging
import os
import re
import signal
import socket
import sys
import webbrowser
from dataclasses import dataclass
from typing import Annotated, Any

import tyro

from data_pipeline.io.errors import InputError

TOKEN_VARIABLE = "USCM_TOKEN"  # not an option, which other users of the machine could read

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listening:
    host: str = "127.0.0.1"
    """The address to listen on. Any that others can reach needs a token in USCM_TOKEN."""
    port: int = 8000
    """0 takes any that is free."""
    open: bool = False
    """Open the page in a browser."""

    def listen(self) -> socket.socket:
        """Comes before the slow start, so that a mistake shows at once."""
        for name in "uvicorn", "fastapi", "fastapi_offline":
            if importlib.util.find_spec(name) is None:
                raise InputError("serve", f"{name} is missing", "install uscm-jax[serve]")
        from uscm_jax.server.guard import is_loopback

        token = os.environ.get(TOKEN_VARIABLE, "")
        if (token or not is_loopback(self.host)) and not re.fullmatch(
            r"[\w.~-]{16,}", token, re.ASCII
        ):
            remedy = f"set {TOKEN_VARIABLE} to 16 or more random letters and digits"
            raise InputError(self.host, "serving here needs a sound token", remedy)
        if not 0 <= self.port < 2**16:
            raise InputError("--port", f"{self.port} is out of range", "give 0 to 65535")
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family, backlog=512)
        except OSError as error:
            raise InputError(
                self.host, str(error.strerror), "choose another --host or --port"
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def serve(self, app: Any, listener: socket.socket) -> None:
        import uvicorn

        from uscm_jax.server.guard import Guard

        name = f"[{self.host}]" if ":" in self.host else self.host
        address = f"http://{name}:{listener.getsockname()[1]}/"
        # Uvicorn raises the signal again once it has stopped. An exit lets uploads be deleted.
        for ending in signal.SIGTERM, signal.SIGHUP:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
        log.info("Serving on %s", address)
        if self.open:
            webbrowser.open(address)
        guarded = Guard(app, os.environ.get(TOKEN_VARIABLE) or None)
        # No access log, since the page's first address holds the token.
        config = uvicorn.Config(
            guarded, log_level="warning", access_log=False, limit_concurrency=512
        )
        uvicorn.Server(config).run([listener])


ListeningOptions = Annotated[Listening, tyro.conf.arg(name="")]
