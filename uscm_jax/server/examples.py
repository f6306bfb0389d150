"""Requests that work on this shop, so that every route can be tried on /docs/ as it stands."""

from typing import Any

import numpy as np
from fastapi import Query

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CODE

PHOTO_BODY = {
    "requestBody": {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}
}


class SampleRequests:
    def __init__(self, catalog: Catalog) -> None:
        firsts = [
            int(np.argmax(catalog.categories == CODE[x])) for x in ("tops", "bottoms", "shoes")
        ]
        self.items = list(dict.fromkeys([*catalog.ids_of(firsts), *catalog.ids[:3]]))[:3]

    def body(self, size: int = 3, **more: Any) -> dict[str, Any]:
        example = {"items": self.items[:size], **more}
        return {"requestBody": {"content": {"application/json": {"example": example}}}}

    def query(self) -> Any:
        return Query(openapi_examples={"a product": {"value": self.items[0]}})
