"""Turns TWSI and SemCor into files for `--spans`, with the gold sense of each target."""

import csv
import gzip
import json
import random
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

Span = dict[str, Any]
SEMCOR_POS = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}
SEMCOR_WORDS, LEAST_USES, MOST_USES = 400, 20, 100


def twsi(data: Path) -> list[Span]:
    spans = []
    with gzip.open(data / "twsi/Dataset-TWSI-dev.csv.gz", "rt") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            text = row["context"].encode()
            start, end = (len(text[: int(at)].decode()) for at in row["target_position"].split(","))
            place = {"text": row["context"], "char_start": start, "char_end": end}
            spans.append(
                place | {"lemma": row["target"], "pos": "n", "sense": row["gold_sense_ids"]}
            )
    return spans


def semcor(data: Path) -> list[Span]:
    """A seeded sample of the single words that have 20 uses or more, in two senses or more."""
    by_word = defaultdict(list)
    with gzip.open(data / "semcor/semcor.jsonl.gz", "rt") as file:
        for sentence in map(json.loads, file):
            for use in sentence["senses"]:
                lemma, rest = use["key"].split("%", 1)
                word = {"lemma": lemma, "pos": SEMCOR_POS[rest[0]], "sense": use["key"]}
                place = {name: use[name] for name in ["char_start", "char_end"]}
                if lemma.isalpha() and lemma not in ("be", "have", "do"):
                    by_word[lemma, word["pos"]].append({"text": sentence["text"]} | place | word)
    words = [
        uses
        for uses in by_word.values()
        if len(uses) >= LEAST_USES and len({use["sense"] for use in uses}) > 1
    ]
    draw = random.Random(0).sample
    sampled = [draw(uses, min(len(uses), MOST_USES)) for uses in draw(words, SEMCOR_WORDS)]
    return [use for uses in sampled for use in uses]


def is_for_tuning(lemma: str) -> bool:
    """The clustering's settings were chosen on a third of the words; the rest are reported."""
    return zlib.crc32(lemma.encode()) % 3 == 0
