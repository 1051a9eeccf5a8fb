"""ParaLS's generation on CTranslate2, as fast as that engine allows, for decoder.py."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
from transformers import AutoTokenizer

Json = dict[str, Any]
PROMPT = "Paraphrase this sentence: "
ALTERNATIVES = 50


class Peer:
    def __init__(self, model: str, work: Path, precision: str, workers: int, threads: int) -> None:
        """`workers` decode side by side, each on so many `threads`."""
        folder = work / "ctranslate2"
        if not folder.exists():
            ctranslate2.converters.TransformersConverter(model).convert(str(folder))
        self.tokenizer = AutoTokenizer.from_pretrained(model)
        self.engine = ctranslate2.Translator(
            str(folder),
            compute_type={"f32": "float32"}.get(precision, precision),
            inter_threads=workers,
            intra_threads=threads,
        )

    def pieces(self, text: str) -> list[str]:
        return list(self.tokenizer.tokenize(text))

    def source(self, slot: Json) -> list[str]:
        return [*self.pieces(PROMPT + slot["before"] + slot["target"] + slot["after"]), "</s>"]

    def propose(self, slots: Sequence[Json], length: int) -> list[list[str]]:
        """The first word of each alternative of `length` tokens, the likeliest first."""
        prefixes = [self.pieces(slot["before"].rstrip()) for slot in slots]
        pending = [
            self.engine.translate_batch(
                [self.source(slot)],
                target_prefix=[prefix],
                return_alternatives=True,
                num_hypotheses=ALTERNATIVES,
                beam_size=1,
                max_decoding_length=len(prefix) + length,
                asynchronous=True,
            )[0]
            for slot, prefix in zip(slots, prefixes, strict=True)
        ]
        proposals = []
        for result, prefix in zip(pending, prefixes, strict=True):
            texts = ("".join(tokens[len(prefix) :]) for tokens in result.result().hypotheses)
            words = (re.match(r"▁?([^\W\d_]+)", text) for text in texts)
            proposals.append([word[1] for word in words if word])
        return proposals

    def rank(self, slots: Sequence[Json]) -> list[list[str]]:
        """Sorts each slot's `candidates` by their log-probability with the next two words."""
        pending = []
        for slot in slots:
            ahead = list(re.finditer(r"['’]?\w+|\S", slot["after"]))[:2]
            after = slot["after"][: ahead[-1].end()] if ahead else ""
            outputs = [self.pieces(slot["before"] + word + after) for word in slot["candidates"]]
            sources, skipped = (
                [self.source(slot)] * len(outputs),
                self.pieces(slot["before"].rstrip()),
            )
            scores = self.engine.score_batch(
                sources, outputs, offset=len(skipped), asynchronous=True
            )
            # The engine always scores the end of the text, which counts only if it is near.
            pending.append((scores, None if len(ahead) < 2 else -1))
        rankings = []
        for slot, (scores, end) in zip(slots, pending, strict=True):
            totals = [-sum(score.result().log_probs[:end]) for score in scores]
            rankings.append(
                [word for _, word in sorted(zip(totals, slot["candidates"], strict=True))]
            )
        return rankings
