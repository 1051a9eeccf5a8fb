"""The model's labels of first substitutes, which GUIDE.md defines."""

import gzip
import random
from collections.abc import Iterable
from pathlib import Path

from answers import Answer

FILE = Path(__file__).with_name("labels.tsv.gz")
FITS = "K"
FAULTS = {
    "S": "slur",
    "C": "contrast",
    "F": "frame",
    "E": "expression",
    "M": "form",
    "T": "target",
    "W": "other",
}


def read() -> dict[str, str]:
    """The label of each answer, by its key."""
    lines = gzip.decompress(FILE.read_bytes()).decode().splitlines()
    return {key: label for key, label in map(str.split, lines)}


def write_unlabelled(answers: Iterable[Answer], path: Path) -> int:
    """Lists the answers that still need a label, and returns how many there are."""
    known = read()
    lines = sorted(
        {f"{a.key()}\t{a.shown()}\n" for a in answers if a.form and a.key() not in known}
    )
    random.Random(0).shuffle(lines)
    path.write_text("".join(lines))
    return len(lines)
