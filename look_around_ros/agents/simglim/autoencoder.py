"""The paper's context extractor and task module: an MAE's encoder and decoder, on timm's blocks."""

import functools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from look_around_ros.errors import needs_extra
from look_around_ros.geometry.patches import COUNT, SIZE

with needs_extra("simglim"):
    from timm.models.vision_transformer import Block

_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""ImageNet's, in which an MAE reads and predicts pixels."""


class Autoencoder(nn.Module):
    encoder_places: Tensor
    decoder_places: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor]) -> None:
        """From what `pretrained.read_mae` returns."""
        super().__init__()
        wide, self.width = config["hidden_size"], config["decoder_hidden_size"]
        norm: Any = functools.partial(nn.LayerNorm, eps=config["layer_norm_eps"])

        def blocks(prefix: str) -> nn.ModuleList:
            width, heads = config[f"{prefix}hidden_size"], config[f"{prefix}num_attention_heads"]
            ratio = config[f"{prefix}intermediate_size"] / width
            return nn.ModuleList(
                Block(width, heads, ratio, qkv_bias=True, norm_layer=norm)
                for _ in range(config[f"{prefix}num_hidden_layers"])
            )

        for name in ("encoder_places", "decoder_places"):
            self.register_buffer(name, weights.pop(name), persistent=False)
        for name, values in (("mean", _MEAN), ("deviation", _DEVIATION)):
            self.register_buffer(name, torch.tensor(values)[:, None, None], persistent=False)
        with torch.device("meta"):
            self.embed = nn.Linear(3 * SIZE * SIZE, wide)
            self.cls_token = nn.Parameter(torch.empty(wide))
            self.encoder, self.encoder_norm = blocks(""), norm(wide)
            self.bridge = nn.Linear(wide, self.width)
            self.mask_token = nn.Parameter(torch.empty(self.width))
            self.decoder, self.decoder_norm = blocks("decoder_"), norm(self.width)
            self.paint = nn.Linear(self.width, 3 * SIZE * SIZE)
        self.load_state_dict(weights, assign=True)

    def forward(
        self, patches: Tensor, places: Tensor, real: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """From `patches` [B, N, 3, 16, 16] at `places` [B, N], of which only the `real` count.

        Returns the penultimate features [B, 196, width], from which pixels and errors are read,
        and the input of the last block [B, 197, width].
        """
        places = F.pad(places + 1, (1, 0))  # The CLS token comes first.
        x = self.embed(((patches - self.mean) / self.deviation).flatten(2))
        x = torch.cat([self.cls_token.expand(len(x), 1, -1), x], 1) + self.encoder_places[places]
        real = None if real is None else F.pad(real, (1, 0), value=True)
        for block in self.encoder:
            x = block(x, None if real is None else real[:, None, None])
        x = self.bridge(self.encoder_norm(x)).float()
        x = x if real is None else torch.where(real[..., None], x, self.mask_token)
        x = self.mask_token.expand(len(x), COUNT + 1, -1).scatter(
            1, places[..., None].expand_as(x), x
        )
        x = x + self.decoder_places
        for block in self.decoder:
            before, x = x, block(x)
        return self.decoder_norm(x[:, 1:]), before

    def pixels(self, features: Tensor) -> Tensor:
        """[B, 196, 3, 16, 16] around [0, 1]."""
        painted = self.paint(features).unflatten(-1, (SIZE, SIZE, 3)).movedim(-1, -3)
        return painted * self.deviation + self.mean

    def last_attention(self, before: Tensor) -> Tensor:
        """[B, heads, 197, 197] the last block's attention, from its input. Rows sum to 1."""
        block: Any = self.decoder[-1]
        mixed = block.attn.qkv(block.norm1(before)).unflatten(-1, (3, block.attn.num_heads, -1))
        queries, keys, _ = mixed.float().permute(2, 0, 3, 1, 4)
        return (queries @ keys.mT * block.attn.scale).softmax(-1)
