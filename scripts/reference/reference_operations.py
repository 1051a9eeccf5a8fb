"""Reference implementations of the backend's operations in PyTorch, for gpu_check.py."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from probe import Json


def attend(case: Json, matrix: Callable[[str], Any]) -> Any:
    heads, bias, rows = case["heads"], matrix("position_bias"), []
    for query, seen, position in zip(
        matrix("queries"), case["seen"], case["positions"], strict=True
    ):
        keys, values = matrix("memory")[seen].view(len(seen), 2, heads, -1).permute(1, 2, 0, 3)
        mask = None
        if bias is not None:
            reach = bias.shape[1] // 2
            distances = (torch.arange(len(seen)) - position).clamp(-reach, reach) + reach
            mask = bias[:, None, distances]
            if (added := matrix("relative_keys")) is not None:
                keys = keys + added[distances].view(len(seen), heads, -1).transpose(0, 1)
        rows.append(
            functional.scaled_dot_product_attention(
                query.view(heads, 1, -1), keys, values, mask, scale=case["scale"]
            )
        )
    return torch.stack(rows)


def pool(states: Any, span: Json) -> Any:
    gap = range(span["gap_first"], span["gap_end"])
    kept = states[[row for row in range(span["first"], span["end"]) if row not in gap]]
    return functional.normalize(kept.amax(0) if span["takes_maximum"] else kept.sum(0), dim=0)


def in_pytorch(case: Json) -> Any:
    """Computes one test case of `lexsub probe operations`, in f64."""
    matrices = {
        name: torch.tensor(given["values"], dtype=torch.float64).view(-1, given["columns"])
        for name, given in case.items()
        if isinstance(given, dict) and "columns" in given
    }
    matrix: Callable[[str], Any] = matrices.get
    match case["operation"]:
        case "gather":
            return matrix("table")[case["rows"]] * case["scale"]
        case "linear":
            return functional.linear(matrix("input"), matrix("weights"), matrix("bias"))
        case "add":
            return (matrix("residual") + matrices.get("change", 0)).repeat(2, 1)
        case "add_norm":
            total, weight = matrix("residual") + matrices.get("change", 0), matrix("weight")[0]
            if "bias" in matrices:
                normal = functional.layer_norm(
                    total, weight.shape, weight, matrix("bias")[0], case["epsilon"]
                )
            else:
                normal = functional.rms_norm(total, weight.shape, weight, case["epsilon"])
            return torch.cat([normal, normal if case["replaces_residual"] else total])
        case "activate":
            tanh = partial(functional.gelu, approximate="tanh")
            functions: dict[str, Any] = {
                "relu": functional.relu,
                "gelu": functional.gelu,
                "gelu_tanh": tanh,
                "silu": functional.silu,
            }
            inputs, factors = (
                matrix("input").chunk(2, 1) if case["activation"]["gated"] else (matrix("input"), 1)
            )
            return functions[case["activation"]["function"]](inputs) * factors
        case "attend":
            return attend(case, matrix)
        case "read_out":
            log_probs = matrix("logits").log_softmax(1)
            values, tokens = (
                part[:, : case["top_k"]]
                for part in log_probs.sort(dim=1, descending=True, stable=True)
            )
            picked = torch.stack([log_probs[row, token] for row, token in case["picks"]])
            return torch.cat([torch.stack([tokens.double(), values], 2).flatten(), picked])
        case "pool":
            return torch.stack([pool(matrix("states"), span) for span in case["rows"]])
        case "row_dots":
            return (matrix("left") * matrix("right")[case["rows"]]).sum(1)
    raise ValueError(f"no reference for {case['operation']}")
