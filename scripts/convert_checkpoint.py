#!/usr/bin/env python3
"""Turns a pickled checkpoint into a folder that lexsub loads.

It takes a fairseq BART (model.pt), a transformers state dict (pytorch_model.bin), or one that was
saved bare, such as BARTScore's bart_score.pth. None of the pickle's own code is run.
"""

import argparse
import json
import pickle
import shutil
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

Tensors = dict[str, torch.Tensor]
FAIRSEQ_ONLY = ("version", "_float_tensor")


def read(path: Path) -> tuple[Tensors, bool]:
    """Returns the checkpoint's tensors, and whether fairseq saved them."""
    # fairseq keeps its options in a Namespace, which is plain data.
    with torch.serialization.safe_globals([argparse.Namespace]):
        try:
            saved: Any = torch.load(path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, OSError) as error:
            sys.exit(f"{path}: not a checkpoint of tensors and plain data alone: {error}")
    for wrapper in ("model", "state_dict"):
        if isinstance(saved, dict) and isinstance(saved.get(wrapper), dict):
            saved = saved[wrapper]
    if not isinstance(saved, dict) or not any(map(torch.is_tensor, saved.values())):
        sys.exit(f"{path}: holds no named tensors")
    tensors = {k.removeprefix("module."): v for k, v in saved.items() if torch.is_tensor(v)}
    return tensors, "decoder.version" in tensors


def from_fairseq(tensors: Tensors, vocabulary: int) -> Tensors:
    """Converts fairseq's tensors to transformers', which differ only in embeddings and output."""
    kept = {f"model.{k}": v for k, v in tensors.items() if not k.endswith(FAIRSEQ_ONLY)}
    table = kept.pop("model.encoder.embed_tokens.weight")
    if not torch.equal(table, kept.pop("model.decoder.embed_tokens.weight")):
        sys.exit("the encoder and the decoder have different embeddings, unlike BART")
    output = kept.pop("model.decoder.output_projection.weight", table)
    # fairseq pads its vocabulary, or leaves out the mask; the words keep their ids either way.
    padding = (0, 0, 0, vocabulary - len(table))
    kept["model.shared.weight"] = torch.nn.functional.pad(table, padding)
    kept["lm_head.weight"] = torch.nn.functional.pad(output, padding)
    kept["final_logits_bias"] = torch.zeros(1, vocabulary)
    kept["final_logits_bias"][0, len(table) :] = -1e4
    return kept


def convert(checkpoint: Path, like: Path, out: Path) -> None:
    for name in ("config.json", "tokenizer.json"):
        if not (like / name).is_file():
            sys.exit(f"{like} has no {name}")
    if out.exists() and any(out.iterdir()):
        sys.exit(f"{out} is not empty")
    tensors, is_fairseq = read(checkpoint)
    if is_fairseq:
        tensors = from_fairseq(
            tensors, json.loads((like / "config.json").read_text())["vocab_size"]
        )
    out.mkdir(parents=True, exist_ok=True)
    # safetensors refuses tensors that share their memory, as tied ones do.
    own = {name: tensor.contiguous().clone() for name, tensor in tensors.items()}
    save_file(own, out / "model.safetensors", metadata={"format": "pt"})
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(like / name, out / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument(
        "--like",
        type=Path,
        required=True,
        help="has the base model's config.json and tokenizer.json",
    )
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    options = parser.parse_args()
    convert(options.checkpoint, options.like, options.out)


if __name__ == "__main__":
    main()
