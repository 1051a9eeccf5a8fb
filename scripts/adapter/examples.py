"""Reads labelled items and SemCor as targets with weighted substitutes."""

import gzip
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from wordnet import POS_NAMES, WordNet

# The weight of a word of a neighbouring synset, where a synonym has 1.
NEAR_WEIGHT = 0.4
# SemCor has thousands of examples of "be" and "say", which would crowd out the other words.
MAX_PER_SENSE = 4


@dataclass
class Example:
    text: str
    start: int
    end: int
    lemma: str
    pos: str
    substitutes: dict[str, float]


def records(path: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8-sig") as lines:
        yield from map(json.loads, filter(str.strip, lines))


def read_labels(path: Path) -> list[Example]:
    """Reads lexsub's label format, with lemmas and parts of speech given."""
    examples = []
    for number, one in enumerate(records(path), 1):
        if one.get("pos") not in POS_NAMES or "lemma" not in one:
            raise SystemExit(f"{path}, record {number}: needs a lemma, and a pos of n, v, a or r")
        words, votes = one["substitutes"], defaultdict[str, float](float)
        for word, count in zip(words, one.get("votes") or [1] * len(words), strict=True):
            votes[word.strip().lower()] += count
        text, start, end = one["text"], one["char_start"], one["char_end"]
        examples.append(Example(text, start, end, one["lemma"], one["pos"], votes))
    return examples


def read_gold_lemmas(path: Path) -> set[str]:
    """The targets of a SemEval gold file, whose lines start like `bright.a 1 ::`."""
    return {line.split(".")[0] for line in path.read_text(encoding="latin-1").splitlines()}


def letters(text: str) -> str:
    """Two datasets' copies of a sentence differ in case, spacing and quotes."""
    return "".join(filter(str.isalnum, text.lower()))


def without_swords(examples: list[Example], path: Path) -> list[Example]:
    """Leaves out each sentence that holds a target of a SWORDS file, whose contexts are longer."""
    swords = json.loads(gzip.decompress(path.read_bytes()))
    places = []
    for target in swords["targets"].values():
        context = swords["contexts"][target["context_id"]]["context"]
        places.append((letters(context), len(letters(context[: target["offset"]]))))

    @cache
    def holds_a_target(text: str) -> bool:
        own = letters(text)
        return any(
            own in context[max(0, at + 1 - len(own)) : at + len(own)] for context, at in places
        )

    return [one for one in examples if not holds_a_target(one.text)]


def read_senses(path: Path, wordnet: WordNet) -> list[Example]:
    """A word's substitutes are the other words of its synset and of the synsets next to that."""
    sentences, seen, examples = list(records(path)), Counter[str](), []
    random.Random(0).shuffle(sentences)
    for one in sentences:
        for label in one["senses"]:
            sense = wordnet.sense(label["key"])
            seen[label["key"]] += 1
            if not sense or seen[label["key"]] > MAX_PER_SENSE:
                continue
            lemma, pos, synset = sense
            near = [word for key in synset.near for word in wordnet.synsets[key].words]
            weight = NEAR_WEIGHT / max(1, len(synset.near)) ** 0.5
            weights = dict.fromkeys(near, weight) | dict.fromkeys(synset.words, 1.0)
            span = label["char_start"], label["char_end"]
            examples.append(Example(one["text"], *span, lemma, pos, weights))
    return examples
