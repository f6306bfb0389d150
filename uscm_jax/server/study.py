"""The routes of a blind study. No answer names a side, a product or a score."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Response
from fastapi.responses import RedirectResponse

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.photos import data_address
from uscm_jax.server.base import MOST_BYTES, with_pages_and_errors
from uscm_jax.server.ledger import Ledger
from uscm_jax.study.cases import Case
from uscm_jax.study.votes import Vote, read_votes

PHOTO_SIZE = (300, 400)


def study_app(cases: Sequence[Case], catalog: Catalog, votes: Path) -> FastAPI:
    app = FastAPI(openapi_url=None, max_body_size=MOST_BYTES)
    ledger = Ledger(votes)

    def cast() -> list[Vote]:
        return read_votes(votes, cases) if votes.exists() else []

    def photo(item: str) -> str:
        row = catalog.rows.get(item)
        return "" if row is None else data_address(catalog.photo(row), PHOTO_SIZE)

    cast()  # a bad file is refused at the start

    @app.get("/")
    def home() -> Response:
        return RedirectResponse("study.html")

    @app.get("/api/case")
    def next_case(rater: Annotated[str, Query(min_length=1, max_length=80)]) -> dict[str, Any]:
        """Each rater has an order of their own, and goes on where they stopped."""
        done = {vote.case for vote in cast() if vote.rater == rater}
        order = random.Random(rater).sample(range(1, len(cases) + 1), len(cases))
        number = next((number for number in order if number not in done), None)
        case = cases[number - 1] if number else Case([], [], [])
        looks = [
            [{"photo": photo(item), "is_seed": item in case.seed} for item in look]
            for look in case.looks
        ]
        return {"case": number, "done": len(done), "total": len(cases), "looks": looks}

    @app.post("/api/votes")
    def vote(x: Vote) -> dict[str, Any]:
        if not x.is_about(cases):
            raise HTTPException(422, "there is no such case or look")
        ledger.add([x.model_dump()])
        return {}

    return with_pages_and_errors(app)
