#!/usr/bin/env python3
"""Measures `fused`, `one-pass` and `fast`, with their embedded rankers unless a row says not."""

import json
import shutil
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
PARTS = ["ls07", "coinco", "swords", "rules", "resources", "ablation", "precision", "speed"]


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

    def without_adapter(self) -> list[str]:
        """The embedded adapter was trained on CoInCo, so one_pass.py measures its method there."""
        return [method for method in self.options.methods if method != "one-pass"]

    def part_ls07(self) -> None:
        header("LS07 test", *HEADLINE)
        for method in self.options.methods:
            report = self.evaluate(*self.ls07("test"), "--method", method, *self.whole())
            row(f"`{method}`", *with_intervals(report, HEADLINE))

    def part_coinco(self) -> None:
        header("every fifth CoInCo item, ten folds by lemma", *SEMEVAL)
        for method in self.without_adapter():
            report = self.evaluate(*self.every_fifth(), "--method", method, "--folds=10")
            row(f"`{method}`", *with_intervals(report, SEMEVAL))

    def part_swords(self) -> None:
        header("SWORDS dev", *SWORDS)
        for method in self.options.methods:
            report = self.evaluate(self.swords, "--method", method, *self.whole())
            row(f"`{method}`", *with_intervals(report, SWORDS))

    def part_rules(self) -> None:
        """The gold has lemmas that cannot be pasted in, and two rules drop those."""
        header("LS07 test, allowing `frame` and `expression`", *SEMEVAL)
        task = [*self.ls07("test"), "--task=generate", *self.whole()]
        allowing = "--set=candidates.allow=['frame', 'expression']"
        for method in self.options.methods:
            report = self.evaluate(*task, "--method", method, allowing)
            row(f"`{method}`", *with_intervals(report, SEMEVAL))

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
        for method in self.without_adapter():
            everything: list[str | Path] = [self.coinco, "--task=generate", *self.whole()]
            data = everything if method == "fast" else self.every_fifth()
            header(f"`{method}`'s lead on CoInCo, three folds", *HEADLINE[:3])
            report = self.evaluate(*data, "--method", method, "--folds=3", "--ablate")
            for name in report["comparisons"]:
                row(name, *differences_from(report, name, HEADLINE[:3]))

    def part_precision(self) -> None:
        task, saved = [*self.every_fifth(), "--folds=10"], self.work / "f32"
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
    bench = Quality(arguments.parse_args())
    for part in bench.options.only:
        getattr(bench, f"part_{part}")()


if __name__ == "__main__":
    main()
