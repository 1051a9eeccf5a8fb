#!/usr/bin/env python3
"""Measures what the GPU path costs the host, against a driver that only counts. It needs no GPU.

Each job runs on one thread, on a short text and on a long one that starts with it. The counts are
the difference, so they leave out the loading of the models and the first batch.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from support.evaluation import Bench, Json, header, parser, row
from support.measure import measure

DRIVER = Path(__file__).resolve().parent / "support/counting_driver.cpp"
BART = ["--model=facebook/bart-base", "--set=bartscore.model=facebook/bart-base"]
# The paragraphs of the short text, which fill a batch, and of the long one.
SHORT, LONG = 100, 600


class GpuHost(Bench):
    def install_driver(self) -> None:
        folder = self.work / "counting-driver"
        folder.mkdir(exist_ok=True)
        build = ["c++", "-std=c++17", "-O2", "-shared", "-fPIC", str(DRIVER)]
        subprocess.run([*build, "-o", folder / "libcuda.so"], check=True)
        (folder / "libcublasLt.so.13").unlink(missing_ok=True)
        (folder / "libcublasLt.so.13").symlink_to("libcuda.so")
        os.environ["LD_LIBRARY_PATH"] = str(folder)
        os.environ["LEXSUB_COUNTS"] = str(self.work / "counts.json")

    def count(self, paragraphs: int, command: str, flags: list[str]) -> Json:
        """The totals of `probe speed` or of `run` on the start of a shard."""
        text, out = self.work / "host.txt", self.work / "host"
        # To `probe speed`, square brackets would mark targets.
        text.write_text(self.wikipedia(0, paragraphs).translate(str.maketrans("[]", "()")))
        shutil.rmtree(out, ignore_errors=True)
        job = ["probe", "speed", str(text)]
        if command == "run":
            job = ["run", "--json", f"--input={text}", f"--out={out}"]
        run = measure(self.options.lexsub, "--quiet", "--threads=1", "--device=cuda", *job, *flags)
        report, counts = json.loads(run.output), self.work / "counts.json"
        totals: Json = json.loads(counts.read_text()) if counts.exists() else {}
        counts.unlink(missing_ok=True)
        if command == "run":
            return totals | {"targets": report["targets"], "seconds": run.cpu_seconds}
        # The driver never waits, so on one thread the time is all the host's.
        return totals | {"targets": len(report["slots"]), "seconds": report["seconds"]}

    def add_row(self, name: str, command: str, *flags: str) -> float:
        """Returns the host's milliseconds per target."""
        scale = 4 if command == "run" else 1
        short, long = (self.count(size, command, list(flags)) for size in (SHORT, scale * LONG))
        more = {key: long[key] - short[key] for key in long}
        each = {key: value / more["targets"] for key, value in more.items()}
        cells = [""] * 5
        if "launches" in each:
            cells = [f"{each['launches']:.2f}", f"{each['waits']:.3f}", str(more["allocations"])]
            cells += [f"{each[way] / 1000:.1f}" for way in ("uploaded", "downloaded")]
        milliseconds: float = 1000 * each["seconds"]
        row(name, more["targets"], f"{milliseconds:.2f}", *cells)
        return milliseconds


def main() -> None:
    arguments = parser(__doc__, ["fused", "parals-star", "one-pass"])
    arguments.add_argument("--shards", type=int, default=8, help="of the resources")
    options = arguments.parse_args()
    bench = GpuHost(options)
    resources = f"--resources={bench.resources(options.shards)}"
    bench.install_driver()
    counts = ["launches", "waits", "allocations in all", "KB up", "KB down"]
    header("per target", "targets", "host ms", *counts)
    if "fused" in options.only:
        bench.add_row("`fused`, ranking", "probe", "--method=fused")
        bench.add_row("the same, with resources", "probe", "--method=fused", resources)
    if "parals-star" in options.only:
        bench.add_row("`parals-star`, ranking", "probe", "--method=parals-star", *BART)
    if "one-pass" in options.only:
        one_pass, fast = (
            bench.add_row(f"`{method}`, text to Parquet", "run", f"--method={method}", resources)
            for method in ("one-pass", "fast")
        )
        print(f"\n`one-pass` takes {one_pass / fast:.2f} times the host time of `fast`.")


if __name__ == "__main__":
    main()
