#!/usr/bin/env python3
"""Counts how many of 100 first substitutes fit, for each method in some output folders."""

import argparse
from collections import Counter
from pathlib import Path

import duckdb

import labels
from answers import Answer

SAMPLE = 100


def sample(out: Path) -> dict[str, list[Answer]]:
    """By method. The smallest ids would not do, since `refine` takes those of its targets."""
    query = """
        with chosen as (
            from read_parquet($out || '/targets/*.parquet')
            qualify row_number() over (partition by method order by md5(target_id::text)) <= $size)
        select method, text, char_start, char_end, best.form, article, probability
        from chosen
        join read_parquet($out || '/sentences/*.parquet') using (sentence_id)
        left join (from read_parquet($out || '/substitutes/*.parquet') where rank = 1) as best
            using (target_id)"""
    found: dict[str, list[Answer]] = {}
    for method, *row in duckdb.execute(query, {"out": str(out), "size": SAMPLE}).fetchall():
        found.setdefault(method, []).append(Answer(*row))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outputs", type=Path, nargs="+")
    parser.add_argument("--unlabelled", type=Path, default=Path("unlabelled.tsv"))
    options = parser.parse_args()
    by_method = {name: found for out in options.outputs for name, found in sample(out).items()}
    answers = (answer for found in by_method.values() for answer in found)
    if missing := labels.write_unlabelled(answers, options.unlabelled):
        raise SystemExit(f"{missing} answers in {options.unlabelled} need a label; see GUIDE.md")
    known, names = labels.read(), labels.FAULTS | {labels.FITS: "fits"}
    for method, found in sorted(by_method.items()):
        counts = Counter(names[known[one.key()]] if one.form else "none" for one in found)
        print(f"{method}: {', '.join(f'{name} {count}' for name, count in counts.most_common())}")


if __name__ == "__main__":
    main()
