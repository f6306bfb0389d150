"""Photos a second through SigLIP, decoding included, against `transformers` on PyTorch."""

import argparse
import dataclasses
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
from harness import side_by_side

from data_pipeline.catalog.catalog import Catalog
from data_pipeline.encoders.base import SIGLIP
from data_pipeline.io.errors import BadRows
from data_pipeline.sources import read_source

BATCH = 16


def jax_encoder(model: str, dtype: Any) -> Callable[[Catalog], object]:
    from data_pipeline.encoders import pretrained
    from data_pipeline.encoders.encoding import encoded

    encoder = pretrained.photo_tower(model, dtype)
    return lambda catalog: encoded(catalog, encoder)


def torch_encoder(name: str, dtype: Any) -> Callable[[Catalog], object]:
    import torch
    from peers.torch_uscm import DEVICE
    from PIL import Image
    from transformers import SiglipImageProcessorPil, SiglipVisionModel

    model = SiglipVisionModel.from_pretrained(name, dtype=getattr(torch, dtype)).to(DEVICE)
    processor = SiglipImageProcessorPil.from_pretrained(name)

    batch = BATCH if DEVICE == "cpu" else 8 * BATCH

    @torch.inference_mode()
    def encode(catalog: Catalog) -> None:
        for start in range(0, len(catalog), batch):
            rows = range(len(catalog))[start : start + batch]
            photos = [Image.open(catalog.photo(row)).convert("RGB") for row in rows]
            pixels = processor(images=photos, return_tensors="pt").pixel_values
            model(pixels.to(DEVICE, model.dtype)).pooler_output.cpu()

    return encode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "catalog", type=Path, help="a catalogue table, such as demo/shop/catalog.csv"
    )
    parser.add_argument("--model", default=SIGLIP.name)
    parser.add_argument("--photos", type=int, default=96)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="bfloat16")
    parser.add_argument("--framework", choices=["jax", "pytorch"], default="jax")
    parser.add_argument("--peers", action="store_true", help="time both frameworks, in turn")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.peers:
        same = [
            "encoding.py",
            args.catalog,
            "--photos",
            args.photos,
            "--dtype",
            args.dtype,
            "--model",
            args.model,
        ]
        programs = {name: [*same, "--framework", name] for name in ("jax", "pytorch")}
        print(json.dumps(side_by_side(programs, "photos_per_second", args.repeats)))
        return

    encode = (jax_encoder if args.framework == "jax" else torch_encoder)(args.model, args.dtype)
    source = read_source(args.catalog, None, {}, BadRows())
    whole = Catalog(pa.table(source.items.columns), source.photo_root, source.photo_root)
    warm_up, timed = (
        dataclasses.replace(whole, table=whole.table[:n]) for n in (BATCH, args.photos)
    )
    encode(warm_up)
    start = time.perf_counter()
    encode(timed)
    print(json.dumps({"photos_per_second": round(len(timed) / (time.perf_counter() - start), 2)}))


if __name__ == "__main__":
    main()
