#!/usr/bin/env python3
"""Measures the faults in first substitutes on running text, and what their probabilities are worth.

Answers that have no label yet are listed in WORK/unlabelled.tsv, and no figure is printed. Have a
model label them by GUIDE.md, and add each key and label to labels.tsv.gz.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import answers
import labels
import texts
from answers import Answer

METHODS = ["fast", "one-pass", "fused"]
CONFIDENT = 0.7

# The answers of each method, binary and genre.
Results = dict[tuple[str, str, str], list[Answer]]


def parse_options() -> argparse.Namespace:
    parser = texts.parser(__doc__)
    parser.add_argument("--before", type=Path, help="an earlier binary to compare it with")
    parser.add_argument("--part", choices=texts.PARTS, default="test")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--targets", type=int, default=2000, help="of each genre")
    parser.add_argument("--fused-targets", type=int, default=2000)
    return parser.parse_args()


def collect(options: argparse.Namespace) -> Results:
    binaries = {"before": options.before, "now": options.lexsub}
    results: Results = {}
    for method in options.methods:
        count = options.fused_targets if method == "fused" else options.targets
        flags = [f"--method={method}", f"--max-targets={count}", f"--resources={options.resources}"]
        for name, binary in binaries.items():
            for genre in texts.GENRES if binary else []:
                text = texts.write(genre, options.part, options.data, options.corpora, options.work)
                out = options.work / f"{name}-{method}-{genre}-{options.part}-{count}"
                answers.run(binary, text, out, *flags)
                results[method, name, genre] = answers.read(out)
    return results


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def print_table(results: Results, known: dict[str, str]) -> None:
    pooled: Results = {}
    for (method, name, _), found in results.items():
        pooled.setdefault((method, name, "all"), []).extend(found)
    print("Of every 1,000 targets; the last column is about probabilities over", CONFIDENT)
    row("method", "binary", "text", "targets", *labels.FAULTS.values(), "none", "fits", "fit")
    for group, found in (results | pooled).items():
        counts = Counter(known[answer.key()] if answer.form else "none" for answer in found)
        rates = (
            1000 * counts[label] / len(found) for label in [*labels.FAULTS, "none", labels.FITS]
        )
        confident = [known[a.key()] for a in found if (a.probability or 0) > CONFIDENT]
        fitting = f"{confident.count(labels.FITS)} of {len(confident)}"
        row(*group, len(found), *(f"{rate:.1f}" for rate in rates), fitting)


def main() -> None:
    options = parse_options()
    results, path = collect(options), options.work / "unlabelled.tsv"
    if count := labels.write_unlabelled((a for found in results.values() for a in found), path):
        sys.exit(f"{count} answers have no label; they are in {path}")
    print_table(results, labels.read())


if __name__ == "__main__":
    main()
