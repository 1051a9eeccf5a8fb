"""Frozen dense layers that multiply in 8 bits, forwards and backwards, as lexsub's int8 does.

On a processor with VNNI that makes a large encoder several times as quick to train for.
"""

from typing import Any

import torch
from torch import Tensor, nn


def rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The rows in 8 bits, and the scale of each."""
    scales = rows.abs().amax(1, keepdim=True).clamp_(min=1e-20) / 127
    return (rows / scales).round_().to(torch.int8), scales


def product(rows: Tensor, weights: Tensor) -> Tensor:
    values, scales = rounded(rows)
    return torch._int_mm(values, weights).float().mul_(scales)


class Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "QuantizedLinear") -> Tensor:
        context.layer = layer
        return product(rows - layer.mean, layer.weights.T).mul_(layer.scales).add_(layer.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return product(gradient * context.layer.scales, context.layer.weights), None


class QuantizedLinear(nn.Module):
    """`mean` is subtracted before rounding, since some of RoBERTa's inputs hold a constant."""

    def __init__(self, layer: nn.Linear, mean: Tensor) -> None:
        super().__init__()
        self.in_features, self.out_features = layer.in_features, layer.out_features
        self.weights, scales = rounded(layer.weight)
        self.scales, self.mean, self.bias = scales.T, mean, layer(mean)

    def forward(self, rows: Tensor) -> Tensor:
        return Product.apply(rows.flatten(0, -2), self).unflatten(0, rows.shape[:-1])


@torch.no_grad()
def quantize(layers: nn.ModuleList, norm_means: Tensor) -> None:
    """Replaces the dense layers of an encoder. `norm_means` has two rows for each of `layers`."""
    for layer, (first, second) in zip(layers, norm_means.unflatten(0, (-1, 2)), strict=True):
        means = {f"attention.self.{part}": first for part in ("query", "key", "value")}
        means["attention.output.dense"] = torch.zeros_like(first)
        means["intermediate.dense"] = second
        means["output.dense"] = torch.zeros(layer.output.dense.in_features)
        for name, mean in means.items():
            layer.set_submodule(name, QuantizedLinear(layer.get_submodule(name), mean))
