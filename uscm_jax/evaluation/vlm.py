"""The paper's VLLM baseline: a vision-language model names items, and the text tower finds them."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import urllib3
from jaxtyping import Int

from data_pipeline.catalog.photos import data_address
from data_pipeline.io.errors import InputError
from data_pipeline.io.lines import Lines
from data_pipeline.outfits.sets import EMPTY, padded
from data_pipeline.store.centres import unit_rows
from uscm_jax.evaluation.methods import PLACES
from uscm_jax.scoring.neighbours import nearest
from uscm_jax.stylist import Stylist

KEY_VARIABLE = "USCM_VLLM_KEY"  # our own name, so that a key meant for another service stays home
PROMPT = (
    "Act as a fashion stylist. The photos show the start of an outfit: {description}. Name five "
    "more items that would make it harmonious. Answer in English, with one short description of "
    "an item on each line and nothing else."
)
PHOTO_SIZE, TIMEOUT_SECONDS = (512, 512), 120


@dataclass(frozen=True)
class VLMBaseline:
    """Saved answers, and an OpenAI-compatible endpoint to ask for those that are missing."""

    answers: Path  # one {"items": [seed ids], "answer": text} a line
    url: str | None = None  # up to and including /v1
    model: str = ""

    def looks(self, stylist: Stylist, seeds: Int[np.ndarray, "O 2"]) -> np.ndarray:
        """[O, S] each seed [O, 2], then the nearest catalogue item to each line of its answer."""
        questions = [_lines(answer)[:PLACES] for answer in self._answers(stylist, seeds)]
        features = stylist.data.features(stylist.run.encoder)
        vectors = unit_rows(features.values)
        texts = sorted({wish for some in questions for wish in some})
        found: Any = nearest(vectors, features.embed_texts(texts), 1)[:, 0] if texts else []
        match = dict(zip(texts, found, strict=True))
        pairs = zip(seeds, questions, strict=True)
        looks = [[*seed[seed != EMPTY], *(match[wish] for wish in some)] for seed, some in pairs]
        return padded([list(dict.fromkeys(items))[:PLACES] for items in looks], PLACES)

    def _answers(self, stylist: Stylist, seeds: Int[np.ndarray, "O 2"]) -> list[str]:
        saved = {}
        if self.answers.exists():
            lines = Lines.read(self.answers)
            for at, record in enumerate(lines.records):
                if not isinstance(record.get("answer"), str):
                    raise InputError(lines.where(at), "there is no answer", "give it as text")
                rows = stylist.catalog.rows_of(record["items"], lines.where(at))
                saved[frozenset(rows)] = record["answer"]
        asked = [seed[seed != EMPTY] for seed in seeds]
        for seed in asked:
            if frozenset(seed) not in saved:
                answer = saved[frozenset(seed)] = self._ask(stylist, seed)
                with self.answers.open("a", encoding="utf-8") as file:  # each one was paid for
                    file.write(json.dumps({"items": stylist.ids(seed), "answer": answer}) + "\n")
        return [saved[frozenset(seed)] for seed in asked]

    def _ask(self, stylist: Stylist, seed: np.ndarray) -> str:
        if not self.url:
            problem = f"there is no answer for the seed {stylist.ids(seed)}"
            raise InputError(self.answers, problem, "add it, or give --vllm-url")
        catalog, rows = stylist.catalog, seed.tolist()
        text = PROMPT.format(description=" and ".join(map(catalog.title, rows)))
        photos = filter(
            None, (data_address(catalog.photo(row), PHOTO_SIZE, "jpeg") for row in rows)
        )
        content = [{"type": "image_url", "image_url": {"url": photo}} for photo in photos]
        message = {"role": "user", "content": [*content, {"type": "text", "text": text}]}
        key = os.environ.get(KEY_VARIABLE)
        try:
            reply = urllib3.request(  # which drops the key on a redirect to another host
                "POST",
                f"{self.url.rstrip('/')}/chat/completions",
                json={"model": self.model, "messages": [message]},
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=TIMEOUT_SECONDS,
                retries=urllib3.Retry(2, read=0, allowed_methods=None, backoff_factor=1),
            )
            if reply.status != 200:
                raise ValueError(
                    f"HTTP status {reply.status}: {reply.data.decode(errors='replace'):.200}"
                )
            return reply.json()["choices"][0]["message"]["content"] or ""
        except (urllib3.exceptions.HTTPError, ValueError, LookupError, TypeError) as error:
            remedy = f"check the address, the model and {KEY_VARIABLE}, then run again"
            raise InputError(self.url, f"no answer came ({error})", remedy) from None


def _lines(answer: str) -> list[str]:
    """The items of an answer: its list where it has one, else its lines."""
    listed = re.findall(r"^\s*(?:\d+[.)]|[-*•])\s+(.+)", answer, re.MULTILINE)
    lines = (line.replace("*", "").strip() for line in listed or answer.splitlines())
    return [line for line in lines if line]
