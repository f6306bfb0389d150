"""What an encoder is, and how its features are told from another's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from data_pipeline.files import file_digest

WEIGHTS_FILE = "model.safetensors"


class Identity(NamedTuple):
    """Which encoder made a feature set."""

    name: str
    weights: str | None = None  # SHA-256 of the weights, where they were seen

    @classmethod
    def of_name(cls, name: str) -> "Identity":
        """The identity behind what a user calls an encoder, without any download."""
        if name in ("siglip", SIGLIP.name):
            return SIGLIP
        if name != "pixels" and (Path(name) / WEIGHTS_FILE).is_file():
            return cls.of_checkpoint(Path(name).resolve().name, Path(name))
        return cls(name)

    @classmethod
    def of_checkpoint(cls, name: str, folder: Path) -> "Identity":
        weights = file_digest(folder / WEIGHTS_FILE)
        return SIGLIP if weights == SIGLIP.weights else cls(name, weights)

    def matches(self, other: "Identity") -> bool:
        if self.weights and other.weights:
            return self.weights == other.weights
        return self.name == other.name

    def __str__(self) -> str:
        return f"{self.name} ({self.weights[:8]})" if self.weights else self.name


SIGLIP = Identity(
    "google/siglip-base-patch16-224",
    "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
)


class Encoder(NamedTuple):
    identity: Identity
    photo_size: int
    resample: int  # a Pillow filter
    encode: Callable[[Any], Any]  # uint8 [B, size, size, 3] -> float32 [B, F]
