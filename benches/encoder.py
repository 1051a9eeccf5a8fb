#!/usr/bin/env python3
"""Measures the encoder of `one-pass` on one thread, beside ONNX Runtime and CTranslate2."""

import json
import re
import time
from collections.abc import Callable
from typing import Any

import numpy
import torch
from transformers import AutoModel, AutoTokenizer

from peers.encoders import Encode, ctranslate2_encoder, onnx_encoder
from support.evaluation import Bench, Json, header, parser, row

MODEL = "distilbert/distilroberta-base"
# A peer gets the sentences sorted by length, in batches of whichever size is fastest for it.
BATCH_SIZES = [4, 16, 64]
COMPARED_SENTENCES = 8


def in_batches(encode: Encode, sentences: list[list[int]], size: int) -> Callable[[], float]:
    ordered = sorted(sentences, key=len)

    def seconds() -> float:
        start = time.perf_counter()
        for first in range(0, len(ordered), size):
            encode(ordered[first : first + size])
        return time.perf_counter() - start

    return seconds


def agreement(found: Any, expected: Any) -> str:
    """The largest difference of any value, and the mean cosine of a token's two states."""
    ours = torch.tensor(numpy.asarray(found)).reshape(expected.shape)
    return (
        f"{(ours - expected).abs().max():.1e}, {torch.cosine_similarity(ours, expected).mean():.4f}"
    )


class Encoders(Bench):
    def ours(self, precision: str, sentences: list[str], *flags: str) -> Json:
        (self.work / "sentences.txt").write_text("\n".join(sentences))
        device = ["--device=cpu", f"--precision={precision}", "--threads=1"]
        report: Json = json.loads(
            self.lexsub("probe", "states", self.work / "sentences.txt", *device, *flags)
        )
        return report

    def compare(self, precision: str) -> None:
        found = re.findall(r"(?<=\. )[A-Z][^\n.]{20,400}\.(?= )", self.wikipedia(0, 3000))
        texts = found[: self.options.sentences]
        sentences = AutoTokenizer.from_pretrained(MODEL)(texts).input_ids
        model, compared = AutoModel.from_pretrained(MODEL), sentences[:COMPARED_SENTENCES]
        with torch.no_grad():
            expected = torch.cat(
                [model(torch.tensor([one])).last_hidden_state[0] for one in compared]
            )

        states = self.ours(precision, texts[:COMPARED_SENTENCES], "--print")["states"]
        agreements = {"lexsub": agreement(states, expected)}
        timers: dict[str, Callable[[], float]] = {
            "lexsub": lambda: self.ours(precision, texts)["seconds"]
        }
        for name, load in [("ONNX Runtime", onnx_encoder), ("CTranslate2", ctranslate2_encoder)]:
            encode = load(MODEL, self.work, precision)
            states = numpy.concatenate([encode([one])[0] for one in compared])
            agreements[name] = agreement(states, expected)
            trials = (in_batches(encode, sentences, size) for size in BATCH_SIZES)
            timers[name] = min(trials, key=lambda seconds: seconds())

        rounds = [{name: seconds() for name, seconds in timers.items()} for _ in range(3)]
        best = {name: min(one[name] for one in rounds) for name in timers}
        for name, seconds in best.items():
            rate = round(sum(map(len, sentences)) / seconds)
            row(precision, name, rate, f"{seconds / best['lexsub']:.2f}", agreements[name])


def main() -> None:
    arguments = parser(__doc__, ["int8", "f32"])
    arguments.add_argument("--sentences", type=int, default=128)
    bench = Encoders(arguments.parse_args())
    torch.set_num_threads(1)
    header("precision", "engine", "tokens a second", "our lead", "from transformers: most, cosine")
    for precision in bench.options.only:
        bench.compare(precision)


if __name__ == "__main__":
    main()
