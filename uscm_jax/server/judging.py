"""The routes for reviewing looks, and for reading the published ones."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from data_pipeline.io.errors import InputError
from data_pipeline.outfits.verdicts import REJECTED, StoredLook, products
from uscm_jax.rules.options import Rules
from uscm_jax.server import schemas
from uscm_jax.server.examples import SampleRequests
from uscm_jax.server.ledger import Ledger
from uscm_jax.server.review import LooksFile
from uscm_jax.server.service import Answer, Service
from uscm_jax.server.state import UPLOAD


def judging_routes(
    service: Service, night: LooksFile, ledger: Ledger, rules: Rules, examples: SampleRequests
) -> APIRouter:
    router = APIRouter(prefix="/api")

    def listed(looks: list[dict[str, Any]]) -> Answer:
        return {
            "looks": looks,
            "pieces": service.pieces(x for look in looks for x in look["items"]),
        }

    def line(look: StoredLook) -> dict[str, Any]:
        """An uploaded photo does not last, so it stays out of the `items` that commands read."""
        known = service.catalog.rows
        uploads = [x for x in look.items if x.startswith(UPLOAD) and x not in known]
        return {
            "items": [x for x in look.items if x not in uploads],
            "seed": [*dict.fromkeys([*look.seed, *uploads])],
        }

    @router.get("/review")
    def review(
        offset: Annotated[int, Query(ge=0)] = 0, limit: Annotated[int, Query(ge=1, le=200)] = 2
    ) -> Answer:
        """The night's looks that have no verdict yet, the most doubtful first."""
        waiting = list(night.waiting(service.catalog, ledger.verdicts(service.catalog.rows)))
        looks = [
            line(x.look) | {"score": x.score, "status": x.status, "approval": x.approval}
            for x in waiting[offset:][:limit]
        ]
        return listed(looks) | {"waiting": len(waiting), "total": len(night.queue(service.catalog))}

    @router.get("/verdicts")
    def approved() -> Answer:
        """The approved looks, the latest first."""
        return listed([line(look) for look in ledger.verdicts(service.catalog.rows).approved])

    @router.post("/verdicts", openapi_extra=examples.body(verdict="approved"))
    def judge(x: schemas.Judgement) -> Answer:
        """Stores a verdict, and names the action so that it can be undone."""
        lines = []
        for items, verdict in (x.replaces, REJECTED), (x.items, x.verdict):
            if items or items is x.items:
                seed = [item for item in x.seed if item in items]
                lines.append(
                    line(StoredLook.of({"items": items, "seed": seed}, "items"))
                    | {"verdict": verdict}
                )
                if not service.catalog.rows_of(lines[-1]["items"], "items"):
                    raise InputError("items", "this look has no product", "add one")
        return {"action": ledger.add(lines)}

    @router.post("/verdicts/undo", openapi_extra=examples.body())
    def withdraw(x: schemas.Withdrawal) -> Answer:
        """Takes verdicts back."""
        known = service.catalog.rows

        def is_gone(each: dict[str, Any]) -> bool:
            if x.action:
                return each.get("action") == x.action
            is_same = products(each["items"], known) == products(x.items, known)
            return is_same and each["verdict"].strip().casefold() != REJECTED

        ledger.remove(is_gone)
        return {}

    @router.get("/looks")
    def published(id: Annotated[str, examples.query()]) -> Answer:
        """A product's looks to show: just those that a night under the server's rules would."""
        stylist = service.state.shop.stylist
        history = night.history(id, stylist.catalog, ledger.verdicts(stylist.catalog.rows))
        return listed([{**look.to_json()} for look in stylist.shown(id, history, rules)])

    return router
