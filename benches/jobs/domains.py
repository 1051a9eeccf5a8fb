"""Picks the articles of a domain out of the Wikipedia shards, by the density of its key words."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow

KEY_WORDS = {
    "medical": "patient disease symptom diagnosis treatment clinical therapy infection syndrome",
    "legal": "court defendant plaintiff statute judge jurisdiction trial liability legal",
}
CORPUS_WORDS = 500_000


def articles(data: Path) -> Iterator[str]:
    for shard in sorted(data.glob("wikipedia/*.txt.zst")):
        with pyarrow.input_stream(shard) as stream:
            yield from stream.read().decode().split("\n\n")


def write_corpus(data: Path, domain: str, path: Path, part: int) -> None:
    """Ranks the articles of at least 300 words by density, and writes half a million words of them:
    the first such `part`, from 0, or a later one."""
    pattern = re.compile(rf" (?:{KEY_WORDS[domain].replace(' ', '|')})s?\b")
    sized = ((text, text.count(" ")) for text in articles(data))
    dense = [(len(pattern.findall(text)) / size, size, text) for text, size in sized if size >= 300]
    with path.open("w") as file:
        passed = 0
        for _, size, text in sorted(dense, reverse=True):
            if passed // CORPUS_WORDS == part:
                file.write(text + "\n\n")
            passed += size
