"""Reads a checkpoint's tensors. None of a pickle's own code is run."""

import argparse
import pickle
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

Json = dict[str, Any]
Tensors = dict[str, torch.Tensor]


def read_file(path: Path) -> tuple[Tensors, Json]:
    """Returns the tensors, and the model's options if fairseq saved them."""
    if path.suffix == ".safetensors":
        return load_file(path), {}
    # fairseq keeps its options in a Namespace, which is plain data.
    with torch.serialization.safe_globals([argparse.Namespace]):
        try:
            saved: Any = torch.load(path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, OSError) as error:
            sys.exit(f"{path}: not a checkpoint of tensors and plain data alone: {error}")
    options = isinstance(saved, dict) and (saved.get("args") or saved.get("cfg", {}).get("model"))
    for wrapper in ("model", "state_dict"):
        if isinstance(saved, dict) and isinstance(saved.get(wrapper), dict):
            saved = saved[wrapper]
    if not isinstance(saved, dict) or not any(map(torch.is_tensor, saved.values())):
        sys.exit(f"{path}: holds no named tensors")
    tensors = {k.removeprefix("module."): v for k, v in saved.items() if torch.is_tensor(v)}
    return tensors, vars(options) if isinstance(options, argparse.Namespace) else options or {}


def read_folder(folder: Path) -> Tensors:
    """The tensors that transformers saved there, in one file or in shards."""
    files = sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))
    if not files:
        sys.exit(f"{folder} has no model.safetensors or pytorch_model.bin; name the checkpoint")
    return {name: tensor for file in files for name, tensor in read_file(file)[0].items()}
