"""Photos from outside the catalogue, which can stand in outfits but are never added."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from data_pipeline.catalog import GUEST, Catalog
from data_pipeline.categories import CATEGORIES, category_code
from data_pipeline.encoders import load_encoder
from data_pipeline.errors import InputError
from data_pipeline.features import encoded
from data_pipeline.guessing import guess_categories
from data_pipeline.photos import Photos
from data_pipeline.store import FeatureSet


class Guest(NamedTuple):
    id: str
    photo: Path
    category: str
    features: np.ndarray  # [F]

    @classmethod
    def of(cls, name: str, photo: Path, category: str | None, like: FeatureSet) -> "Guest":
        """Encodes a photo as those of the feature set were. Its category is guessed when absent."""
        if isinstance(like.values, Photos) or not like.is_reproducible:
            problem = f"no encoder is known for the features {like.encoder}"
            raise InputError(name, problem, "prepare the data with a named --encoder")
        code = None if category is None else category_code(category, name)
        encoder = load_encoder(like.source)
        if not encoder.identity.matches(like.encoder):
            raise InputError(
                like.source, "these weights did not make the features", "prepare again"
            )
        alone = Catalog(
            pa.table({"image": [str(photo.absolute())]}), Path(), Path(), lambda _: name
        )
        features = encoded(alone, encoder)
        if code is not None:
            return cls(name, photo, CATEGORIES[code], features[0])
        if not like.has_text_tower:
            raise InputError(
                name, f"{like.encoder} cannot tell a category", "name the photo's category"
            )
        return cls(
            name, photo, guess_categories(features, np.arange(1), like.embed_texts)[0], features[0]
        )


def with_guests(catalog: Catalog, guests: Sequence[Guest], room: int) -> Catalog:
    """The catalogue and `room` more rows: the guests, and then nameless spares."""
    if taken := [guest.id for guest in guests if guest.id in catalog.rows]:
        raise InputError(
            taken[0], "the catalogue has an item of this id", "give the photo another name"
        )
    cells = {
        "id": [guest.id for guest in guests],
        "image": [str(guest.photo.absolute()) for guest in guests],
        "category": [guest.category for guest in guests] + ["other"] * room,
        GUEST: ["yes"] * room,
    }
    table = catalog.table
    if GUEST not in table.column_names:
        table = table.append_column(GUEST, pa.repeat("", len(catalog)))
    more = {name: (cells.get(name, []) + [""] * room)[:room] for name in table.column_names}
    return dataclasses.replace(
        catalog, table=pa.concat_tables([table, pa.table(more, table.schema)])
    )
