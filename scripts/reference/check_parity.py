#!/usr/bin/env python3
"""Checks that lexsub and Hugging Face transformers compute the same with real models, in f32."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download

from probe import compare, probe
from reference_paraphraser import SLOTS, Reference
from reference_scores import EncoderReference, bartscore, greatest_difference

TOLERANCE = 1e-3
MODELS = [
    "google/flan-t5-small",
    "facebook/bart-base",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
    "sentence-transformers/all-MiniLM-L6-v2",
]


def differences(command: list[str], name: str) -> Iterator[tuple[str, float]]:
    config = transformers.AutoConfig.from_pretrained(name)
    tokenizer = Path(hf_hub_download(name, "tokenizer.json"))

    def load(kind: Any) -> Any:
        return kind.from_pretrained(name, dtype=torch.float32)

    def against(part: str, theirs: Any, **settings: Any) -> float:
        ours = probe(command, "score", {part: {"model": name, **settings}}, SLOTS)
        return greatest_difference(ours[part], theirs)

    if config.is_encoder_decoder:
        reference = Reference(load(transformers.AutoModelForSeq2SeqLM), tokenizer)
        for hide_suffix in (False, True):
            settings = {"model": name, "first_tokens": 6, "hide_suffix": hide_suffix}
            ours = probe(command, "decode", settings, SLOTS)["slots"]
            difference, shared = compare(ours, reference.answer(settings, SLOTS))
            yield f"decoding, {hide_suffix=}", difference if shared == 1 else torch.inf
        for way in ("forward", "both"):
            theirs = bartscore(reference, SLOTS, way)
            yield f"BARTScore, {way}", against("bartscore", theirs, direction=way)
        return
    encoder = EncoderReference(load(getattr(transformers, config.architectures[0])), tokenizer)
    if config.architectures[0].endswith("Classification"):
        yield "regression", against("bleurt", encoder.bleurt(SLOTS))
    elif config.architectures[0].endswith("MaskedLM"):
        yield (
            "masked words",
            against("masked", encoder.masked(SLOTS, 5), tokens=5, context_words=255),
        )
    else:
        yield "similarity", against("similarity", encoder.similarity(SLOTS), context_words=255)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--lexsub", default="lexsub", help="the binary")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    passed = True
    for name in options.models:
        for what, gap in differences([options.lexsub, "-q", "--device", options.device], name):
            print(f"{name}, {what}: within {gap:.1e}", flush=True)
            passed &= gap <= TOLERANCE
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
