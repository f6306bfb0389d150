"""The paper's USCM from stock PyTorch layers."""

import torch
from torch import nn
from torch.nn.functional import normalize

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class USCM(nn.Module):
    def __init__(
        self, width: int = 512, layers: int = 6, heads: int = 16, feedforward: int = 2024
    ) -> None:
        super().__init__()
        layer = nn.TransformerEncoderLayer(
            width, heads, feedforward, 0.3, "gelu", batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        self.task = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.value_head = nn.Linear(width, 1)
        self.policy_head = nn.Linear(width, 128, bias=False)

    def forward(
        self, features: torch.Tensor, padding: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Features [B, S, W], with true in `padding` [B, S], to value [B] and intent [B, D]."""
        tokens = torch.cat([self.task.expand(len(features), 1, -1), features], dim=1)
        if padding is not None:
            padding = nn.functional.pad(padding, (1, 0), value=False)
        summary = self.encoder(tokens, src_key_padding_mask=padding)[:, 0]
        return self.value_head(summary)[:, 0], normalize(self.policy_head(summary))

    def latents(self, features: torch.Tensor) -> torch.Tensor:
        """[B, W] to [B, D]."""
        return normalize(self.policy_head(self.encoder(features[:, None])[:, 0]))
