#!/usr/bin/env python3
"""Sets `one-pass` beside `fused-1`: its speed, and its quality on unseen documents and lemmas."""

import gzip
import json
import shutil
import subprocess
import sys
import zlib
from collections import Counter
from pathlib import Path

from quality import with_intervals
from support.evaluation import Bench, Json, header, parser, row
from support.measure import measure

TRAIN_ADAPTER = Path(__file__).resolve().parents[1] / "scripts/adapter/train.py"
# A fold tests one of this many shares of the lemmas, and trains on the others.
LEMMA_SHARES = 4


class OnePass(Bench):
    def targets_a_second(self, binary: str, method: str, lines: list[str]) -> float:
        text, out = self.work / "speed.txt", self.work / "speed"
        text.write_text("".join(lines))
        shutil.rmtree(out, ignore_errors=True)
        job: list[str | Path] = ["--input", text, "--resources", self.resources(8), "--out", out]
        run = measure(binary, "run", "--json", "--quiet", f"--method={method}", *job)
        targets: int = json.loads(run.output)["targets"]
        rate = targets / run.seconds
        row(f"`{method}`", targets, run.seconds, rate, run.peak_bytes >> 20)
        return rate

    def part_speed(self) -> None:
        """Both get long enough a text that loading their models is a small part of their time."""
        lines = self.wikipedia(0, 1000).splitlines(keepends=True)
        header("from text to Parquet", "targets", "seconds", "targets a second", "MiB")
        ours = self.targets_a_second(self.options.lexsub, "one-pass", lines)
        theirs = self.targets_a_second(self.options.released, "fused", lines[::100])
        row("ratio", "", "", ours / theirs, "")

    def write_items(self, name: str, items: list[Json]) -> Path:
        path = self.work / f"{name}.jsonl.gz"
        path.write_bytes(gzip.compress("".join(json.dumps(one) + "\n" for one in items).encode()))
        return path

    def train(self, name: str, items: list[Json]) -> list[str]:
        """Trains an adapter and a ranker on `items`, and returns the flags that use them."""
        labels, test_gold = self.write_items(name, items), self.data / "ls07/lst_test.gold"
        adapter, ranker = self.work / f"{name}.safetensors", self.work / f"{name}.json"
        if not ranker.exists():
            senses = [
                "--wordnet",
                self.options.wordnet,
                "--senses",
                self.data / "semcor/semcor.jsonl.gz",
            ]
            senses += [
                "--pretrained",
                self.work / "senses.safetensors",
                "--exclude-lemmas",
                test_gold,
            ]
            subprocess.run(
                [sys.executable, TRAIN_ADAPTER, labels, *senses, "--folds=2", "--out", adapter],
                check=True,
                stdout=sys.stderr,
            )
            folds = [f"--fold-adapter={self.work}/{name}-{fold}.safetensors" for fold in (1, 2)]
            self.lexsub(
                "train",
                "ranker",
                "--method=one-pass",
                "--data",
                labels,
                *folds,
                "--resources",
                self.resources(8),
                "--out",
                ranker,
            )
        return ["--method=one-pass", f"--set=one_pass.adapter={adapter}", f"--ranker={ranker}"]

    def first_guesses(self, items: list[Json], *flags: str | Path) -> list[str]:
        """The lines of `best` answers, which are the first guesses."""
        answers = self.work / "answers.best"
        self.evaluate(
            self.write_items("test", items), "--task=generate", *flags, "--save-answers", answers
        )
        return answers.read_text().splitlines(keepends=True)

    def compare(self, name: str, items: list[Json], ours: list[str], theirs: list[str]) -> None:
        ids, files = (
            {one["id"] for one in items},
            [self.work / "ours.best", self.work / "theirs.best"],
        )
        for file, lines in zip(files, [ours, theirs], strict=True):
            file.write_text(
                "".join(line for line in lines if line.split(" ::")[0].split()[-1] in ids)
            )
        report = self.evaluate(
            self.write_items("test", items), "--answers", files[0], "--against", files[1]
        )
        test = report["comparisons"][str(files[1])]["p_at_1"]
        lead = "{:+.1f} ({:.1f} to {:.1f})".format(test["difference"], *test["interval"])
        row(name, len(items), *with_intervals(report, ["p_at_1"]), test["other"], lead)

    def part_coinco(self) -> None:
        """One story is half of the items, so it is one fold, and all the rest the other."""
        lines = gzip.decompress((self.data / "coinco/coinco_10k.cased.jsonl.gz").read_bytes())
        items = [json.loads(line) for line in lines.splitlines()]
        [(story, _)] = Counter(one["document"] for one in items).most_common(1)
        resources: list[str | Path] = ["--resources", self.resources(8)]
        tested, with_resources, without = [], [], []
        for fold in range(2):
            parts: dict[tuple[bool, bool], list[Json]] = {}
            for one in items:
                lemma_share = zlib.crc32(one["lemma"].encode()[::-1]) % LEMMA_SHARES
                parts.setdefault(
                    ((one["document"] == story) == fold, lemma_share == fold), []
                ).append(one)
            flags = self.train(f"coinco-{fold}", parts[False, False])
            tested += parts[True, True]
            with_resources += self.first_guesses(parts[True, True], *flags, *resources)
            without += self.first_guesses(parts[True, True], *flags)

        # `fused-1` has its embedded ranker, so the fifth that trained it is left out.
        gold = self.coinco.with_suffix(".gold").read_text("latin-1").splitlines()
        seen = {line.split(" ::")[0].split()[-1] for line in gold[1::5]}
        shared = sorted(
            (one for one in tested if one["id"] not in seen), key=lambda one: int(one["id"])
        )
        fused = self.first_guesses(shared, "--method=fused-1", *resources)
        header("`one-pass` on CoInCo, against", "items", "its P@1", "the other's", "its lead")
        self.compare("itself with no resources", tested, with_resources, without)
        self.compare("`fused-1`", shared, with_resources, fused)


def main() -> None:
    arguments = parser(__doc__, ["speed", "coinco"])
    arguments.add_argument(
        "--released", required=True, help="a binary whose `fused` is that method"
    )
    arguments.add_argument("--wordnet", default="/usr/share/wordnet")
    bench = OnePass(arguments.parse_args())
    for part in bench.options.only:
        getattr(bench, f"part_{part}")()


if __name__ == "__main__":
    main()
