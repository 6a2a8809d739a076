"""DINOv2-small (Oquab et al., 2023), with timm's parameter names.

Its output matches timm's model. It is reimplemented for speed: importing timm takes longer than the
rest of classifying a file, and the last block only needs to compute the class token.
"""

import torch
from torch import nn
from torch.nn.functional import interpolate, scaled_dot_product_attention

_EMBEDDING_DIM = 384
_MLP_DIM = 4 * _EMBEDDING_DIM
_HEAD_COUNT = 6
_BLOCK_COUNT = 12
_PATCH_SIZE = 14  # pixels


class Dino(nn.Module):
    """Maps (N, 3, image_size, image_size) images to their (N, 384) class token features."""

    def __init__(self, image_size: int) -> None:
        super().__init__()
        patch_count = (image_size // _PATCH_SIZE) ** 2
        self.cls_token = nn.Parameter(torch.empty(1, 1, _EMBEDDING_DIM))
        self.pos_embed = nn.Parameter(torch.empty(1, 1 + patch_count, _EMBEDDING_DIM))
        self.patch_embed = nn.ModuleDict(
            {"proj": nn.Conv2d(3, _EMBEDDING_DIM, kernel_size=_PATCH_SIZE, stride=_PATCH_SIZE)}
        )
        self.blocks = nn.ModuleList(_TransformerBlock() for _ in range(_BLOCK_COUNT))
        self.norm = _build_layer_norm()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        patch_tokens = self.patch_embed["proj"](images).flatten(2).mT
        class_tokens = self.cls_token.expand(len(patch_tokens), -1, -1)
        tokens = torch.cat([class_tokens, patch_tokens], 1) + self.pos_embed
        for block in self.blocks:
            query_count = 1 if block is self.blocks[-1] else tokens.shape[1]
            tokens = block(tokens, query_count)
        features: torch.Tensor = self.norm(tokens[:, 0])
        return features


def resample_position_embeddings(embeddings: torch.Tensor, image_size: int) -> torch.Tensor:
    """Return (1, 1 + n_patches, 384) `embeddings`, interpolated to the patch grid of `image_size`.

    The first embedding is that of the class token, and is unchanged.
    """
    grid_size = round((embeddings.shape[1] - 1) ** 0.5)
    grid = embeddings[:, 1:].float().mT.unflatten(2, (grid_size, grid_size))
    grid = interpolate(grid, image_size // _PATCH_SIZE, mode="bicubic", antialias=True)
    return torch.cat([embeddings[:, :1], grid.flatten(2).mT], 1)


class _TransformerBlock(nn.Module):
    """Pre-norm self-attention and MLP, each with LayerScale on its residual branch."""

    def __init__(self) -> None:
        super().__init__()
        self.norm1 = _build_layer_norm()
        self.norm2 = _build_layer_norm()
        self.attn = nn.ModuleDict(
            {
                "qkv": nn.Linear(_EMBEDDING_DIM, 3 * _EMBEDDING_DIM),
                "proj": nn.Linear(_EMBEDDING_DIM, _EMBEDDING_DIM),
            }
        )
        self.mlp = nn.ModuleDict(
            {
                "fc1": nn.Linear(_EMBEDDING_DIM, _MLP_DIM),
                "act": nn.GELU(),
                "fc2": nn.Linear(_MLP_DIM, _EMBEDDING_DIM),
            }
        )
        self.ls1 = _build_layer_scale()
        self.ls2 = _build_layer_scale()

    def forward(self, tokens: torch.Tensor, query_count: int) -> torch.Tensor:
        """Return the (N, query_count, 384) outputs for the first `query_count` of `tokens`."""
        projections = self.attn["qkv"](self.norm1(tokens)).unflatten(2, (3, _HEAD_COUNT, -1))
        queries, keys, values = projections.permute(2, 0, 3, 1, 4)  # each (N, heads, tokens, 64)
        head_outputs = scaled_dot_product_attention(queries[:, :, :query_count], keys, values)
        attention_output = self.attn["proj"](head_outputs.transpose(1, 2).flatten(2))
        tokens = tokens[:, :query_count].addcmul(self.ls1["gamma"], attention_output)

        hidden = self.mlp["act"](self.mlp["fc1"](self.norm2(tokens)))
        return tokens.addcmul(self.ls2["gamma"], self.mlp["fc2"](hidden))


def _build_layer_norm() -> nn.LayerNorm:
    return nn.LayerNorm(_EMBEDDING_DIM, eps=1e-6)


def _build_layer_scale() -> nn.ParameterDict:
    return nn.ParameterDict({"gamma": nn.Parameter(torch.empty(_EMBEDDING_DIM))})
