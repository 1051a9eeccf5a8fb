"""Helpers for the benchmarks: their common flags, running `lexsub eval`, and Markdown tables."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Arguments = Sequence[str | Path]
SEMEVAL = ["best", "best_mode", "oot", "oot_mode", "p_at_1"]
SWORDS = ["strict_fa", "strict_fc", "lenient_fa", "lenient_fc"]


def parser(description: str | None, parts: list[str]) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that docs/training.md describes")
    arguments.add_argument("work", type=Path, help="keeps the resources")
    arguments.add_argument("--lexsub", default="lexsub", help="the binary")
    arguments.add_argument("--only", nargs="+", choices=parts, default=parts)
    return arguments


class Bench:
    """The base of a benchmark: its options, its data, and ways to run the binary."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.data: Path = options.data
        self.work: Path = options.work
        self.work.mkdir(parents=True, exist_ok=True)
        self.coinco = self.data / "coinco/coinco_10k.preprocessed"
        self.swords = self.data / "swords/swords-v1.1_dev.json.gz"

    def ls07(self, part: str) -> list[str | Path]:
        return [self.data / "ls07/lst_all.xml", "--gold", self.data / f"ls07/lst_{part}.gold"]

    def lexsub(self, *arguments: str | Path) -> str:
        return subprocess.check_output([self.options.lexsub, "--quiet", *arguments], text=True)

    def evaluate(self, *arguments: str | Path) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder) / "report.json"
            self.lexsub("eval", *arguments, "--report", report)
            figures: Json = json.loads(report.read_text())
        return figures

    def wikipedia(self, shard: int, lines: int) -> str:
        path = sorted(self.data.glob("wikipedia/*.txt.zst"))[shard]
        text = subprocess.check_output(["zstd", "-dc", path], text=True)
        return "".join(text.splitlines(keepends=True)[:lines])

    def resources(self, shards: int) -> Path:
        """A folder of resources from so many Wikipedia shards, which is built on first use."""
        folder = self.work / f"shards{shards}"
        if not (folder / "manifest.json").exists():
            inputs = sorted(self.data.glob("wikipedia/*.txt.zst"))[:shards]
            only_resources = ["--method=fast", "--max-targets=0", "--discard-work"]
            self.lexsub("run", *only_resources, "--out", folder, "--input", *inputs)
        return folder


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    text = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(text) + " |", flush=True)


def values(report: Json, names: Iterable[str]) -> list[float]:
    return [report["measures"][name]["value"] for name in names]


def values_of_other(report: Json, system: str, names: Iterable[str]) -> list[float]:
    """The figures of a system that the report was compared with."""
    return [report["comparisons"][system][name]["other"] for name in names]


def differences_from(report: Json, system: str, names: Iterable[str]) -> list[str]:
    """The lead of the report's own system over another in each measure, with its p-value."""
    tests = (report["comparisons"][system][name] for name in names)
    return [f"{test['difference']:+.1f} (p {test['p']:.2g})" for test in tests]


def with_published(ours: Iterable[float], theirs: Iterable[float | None]) -> list[str]:
    """Each of our figures, with the paper's in brackets if it has one."""
    pairs = zip(ours, theirs, strict=True)
    return [f"{a:.1f}" + ("" if b is None else f" ({b})") for a, b in pairs]
