"""What an encoder is, and how its features are told from another's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from data_pipeline.io.files import file_digest, fingerprint

WEIGHTS_FILE, SHARDS = "model.safetensors", "model-*-of-*.safetensors"


def weight_files(folder: Path) -> list[Path]:
    return (
        [folder / WEIGHTS_FILE]
        if (folder / WEIGHTS_FILE).is_file()
        else sorted(folder.glob(SHARDS))
    )


class Identity(NamedTuple):
    """Which encoder made a feature set."""

    name: str
    weights: str | None = None  # SHA-256 of the weights, where they were seen

    @classmethod
    def of_name(cls, name: str) -> "Identity":
        """The identity behind what a user calls an encoder, without any download."""
        for short, known in KNOWN.items():
            if name in (short, known.name):
                return known
        if name != "pixels" and weight_files(Path(name)):
            return cls.of_checkpoint(Path(name).resolve().name, Path(name))
        return cls(name)

    @classmethod
    def of_checkpoint(cls, name: str, folder: Path) -> "Identity":
        digests = [file_digest(path) for path in weight_files(folder)]
        weights = digests[0] if len(digests) == 1 else fingerprint(digests)
        return next(
            (known for known in KNOWN.values() if known.weights == weights), cls(name, weights)
        )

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
RESNET = Identity(
    "microsoft/resnet-50", "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e"
)
RESNET_STAGES: tuple[int, ...] = (256, 512, 1024, 2048)
REVISIONS = {  # that hold those weights, whatever their publishers upload later
    SIGLIP.name: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    RESNET.name: "34c2154c194f829b11125337b98c8f5f9965ff19",
}
KNOWN = {
    "siglip": SIGLIP,
    "resnet50": RESNET,
    "fashion-clip": Identity("patrickjohncyh/fashion-clip"),
}


class Encoder(NamedTuple):
    identity: Identity
    photo_size: int
    resample: int  # a Pillow filter
    encode: Callable[[Any], Any]  # uint8 [B, size, size, 3] -> float32 [B, F]
    crop: bool = False  # to the middle square; otherwise a photo is squeezed into one
    stages: tuple[int, ...] = ()  # the widths of the layers that its features join, if several
