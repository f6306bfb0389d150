"""Photos from outside the catalogue, which can stand in outfits but are never added."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from jaxtyping import Shaped

from data_pipeline.catalog import colours
from data_pipeline.catalog.catalog import Catalog
from data_pipeline.catalog.categories import CATEGORIES, category_code
from data_pipeline.catalog.columns import COLOURS, EXTERNAL
from data_pipeline.catalog.photos import Photos
from data_pipeline.encoders import load_encoder
from data_pipeline.encoders.encoding import encoded
from data_pipeline.encoders.guessing import guess_categories
from data_pipeline.io.errors import InputError
from data_pipeline.store.prepared import FeatureSet
from uscm_jax.runs.inputs import items_for
from uscm_jax.scoring.index import Index, embed_items, embed_pieces
from uscm_jax.taste.measurements import Products


class ExternalItem(NamedTuple):
    id: str
    photo: Path
    category: str
    features: Shaped[np.ndarray, "F"]

    @classmethod
    def of(cls, name: str, photo: Path, category: str | None, like: FeatureSet) -> Self:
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


def with_external(catalog: Catalog, external: Sequence[ExternalItem], room: int) -> Catalog:
    """The catalogue and `room` more rows: the external items, and then nameless spares."""
    if taken := [item.id for item in external if item.id in catalog.rows]:
        raise InputError(
            taken[0], "the catalogue has an item of this id", "give the photo another name"
        )
    cells = {
        "id": [item.id for item in external],
        "image": [str(item.photo.absolute()) for item in external],
        "category": [item.category for item in external] + ["other"] * room,
        COLOURS: [colours.measure(item.photo) for item in external],
        EXTERNAL: ["yes"] * room,
    }
    table = catalog.table
    if EXTERNAL not in table.column_names:
        table = table.append_column(EXTERNAL, pa.repeat("", len(catalog)))
    more = {name: (cells.get(name, []) + [""] * room)[:room] for name in table.column_names}
    return dataclasses.replace(
        catalog, table=pa.concat_tables([table, pa.table(more, table.schema)])
    )


def with_external_rows(
    index: Index, catalog: Catalog, external: Sequence[ExternalItem], like: FeatureSet
) -> Index:
    """The index, extended to the catalogue that `with_external` gave."""
    rows = np.arange(index.size, len(catalog))
    known = [item.features for item in external] or like.values[:1]
    values = np.resize(known, (len(rows), len(known[0]))).astype(like.values.dtype)
    added, features = catalog.take(rows), dataclasses.replace(like, values=values)
    more = embed_items(index.model, index.variables, items_for(index.model, added, features))
    pieces = index.critic and embed_pieces(index.critic, Products.of(added, features))
    return index.extended(more._replace(pieces=pieces))
