"""Writes tests/stored/references.zip: a tiny random CLIP, and outputs of `transformers`.

With these stored, the parity tests need no PyTorch. This script needs the extra `peers`.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer

from data_pipeline.encoders.checkpoint import Checkpoint


def clip_outputs(folder):
    torch.manual_seed(0)
    letters = [*"abcdefgh", *(f"{x}</w>" for x in "abcdefgh"), "<|startoftext|>", "<|endoftext|>"]
    tokenizer = transformers.CLIPTokenizer({x: n for n, x in enumerate(letters)}, [])
    size = {
        "hidden_size": 16,
        "intermediate_size": 24,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
    }
    config = transformers.CLIPConfig(
        text_config=size
        | {"vocab_size": 18, "bos_token_id": 0, "eos_token_id": 2},  # as FashionCLIP's
        vision_config=size | {"image_size": 32, "patch_size": 8},
        projection_dim=12,
    )
    model = transformers.CLIPModel(config).eval()
    processor = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    for part in (model, tokenizer, processor):
        part.save_pretrained(folder)
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (77, 50, 3), "u1"))
    photo.save(folder / "photo.png")
    texts = tokenizer(["bad cab", "H"], padding=True, return_tensors="pt")
    output = model(**texts, **processor(photo, return_tensors="pt"))
    return {"clip_photo": output.image_embeds, "clip_texts": output.text_embeds}


def siglip_text():
    folder = Checkpoint.find("siglip").folder
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode("Red boots!").ids
    model = transformers.SiglipTextModel.from_pretrained(folder)
    return torch.nn.functional.normalize(
        model(torch.tensor([ids + [1] * (64 - len(ids))])).pooler_output
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, torch.inference_mode():
        np.savez(Path(name, "outputs.npz"), **clip_outputs(Path(name)), siglip_text=siglip_text())
        shutil.make_archive(Path(__file__).parents[1] / "stored/references", "zip", name)
