#!/usr/bin/env python3
"""Checks the inflected forms that runs offered against a treebank and a public list of inflections.

A form passes if either source has it for its lemma. A phrase is judged by the word that changed.
"""

import argparse
import gzip
from collections import Counter, defaultdict
from pathlib import Path

import duckdb

LIST_POS = {"noun": "n", "verb": "v", "adj": "a", "adv": "r"}
TREEBANK_POS = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}

# The forms of each lemma and part of speech.
Forms = dict[tuple[str, str], set[str]]


def read_forms(inflections: Path, treebank: Path) -> Forms:
    forms: Forms = defaultdict(set)
    for line in gzip.decompress(inflections.read_bytes()).decode().lower().splitlines():
        lemma, pos, *columns = line.split(",")
        if pos in LIST_POS:
            forms[lemma, LIST_POS[pos]].update("/".join(columns).split("/"))
    for file in treebank.glob("*.conllu.gz"):
        rows = (
            line.split("\t") for line in gzip.decompress(file.read_bytes()).decode().split("\n")
        )
        for row in rows:
            if len(row) == 10 and row[3] in TREEBANK_POS:
                forms[row[2].lower(), TREEBANK_POS[row[3]]].add(row[1].lower())
    return forms


def offered(out: Path) -> list[tuple[str, str, str]]:
    """The lemma, form and part of speech of every substitute."""
    query = """
        select substitutes.lemma, lower(substitutes.form), pos
        from read_parquet($out || '/substitutes/*.parquet') substitutes
        join read_parquet($out || '/targets/*.parquet') using (target_id)"""
    return list(duckdb.execute(query, {"out": str(out)}).fetchall())


def changed_word(lemma: str, form: str) -> tuple[str, str] | None:
    """The word of `lemma` that is inflected in `form`, with its form. "More" inflects nothing."""
    plain, inflected = (text.replace("-", " ").split() for text in (lemma, form))
    pairs = zip(plain, inflected[-len(plain) :], strict=True)
    return next(((word, other) for word, other in pairs if word != other), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inflections", type=Path, help="infl_lu.csv.gz of the package lemminflect")
    parser.add_argument("treebank", type=Path, help="the folder of EWT")
    parser.add_argument("outputs", type=Path, nargs="+", help="output folders")
    options = parser.parse_args()
    known = read_forms(options.inflections, options.treebank)
    rows = [row for out in options.outputs for row in offered(out)]
    inflected = [(*word, pos) for lemma, form, pos in rows if (word := changed_word(lemma, form))]
    failed = Counter(row for row in inflected if row[1] not in known.get((row[0], row[2]), ()))
    unlisted = sum(count for (lemma, _, pos), count in failed.items() if (lemma, pos) not in known)
    print(f"{len(rows)} substitutes, of which {len(inflected)} are inflected")
    print(f"{1 - failed.total() / len(inflected):.2%} of those pass")
    print(f"{failed.total()} do not; for {unlisted} of them, neither source has the lemma")
    print(", ".join(f"{form} {count}" for (_, form, _), count in failed.most_common(100)))


if __name__ == "__main__":
    main()
