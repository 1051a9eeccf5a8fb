#!/usr/bin/env python3
"""Checks scripts/convert_checkpoint.py on the tiny BART, pickled in each known layout.

lexsub must give the same answers with each converted model as with the original.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from probe import compare, probe

ROOT = Path(__file__).resolve().parents[2]
TINY = ROOT / "tests/fixtures/models/tiny-bart"
Tensors = dict[str, torch.Tensor]


class CodeInPickle:
    """Makes a folder when it is unpickled, which shows whether a pickle's code was run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __reduce__(self) -> Any:
        return os.mkdir, (str(self.folder),)


def as_fairseq(tensors: Tensors) -> Any:
    """The tensors in fairseq's layout, which has a padded vocabulary and no output bias."""
    table = next(
        v for k, v in tensors.items() if k.endswith(("embed_tokens.weight", "shared.weight"))
    )
    table = torch.cat([table, torch.ones(3, table.shape[1])])
    layers = ("model.encoder.", "model.decoder.")
    model = {k.removeprefix("model."): v for k, v in tensors.items() if k.startswith(layers)}
    model |= {f"{side}.embed_tokens.weight": table for side in ("encoder", "decoder")}
    model |= {f"{side}.version": torch.tensor([3.0]) for side in ("encoder", "decoder")}
    model["decoder.output_projection.weight"] = table
    return {
        "args": argparse.Namespace(arch="bart_base"),
        "model": model,
        "extra_state": {"epoch": 1},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lexsub", default="lexsub", help="the binary")
    command = [parser.parse_args().lexsub, "--quiet", "--device=cpu"]
    expected = json.loads((TINY / "expected.json").read_text())
    tensors = load_file(TINY / "model.safetensors")
    unbiased = {name: tensor for name, tensor in tensors.items() if name != "final_logits_bias"}
    with tempfile.TemporaryDirectory() as scratch:

        def answers(name: str, saved: Any) -> Any:
            torch.save(saved, Path(scratch, f"{name}.pt"))
            convert: list[str | Path] = [sys.executable, ROOT / "scripts/convert_checkpoint.py"]
            convert += [f"{name}.pt", "--like", TINY, "--out", name]
            subprocess.run(convert, cwd=scratch, check=True)
            settings = expected["settings"] | {"model": str(Path(scratch, name))}
            return probe(command, "decode", settings, expected["slots"])["slots"]

        parallel = {"state_dict": {f"module.{name}": tensor for name, tensor in tensors.items()}}
        for name, saved, wanted in [
            ("bare", tensors, expected["answers"]),
            ("parallel", parallel, expected["answers"]),
            ("fairseq", as_fairseq(tensors), answers("unbiased", unbiased)),
        ]:
            difference, shared = compare(answers(name, saved), wanted)
            print(f"{name}: within {difference:.0e}")
            if difference > 1e-4 or shared < 1:
                sys.exit(f"{name}: the converted model gives other answers")

        trace = Path(scratch, "trace")
        try:
            answers("code", {"model": tensors, "args": CodeInPickle(trace)})
        except subprocess.CalledProcessError:
            print("a pickle with code in it is refused")
        if trace.exists() or Path(scratch, "code").exists():
            sys.exit("a pickle's code was run, or its file was converted")


if __name__ == "__main__":
    main()
