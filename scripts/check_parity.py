#!/usr/bin/env python3
"""Compares lexsub's log-probabilities and proposals with those of Hugging Face transformers."""

import argparse
import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModelForSeq2SeqLM

from reference import SLOTS, Reference, compare, probe_decode

TOLERANCE = 1e-3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["google/flan-t5-small", "facebook/bart-base"])
    parser.add_argument("--lexsub", default="lexsub", help="the binary")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    passed = True
    for name in options.models:
        model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
        reference = Reference(model, Path(hf_hub_download(name, "tokenizer.json")))
        for hide_suffix in (False, True):
            settings = {"model": name, "first_tokens": 6, "hide_suffix": hide_suffix}
            ours = probe_decode(
                [options.lexsub, "--quiet", "--device", options.device], settings, SLOTS
            )
            difference, shared = compare(ours["slots"], reference.answer(settings, SLOTS))
            print(f"{name}, {hide_suffix=}: within {difference:.1e}, {shared:.0%} same proposals")
            passed &= difference <= TOLERANCE and shared == 1
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
