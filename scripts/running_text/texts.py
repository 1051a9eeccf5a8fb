"""The samples of running text: Wikipedia, fiction and tweets, each in two parts that share nothing.

Rules and probabilities are fitted on `dev`, and figures are reported on `test`.
"""

import argparse
import json
import random
import subprocess
from pathlib import Path

GENRES = ["wikipedia", "fiction", "social"]
PARTS = ["dev", "test"]
PARAGRAPHS = {"wikipedia": 600, "fiction": 600, "social": 2000}
# The usage table is trained without the last shard.
SHARDS = {"dev": 6, "test": 7}
BOOKS = {
    "dev": ["austen-emma", "burgess-busterbrown", "chesterton-thursday"],
    "test": ["austen-persuasion", "carroll-alice", "chesterton-brown"],
}
TWEETS = ["negative_tweets", "positive_tweets", "tweets.20150430-223406"]


def parser(description: str | None) -> argparse.ArgumentParser:
    """The options of any script that runs lexsub on the samples."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that docs/training.md describes")
    parser.add_argument("corpora", type=Path, help="NLTK's, with gutenberg and twitter_samples")
    parser.add_argument("work", type=Path, help="keeps the samples and each run's output")
    parser.add_argument("--resources", type=Path, required=True, help="those of the eight shards")
    parser.add_argument("--lexsub", type=Path, default="lexsub", help="the binary")
    return parser


def paragraphs(genre: str, part: str, data: Path, corpora: Path) -> list[str]:
    if genre == "wikipedia":
        shard = sorted(data.glob("wikipedia/*.txt.zst"))[SHARDS[part]]
        return subprocess.check_output(["zstd", "-dc", shard], text=True).splitlines()
    if genre == "fiction":
        books = (corpora / f"gutenberg/{name}.txt" for name in BOOKS[part])
        return [text for book in books for text in book.read_text("latin-1").split("\n\n")]
    files = (corpora / f"twitter_samples/{name}.json" for name in TWEETS)
    tweets = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    texts = sorted({tweet["text"] for tweet in tweets if "retweeted_status" not in tweet})
    return texts[PARTS.index(part) :: 2]


def write(genre: str, part: str, data: Path, corpora: Path, work: Path) -> Path:
    """Writes the sample, a paragraph on each line, unless it is there already."""
    path = work / f"{genre}-{part}.txt"
    if not path.exists():
        work.mkdir(parents=True, exist_ok=True)
        lines = [" ".join(text.split()) for text in paragraphs(genre, part, data, corpora)]
        chosen = random.Random(0).sample([line for line in lines if line], PARAGRAPHS[genre])
        path.write_text("".join(f"{line}\n\n" for line in chosen))
    return path
