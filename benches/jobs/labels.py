"""Looks up the model's label of an item, and collects the items that have none yet.

`labels.tsv` has a hash of each item and its label, so that it holds no text of any corpus.
"""

import hashlib
import math
import sys
from pathlib import Path

FILE = Path(__file__).with_name("labels.tsv")


def key(item: str) -> str:
    return hashlib.sha256(item.encode()).hexdigest()[:8]


def require_labels(items: list[str], unlabelled: Path) -> dict[str, bool]:
    """The label of each item. If some have none, writes those in the order of their hashes."""
    known = dict(line.split("\t") for line in FILE.read_text().splitlines())
    if missing := sorted({f"{key(item)}\t{item}\n" for item in items if key(item) not in known}):
        unlabelled.write_text("".join(missing))
        sys.exit(f"{len(missing)} items need a label, by GUIDE.md; they are in {unlabelled}")
    return {item: known[key(item)] == "1" for item in items}


def share(values: list[bool]) -> str:
    """A percentage, with Wilson's 95% interval."""
    count, mean, z = len(values), sum(values) / len(values), 1.96
    middle = (mean + z * z / (2 * count)) / (1 + z * z / count)
    half = z * math.sqrt(mean * (1 - mean) / count + z * z / (4 * count**2)) / (1 + z * z / count)
    return f"{mean:.1%} ({middle - half:.1%} to {middle + half:.1%}) of {count}"
