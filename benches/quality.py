#!/usr/bin/env python3
"""Measures `fused`, `one-pass` and `fast`, with their embedded rankers unless a row says not."""

import gzip
import json
import shutil
import zlib
from pathlib import Path

from support.evaluation import (
    SEMEVAL,
    SWORDS,
    Bench,
    Json,
    differences_from,
    header,
    parser,
    row,
    values,
)
from support.measure import measure

HEADLINE = ["best", "oot", "p_at_1", "gap"]
PARTS = ["ls07", "coinco", "swords", "resources", "ablation", "precision", "speed"]
WITH_ADAPTER = ["fused", "one-pass"]
ALLOWING = "--set=candidates.allow=['frame', 'expression', 'contrast', 'repeat', 'uninflectable']"


def with_intervals(report: Json, names: list[str]) -> list[str]:
    measures = (report["measures"][name] for name in names)
    return [f"{m['value']:.1f} ({m['interval'][0]:.1f}–{m['interval'][1]:.1f})" for m in measures]


class Quality(Bench):
    def whole(self) -> list[str | Path]:
        return ["--resources", self.resources(8)]

    def every_fifth(self) -> list[str | Path]:
        gold = self.work / "coinco-fifth.gold"
        lines = self.coinco.with_suffix(".gold").read_bytes().splitlines(keepends=True)
        gold.write_bytes(b"".join(lines[4::5]))
        return [self.coinco, "--gold", gold, "--task=generate", *self.whole()]

    def cased(self, for_choosing: bool) -> list[str | Path]:
        """CoInCo as written: the quarter of its sentences for choosing settings, or the rest."""
        lines = gzip.decompress((self.data / "coinco/coinco_10k.cased.jsonl.gz").read_bytes())
        path = self.work / f"coinco-{'quarter' if for_choosing else 'rest'}.jsonl"
        with path.open("wb") as file:
            for line in lines.splitlines(keepends=True):
                if (zlib.crc32(json.loads(line)["text"].encode()) % 4 == 0) == for_choosing:
                    file.write(line)
        return [path, "--task=generate", *self.whole()]

    def in_folds(self, method: str) -> list[str]:
        """The flags that keep each item's lemma from all of a method's rankers, and its adapter."""
        folds = (1, 2, 3) if method in WITH_ADAPTER else ()
        adapters = (self.options.adapters / f"{method}-{fold}.safetensors" for fold in folds)
        return [f"--method={method}", "--folds=3", *(f"--fold-adapter={one}" for one in adapters)]

    def rows(self, method: str, measures: list[str], *flags: str | Path) -> None:
        """The gold has lemmas that cannot be pasted in, so a second row has the rules off."""
        row(f"`{method}`", *with_intervals(self.evaluate(*flags), measures))
        row(
            "the same, with five rules off",
            *with_intervals(self.evaluate(*flags, ALLOWING), measures),
        )

    def part_ls07(self) -> None:
        header("LS07 test", *HEADLINE)
        for method in self.options.methods:
            self.rows(method, HEADLINE, *self.ls07("test"), "--method", method, *self.whole())

    def part_coinco(self) -> None:
        header("three quarters of CoInCo, three folds by lemma", *SEMEVAL)
        for method in self.options.methods:
            self.rows(method, SEMEVAL, *self.cased(for_choosing=False), *self.in_folds(method))

    def part_swords(self) -> None:
        header("SWORDS dev", *SWORDS)
        for method in self.options.methods:
            self.rows(method, SWORDS, self.swords, "--method", method, *self.whole())

    def part_resources(self) -> None:
        text, small = self.work / "small.txt", self.work / "small"
        if not small.exists():
            text.write_text(self.wikipedia(1, 1000))
            self.lexsub("run", "--input", text, "--method=fast", "--max-targets=0", "--out", small)
        header("P@1 on LS07 test", "no resources", "lead with 0.1M tokens", "with 74M")
        for method in self.options.methods:
            task, saved = (
                [*self.ls07("test"), "--task=generate", "--method", method],
                self.work / "none",
            )
            none = self.evaluate(*task, "--save-answers", saved)
            sizes = (["--resources", small], self.whole())
            reports = [self.evaluate(*task, *size, "--against", saved) for size in sizes]
            gains = (differences_from(report, str(saved), ["p_at_1"])[0] for report in reports)
            row(f"`{method}`", *values(none, ["p_at_1"]), *gains)

    def part_ablation(self) -> None:
        for method in self.options.methods:
            everything: list[str | Path] = [self.coinco, "--task=generate", *self.whole()]
            data = everything if method == "fast" else self.cased(for_choosing=True)
            header(f"`{method}`'s lead on CoInCo, three folds", *HEADLINE[:3])
            report = self.evaluate(*data, *self.in_folds(method), "--ablate")
            for name in report["comparisons"]:
                row(name, *differences_from(report, name, HEADLINE[:3]))

    def part_precision(self) -> None:
        task, saved = [*self.every_fifth(), "--method=fused-1", "--folds=10"], self.work / "f32"
        self.evaluate(*task, "--precision=f32", "--save-answers", saved)
        tests = self.evaluate(*task, "--precision=int8", "--against", saved)["comparisons"][
            str(saved)
        ]
        header("int8 less f32, on every fifth CoInCo item", "difference", "95% interval")
        for name in ("p_at_1", "oot"):
            row(
                name, tests[name]["difference"], "{:.1f} to {:.1f}".format(*tests[name]["interval"])
            )

    def part_speed(self) -> None:
        text, out = self.work / "speed.txt", self.work / "speed"
        text.write_text(self.wikipedia(0, 5000))
        shutil.rmtree(out, ignore_errors=True)
        flags = ["--method=fast", "--threads=1", "--json", "--quiet", "--input", str(text)]
        run = measure(self.options.lexsub, "run", *flags, *self.whole(), "--out", out)
        targets = json.loads(run.output)["targets"]
        header("`fast` on one thread, from text to Parquet", "targets", "targets per second")
        row("Wikipedia", targets, round(targets / run.seconds))


def main() -> None:
    arguments = parser(__doc__, PARTS)
    arguments.add_argument("--methods", nargs="+", default=["fused", "one-pass", "fast"])
    arguments.add_argument(
        "--adapters", type=Path, required=True, help="the WORK of scripts/train-assets"
    )
    bench = Quality(arguments.parse_args())
    for part in bench.options.only:
        getattr(bench, f"part_{part}")()


if __name__ == "__main__":
    main()
