"""The serve command."""

import logging
import os
import re
import socket
import webbrowser
from dataclasses import dataclass
from pathlib import Path

from data_pipeline.io.errors import InputError
from uscm_jax.cli.machine import Dtype, Hosts

TOKEN_VARIABLE = "USCM_TOKEN"  # not an option, which other users of the machine could read

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Serve:
    """Serve a JSON API and a styling page."""

    data: Path
    """A prepared folder that has the features of the run's encoder."""
    run: Path | None = None
    """A trained run; the starter when absent."""
    host: str = "127.0.0.1"
    """The address to listen on. Any that others can reach needs a token in USCM_TOKEN."""
    port: int = 8000
    """0 takes any that is free."""
    open: bool = False
    """Open the page in a browser."""
    dtype: Dtype = "float32"
    """Of the model's matrix products."""

    def execute(self) -> None:
        try:
            import uvicorn

            from uscm_jax.server.app import create_app
        except ModuleNotFoundError as error:
            raise InputError(
                "serve", f"{error.name} is missing", "install uscm-jax[serve]"
            ) from None
        from uscm_jax import Stylist
        from uscm_jax.server.batcher import Batcher
        from uscm_jax.server.guard import Guard, is_loopback
        from uscm_jax.server.service import Service

        token = os.environ.get(TOKEN_VARIABLE) or None
        if (token or not is_loopback(self.host)) and not re.fullmatch(
            r"[\w.~-]{16,}", token or "", re.ASCII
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

        Hosts().start_jax()
        service = Service(Stylist.load(self.run, self.data, self.dtype))
        log.info("Compiling, which takes a while the first time")
        service.warm_up()
        name = f"[{self.host}]" if ":" in self.host else self.host
        address = f"http://{name}:{listener.getsockname()[1]}/"
        log.info("Serving on %s", address)
        if self.open:
            webbrowser.open(address)
        app = Guard(create_app(service, Batcher()), token)
        # No access log, since the page's first address holds the token.
        config = uvicorn.Config(app, log_level="warning", access_log=False, limit_concurrency=512)
        uvicorn.Server(config).run([listener])
