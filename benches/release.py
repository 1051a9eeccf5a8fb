#!/usr/bin/env python3
"""Compares a binary with an earlier one: the time that they take, and finishing its work."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.evaluation import Arguments, header, parser, row
from support.measure import Measured, measure
from support.operations import Jobs, verdict

# Enough targets that loading is a small part of each method's time.
TARGETS = {"fast": 60_000, "one-pass": 12_000, "fused": 1800}


class Release(Jobs):
    def side_by_side(self, name: str, job: Arguments) -> None:
        """Runs both binaries at once on one thread each, so that both meet the same machine."""

        def run(binary: str, out: Path) -> Measured:
            return measure(binary, "--quiet", "--json", "run", "--threads=1", *job, "--out", out)

        outs = [self.fresh("released"), self.fresh("ours")]
        with ThreadPoolExecutor() as threads:
            runs = list(threads.map(run, [self.options.released, self.options.lexsub], outs))
        released, ours = (json.loads(one.output)["targets"] / one.cpu_seconds for one in runs)
        row(
            name, released, ours, f"{ours / released:.2f}", runs[1].cpu_seconds, runs[0].cpu_seconds
        )

    def speed(self) -> None:
        header("job", "its targets per CPU-second", "ours", "ratio", "our seconds", "its seconds")
        lines, text = self.wikipedia(0, 5000).splitlines(keepends=True), self.work / "speed.txt"
        for method in self.options.methods:
            # A line has about 30 targets.
            text.write_text("".join(lines[: TARGETS[method] // 30]))
            job: Arguments = ["--input", text, "--resources", self.resources(8)]
            self.side_by_side(f"`{method}` on every word", [f"--method={method}", *job])
        if "fast" in self.options.methods:
            job = ["--method=fast", "--max-targets=10000", "--input", self.tenth(1)]
            self.side_by_side("both resources of a tenth of a shard, and 10,000 targets", job)

    def resume(self) -> None:
        """Kills the earlier binary once it has ranked some targets, and finishes its folder."""
        job: Arguments = ["--method=fast", "--max-targets=10000", "--input", self.tenth(4)]
        released = [self.options.released, "--quiet", "run", "--threads=1", *job]
        whole, half = self.fresh("whole"), self.fresh("half")
        with subprocess.Popen([*released, "--out", half]) as process:
            while len(list(half.glob("_work/tasks/substitute-*"))) < 2 and process.poll() is None:
                time.sleep(0.01)
            process.kill()
        for out in (half, whole):
            self.run(*job, "--out", out)
        header("its killed run, finished by us, against our own")
        row(verdict(self.published(half), self.published(whole)))


def main() -> None:
    arguments = parser(__doc__, ["speed", "resume"])
    arguments.add_argument("--released", required=True, help="the earlier binary")
    arguments.add_argument("--methods", nargs="+", choices=TARGETS, default=list(TARGETS))
    bench = Release(arguments.parse_args())
    for part in bench.options.only:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
