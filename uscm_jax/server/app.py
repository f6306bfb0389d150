"""The routes."""

import asyncio
import queue
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from data_pipeline.io.errors import InputError
from uscm_jax.server import schemas
from uscm_jax.server.batcher import Batcher, Work
from uscm_jax.server.service import Answer, Service


def create_app(service: Service, batcher: Batcher) -> FastAPI:
    # FastAPI's own documentation page loads its scripts from another host.
    app = FastAPIOffline(title="uscm-jax", docs_url="/docs/", redoc_url=None)

    async def served(work: Work, request: Any, **options: Any) -> Any:
        if "rules" in options:  # a cap would tie together the requests of a batch
            options["rules"].refuse_cap()
        try:
            return await asyncio.wrap_future(batcher.submit(work, tuple(options.items()), request))
        except queue.Full:
            raise HTTPException(
                503, "the server is busy; try again", {"Retry-After": "1"}
            ) from None

    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> Response:
        return JSONResponse({"detail": str(error)}, 422)

    @app.exception_handler(RequestValidationError)
    def bad_request(_: Request, error: RequestValidationError) -> Response:
        faults = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()[:5])
        return JSONResponse({"detail": "; ".join(faults)}, 422)

    @app.post("/api/complete")
    async def complete(x: schemas.Complete) -> Answer:
        """Grows the items into whole looks."""
        shared = {name: getattr(x, name) for name in ("looks", "prompt", "simulations", "rules")}
        return await served(service.complete, x, **shared)

    @app.post("/api/score")
    async def score(x: schemas.Outfit) -> Answer:
        """Says how well the items go together. Higher is better."""
        return await served(service.score, x)

    @app.post("/api/suggest")
    async def suggest(x: schemas.Suggest) -> Answer:
        """Ranks what could join the items."""
        return await served(service.suggest, x, top=x.top, rules=x.rules)

    @app.post("/api/diagnose")
    async def diagnose(x: schemas.Outfit) -> Answer:
        """Says which items and pairs hold the score down."""
        return await served(service.diagnose, x)

    @app.post("/api/revise")
    async def revise(x: schemas.Revise) -> Answer:
        """Mends a weak outfit by swaps within categories."""
        shared = {name: getattr(x, name) for name in ("threshold", "max_swaps", "rules")}
        return await served(service.revise, x, **shared)

    @app.post("/api/photos")
    async def upload(request: Request, category: str | None = None) -> schemas.Piece:
        """Takes a photo as the body, and gives it an id to use in outfits. 32 are kept."""
        return await served(service.upload, await request.body(), category=category, alone=object())

    @app.get("/api/shop")
    def shop() -> Answer:
        """What this catalogue and run can do."""
        return service.facts()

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
    def photo(id: str) -> Response:
        """An item's photo, as a small WebP."""
        if not (content := service.photo(id)):
            raise HTTPException(404, "there is no such photo")
        return Response(
            content, headers={"Cache-Control": "private, max-age=600"}, media_type="image/webp"
        )

    app.mount("/", StaticFiles(packages=[(__package__, "static")], html=True))
    return app
