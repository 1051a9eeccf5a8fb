#!/usr/bin/env python3
"""Reruns tables 1 to 5 of Szarvas, Biemann and Gurevych (2013).

Their figures are in brackets.
"""

import os
import shutil
from importlib.resources import files
from pathlib import Path

from support.evaluation import (
    Arguments,
    Bench,
    Json,
    differences_from,
    header,
    parser,
    row,
    values,
    values_of_other,
    with_published,
)

# The paper's table 1: words, items, mean pool size, items without gold, and candidates by votes.
POOLS: dict[tuple[str, str], list[float]] = {
    ("LS07", "generated"): [201, 2002, 21, 508, 39465, 1302, 582, 308, 212, 129],
    ("LS07", "given"): [201, 2002, 17, 17, 27300, 4698, 1251, 571, 319, 179],
    ("TWSI", "generated"): [908, 22543, 7.5, 11165, 151538, 10678, 4171, 2069, 74, 121],
    ("TWSI", "given"): [1007, 24643, 22, 620, 443993, 77417, 17585, 5629, 325, 411],
}
# The paper's figures for its baseline and then its model, in the order of MEASURES.
# Its TWSI figures are for another part of that dataset than ours.
RESULTS: dict[str, list[list[float | None]]] = {
    "LS07": [[36.8, 31.1, 46.9, 49.5], [43.8, 40.2, 52.4, 57.7]],
    "TWSI": [[None] * 4] * 2,
}
MEASURES = ["pool_gap", "p_at_1", "gap", "given_p_at_1"]
COLUMNS = ["GAP, WordNet's", "P@1, WordNet's", "GAP, gold pools", "P@1, gold pools"]
ABLATIONS = {
    "delex-ngrams": [47.3, 48.9],
    "delex-thesaurus": [49.8, 55.0],
    "pos": [51.6, 56.3],
    "delex-wordnet": [51.7, 57.0],
}


class Szarvas(Bench):
    def delex(self, dataset: Arguments, shards: int, *flags: str | Path) -> Json:
        resources = ["--resources", str(self.resources(shards))]
        return self.evaluate(*dataset, "--method=delex", "--folds=10", *resources, *flags)

    def tables(self) -> None:
        saved, twsi = self.work / "delex", self.data / "twsi/Dataset-TWSI-dev.csv.gz"
        reports = {
            "LS07": self.delex(self.ls07("all"), 8, "--against=ngram", "--save-answers", saved),
            "TWSI": self.delex([twsi], 8, "--against=ngram"),
        }
        header("table 1", "words", "items", "pool", "no gold", "0 votes", "1", "2", "3", "4", "5+")
        for (name, kind), theirs in POOLS.items():
            facts = reports[name]["pools"][kind]
            ours = [facts[key] for key in ("words", "items", "mean_size", "without_gold")]
            pairs = zip(ours + facts["by_votes"], theirs, strict=True)
            row(f"{name}, {kind}", *(f"{round(a, 1)} ({b})" for a, b in pairs))

        header("tables 2 and 3", *COLUMNS)
        for name, report in reports.items():
            row(
                f"{name}, `ngram`",
                *with_published(values_of_other(report, "ngram", MEASURES), RESULTS[name][0]),
            )
            row(f"{name}, `delex`", *with_published(values(report, MEASURES), RESULTS[name][1]))
            row("its lead", *differences_from(report, "ngram", MEASURES))

        header("table 5", "best on LS07 test", "GAP on all gold pools")
        baseline = ["--method=ngram", "--task=generate", "--resources", str(self.resources(8))]
        tests = [self.evaluate(*self.ls07("test"), *f) for f in (baseline, [f"--answers={saved}"])]
        gaps = values_of_other(reports["LS07"], "ngram", ["gap"]) + values(reports["LS07"], ["gap"])
        published = {"`ngram`": [11.75, 46.9], "`delex`": [15.94, 52.4]}
        for (name, theirs), test, gap in zip(published.items(), tests, gaps, strict=True):
            row(name, *with_published([*values(test, ["best"]), gap], theirs))

    def ablation(self) -> None:
        report = self.delex(self.ls07("all"), 8, "--task=rank", "--ablate")
        header("table 4, on gold pools", "GAP", "P@1")
        row("all groups", *with_published(values(report, MEASURES[2:]), [52.4, 57.7]))
        for group, theirs in ABLATIONS.items():
            row(
                f"without `{group}`",
                *with_published(values_of_other(report, f"without {group}", MEASURES[2:]), theirs),
            )
        alone = self.delex(self.ls07("all"), 8, "--task=rank", "--set=features=['delex-ngrams']")
        row("`delex-ngrams` alone", *with_published(values(alone, MEASURES[2:]), [48.3, 52.1]))

    def gaps(self, name: object, resources: Path) -> None:
        flags = ["--method=delex", "--folds=10", "--task=rank", "--against=ngram", "--ablate"]
        report = self.evaluate(*self.ls07("all"), *flags, "--resources", resources)
        ngram, without = (
            values_of_other(report, other, ["gap"]) for other in ("ngram", "without delex-ngrams")
        )
        row(name, *ngram, *values(report, ["gap"]), *without)

    def scale(self) -> None:
        header("GAP on gold pools, by shards", "`ngram`", "`delex`", "`delex` without n-grams")
        for shards in (1, 2, 4, 8):
            self.gaps(shards, self.resources(shards))

    def with_other_ngrams(self, name: str, *command: str | Path) -> Path:
        """The thesaurus of all shards, beside the n-grams that `lexsub ngrams COMMAND` makes."""
        folder = self.work / name
        if not folder.exists():
            shutil.copytree(self.resources(8), folder, copy_function=os.link)
            self.lexsub("ngrams", *command, "--out", folder)
        return folder

    def web1t(self) -> None:
        """The package wordsegment has Web 1T's counts of its commonest words and bigrams."""
        counts = [str(files("wordsegment") / name) for name in ("unigrams.txt", "bigrams.txt")]
        shards = sorted(self.data.glob("wikipedia/*.txt.zst"))
        header("GAP on gold pools, by bigrams", "`ngram`", "`delex`", "`delex` without n-grams")
        self.gaps("Wikipedia", self.with_other_ngrams("bigrams", "build", "--order=2", *shards))
        self.gaps("Web 1T", self.with_other_ngrams("web1t", "import", *counts))


def main() -> None:
    bench = Szarvas(parser(__doc__, ["tables", "ablation", "scale", "web1t"]).parse_args())
    for part in bench.options.only:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
