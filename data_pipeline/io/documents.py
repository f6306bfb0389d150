"""The items of a JSON array or of an XML feed, numbered from 1."""

import io
import json
from pathlib import Path
from typing import Any

from defusedxml import DefusedXmlException, ElementTree

from data_pipeline.io.errors import InputError
from data_pipeline.io.files import read_bytes, read_text

Items = list[tuple[int, dict[str, Any]]]


def json_items(path: Path) -> Items:
    """The array may stand alone, or be the only one in an object, as in {"products": [...]}."""
    try:
        items = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(path, f"this is not whole JSON ({error})", "export it again") from None
    arrays = (
        [x for x in items.values() if isinstance(x, list)] if isinstance(items, dict) else [items]
    )
    if (
        len(arrays) != 1
        or not isinstance(arrays[0], list)
        or not all(isinstance(x, dict) for x in arrays[0])
    ):
        raise InputError(
            path, "this is not one JSON array of objects", "give an object for each row"
        )
    return list(enumerate(arrays[0], 1))


def feed_items(path: Path) -> Items:
    """Of RSS or Atom. A field in Google's namespace wins over the feed's own of that name."""
    items: Items = []
    try:
        for _, element in ElementTree.iterparse(io.BytesIO(read_bytes(path))):
            if _name(element.tag) in ("item", "entry"):
                fields: dict[str, list[str]] = {}
                for child in element:
                    fields.setdefault(child.tag, []).append((child.text or "").strip())
                tags = sorted(fields, key=lambda tag: "google.com" in tag)
                items.append((len(items) + 1, {_name(tag): fields[tag] for tag in tags}))
                element.clear()
    except (ElementTree.ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise InputError(
            path, f"this is not whole, plain XML ({error})", "export it again"
        ) from None
    return items


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]
