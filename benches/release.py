#!/usr/bin/env python3
"""Compares a binary with a released one: their output, their time, and finishing its work."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from evaluation import Arguments, header, parser, row
from measure import Measured, measure
from operations import Jobs, verdict


class Release(Jobs):
    def side_by_side(self, name: str, job: Arguments) -> None:
        """Runs both binaries at once on one thread each, so that both meet the same machine."""

        def run(binary: str, out: Path) -> Measured:
            return measure(binary, "--quiet", "run", "--threads=1", *job, "--out", out)

        outs = [self.fresh("released"), self.fresh("ours")]
        with ThreadPoolExecutor() as threads:
            released, ours = threads.map(run, [self.options.released, self.options.lexsub], outs)
        row(
            name,
            verdict(*map(self.published, outs)),
            f"{ours.seconds:.1f} s against {released.seconds:.1f} s",
            f"{ours.cpu_seconds / released.cpu_seconds:.2f}",
        )

    def shard(self) -> None:
        job: Arguments = ["--method=fast", f"--max-targets={self.options.targets}"]
        self.side_by_side("a shard with fast", [*job, "--input", self.shards()[0]])

    def sample(self) -> None:
        self.side_by_side("the sample with fused", [])

    def methods(self) -> None:
        """Every other built-in method, with the features of every candidate."""
        for method in ["ngram", "delex", "parals", "parals-star"]:
            most = 12 if method.startswith("parals") else 1000
            self.side_by_side(
                f"the sample with {method}",
                [f"--method={method}", "--features=all", f"--max-targets={most}"],
            )

    def resume(self) -> None:
        """Kills the released binary once it has ranked some targets, and finishes its folder."""
        job: Arguments = ["--method=fast", "--max-targets=10000", "--input", self.tenth(4)]
        released = [self.options.released, "--quiet", "--json", "run", "--threads=1", *job]
        whole, half = self.fresh("whole"), self.fresh("half")
        expected = json.loads(subprocess.check_output([*released, "--out", whole]))["stages"]
        with subprocess.Popen([*released, "--out", half]) as process:
            while len(list(half.glob("_work/tasks/substitute-*"))) < 2 and process.poll() is None:
                time.sleep(0.01)
            process.kill()
        done = len(list(half.glob("_work/tasks/*")))
        _, summary = self.run(*job, "--out", half)
        reused = sum(stage["reused"] for stage in summary["stages"].values())
        total = sum(stage["tasks"] for stage in expected.values())
        row(
            "a killed run of the release, finished",
            verdict(self.published(half), self.published(whole)),
            f"{reused} tasks reused of the {done} that were done, and {total} in all",
            "-",
        )


def main() -> None:
    arguments = parser(__doc__, ["shard", "sample", "methods", "resume"])
    arguments.add_argument("--released", required=True, help="the binary of the release")
    arguments.add_argument("--targets", type=int, default=100_000, help="ranked in the shard")
    bench = Release(arguments.parse_args())
    header("job", "tables and indexes", "time", "CPU time, over the release's")
    for part in bench.options.only:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
