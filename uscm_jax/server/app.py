"""The studio's routes."""

import asyncio
import contextlib
import dataclasses
import logging
import queue
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi_offline import FastAPIOffline

from data_pipeline.io.errors import InputError
from uscm_jax.rules.options import USUAL, Rules
from uscm_jax.server import schemas
from uscm_jax.server.base import MOST_BYTES, MOST_PHOTO_BYTES, with_pages_and_errors
from uscm_jax.server.batcher import Batcher, Work
from uscm_jax.server.examples import PHOTO_BODY, SampleRequests
from uscm_jax.server.judging import judging_routes
from uscm_jax.server.ledger import Ledger
from uscm_jax.server.review import LooksFile
from uscm_jax.server.service import Answer, Service
from uscm_jax.server.state import UPLOAD

WATCH_SECONDS, RETRY_SECONDS = 1, 15

log = logging.getLogger(__name__)


def create_app(
    service: Service,
    batcher: Batcher,
    verdicts: Path,
    looks: Path | None = None,
    rules: Rules = USUAL,
) -> FastAPI:
    @contextlib.asynccontextmanager
    async def watching(_: FastAPI) -> AsyncIterator[None]:
        async def watch() -> None:
            while True:
                await asyncio.sleep(WATCH_SECONDS)
                try:
                    await asyncio.to_thread(service.state.take_up_new_data)
                except Exception as error:  # whatever it is, the stock must not go stale for good
                    is_fault = not isinstance(error, InputError | OSError)
                    log.warning("Still serving the earlier data: %s", error, exc_info=is_fault)
                    await asyncio.sleep(RETRY_SECONDS)

        task = asyncio.create_task(watch())
        yield
        task.cancel()

    # FastAPI's own documentation page loads its scripts from another host.
    app = FastAPIOffline(
        title="uscm-jax",
        docs_url="/docs/",
        redoc_url=None,
        lifespan=watching,
        max_body_size=MOST_BYTES,
    )
    night = LooksFile(looks)
    ledger = Ledger(verdicts)
    examples = SampleRequests(service.catalog)
    night.queue(service.catalog)  # a bad file is refused at the start
    ledger.verdicts({})

    async def served(work: Work, request: Any, *shared: str) -> Any:
        options = {name: getattr(request, name) for name in shared}
        if "rules" in options:  # a cap would tie together the requests of a batch
            options["rules"].refuse_cap()
        try:
            return await asyncio.wrap_future(batcher.submit(work, tuple(options.items()), request))
        except queue.Full:
            raise HTTPException(
                503, "the server is busy; try again", {"Retry-After": "1"}
            ) from None

    @app.post("/api/complete", openapi_extra=examples.body(1, looks=2))
    async def complete(x: schemas.Complete) -> Answer:
        """Grows the items into whole looks."""
        return await served(
            service.complete, x, "looks", "prompt", "simulations", "random_seed", "rules"
        )

    @app.post("/api/score", openapi_extra=examples.body())
    async def score(x: schemas.Outfit) -> Answer:
        """Says how well the items go together. Higher is better."""
        return await served(service.score, x)

    @app.post("/api/suggest", openapi_extra=examples.body(2))
    async def suggest(x: schemas.Suggest) -> Answer:
        """Ranks what could join the items."""
        return await served(service.suggest, x, "top", "rules")

    @app.post("/api/diagnose", openapi_extra=examples.body())
    async def diagnose(x: schemas.Outfit) -> Answer:
        """Says which items and pairs hold the score down."""
        return await served(service.diagnose, x)

    @app.post("/api/revise", openapi_extra=examples.body())
    async def revise(x: schemas.Revise) -> Answer:
        """Mends a weak outfit by swaps within categories."""
        return await served(service.revise, x, "threshold", "max_swaps", "rules")

    @app.post("/api/photos", openapi_extra=PHOTO_BODY, max_body_size=MOST_PHOTO_BYTES)
    async def upload(request: Request, category: str | None = None) -> schemas.Piece:
        """Takes a photo as the body, and gives it an id to use in outfits. 32 are kept."""
        name = await asyncio.to_thread(service.state.upload, await request.body(), category)
        return service.pieces([name])[name]

    @app.get("/api/shop")
    def shop() -> Answer:
        """What this catalogue and run can do."""
        own = dataclasses.replace(rules, max_uses=None)
        return service.facts() | {"has_review": looks is not None, "rules": own}

    @app.get("/api/items")
    def items(
        words: Annotated[str, Query(max_length=200)] = "",
        category: str = "",
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int, Query(ge=1, le=200)] = 48,
    ) -> Answer:
        """Searches the catalogue by id, title and category."""
        return service.find(words, category, offset, limit)

    @app.get("/api/photo", response_class=Response)
    def photo(id: Annotated[str, examples.query()]) -> Response:
        """An item's photo, as a small WebP."""
        if not (content := service.photo(id)):
            raise HTTPException(404, "there is no such photo")
        caching = "no-store" if id.startswith(UPLOAD) else "private, max-age=600"
        return Response(content, headers={"Cache-Control": caching}, media_type="image/webp")

    app.include_router(judging_routes(service, night, ledger, rules, examples))
    return with_pages_and_errors(app)
