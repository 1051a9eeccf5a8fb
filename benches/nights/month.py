"""Simulates thirty nights with the settings of `pipelines/nightly.toml`, on a corpus of shards.

Each night adds a file, changes an earlier night's, and every third night removes one. The peer is a
run on that night's new and changed files alone, with the same resources. Only the targets of a few
lemmas are ranked, with `fast`, so a night's fixed costs weigh far more than with all targets.
"""

import json
import statistics
from pathlib import Path

from support.evaluation import header, parser, row
from support.measure import folder_bytes
from support.operations import Jobs

NIGHTS = 30
JOB = """method = "fast"
refresh_after = "10%"
keep_rankings = true
bad_files = "keep"
[targets]
lemmas = ["large", "begin", "important", "often", "problem", "show"]
"""


def main() -> None:
    arguments = parser(__doc__, [])
    arguments.add_argument("--shards", type=int, default=8, help="the last gives the new text")
    bench = Jobs(arguments.parse_args())
    corpus, out, job = bench.fresh("month-corpus"), bench.fresh("month"), bench.work / "month.toml"
    corpus.mkdir()
    job.write_text(JOB)
    for shard in bench.shards()[: bench.options.shards - 1]:
        (corpus / shard.name).symlink_to(shard)
    lines = bench.wikipedia(bench.options.shards - 1, 10**9).splitlines(keepends=True)
    each = len(lines) // NIGHTS
    _, summary = bench.run(job, "--input", corpus, "--out", out)

    def resources() -> str:
        manifest = json.loads((out / "manifest.json").read_text())
        return str(manifest["parts"]["substitution"]["details"]["resources"]["content"])

    header("night", "tokens", "seconds", "its new text alone", "ratio", "bytes on disk a token")
    ratios = []
    for night in range(NIGHTS):
        new: list[Path] = [corpus / f"night-{night}.txt"]
        new[0].write_text("".join(lines[night * each : (night + 1) * each]))
        if night:
            new.append(corpus / f"night-{night - 1}.txt")
            new[1].write_text("A line was added.\n" + new[1].read_text())
        if night % 3 == 2:
            (corpus / f"night-{night - 2}.txt").unlink()
        before = resources()
        took, summary = bench.run(job, "--input", corpus, "--out", out)
        size = folder_bytes(out / "_work") / summary["tokens"]
        if resources() != before:
            row(night + 1, summary["tokens"], took.seconds, "a refresh", "", size)
            continue
        alone, _ = bench.run(
            job, "--resources", out, "--out", bench.fresh("alone"), "--input", *new
        )
        ratios.append(took.seconds / alone.seconds)
        row(night + 1, summary["tokens"], took.seconds, alone.seconds, f"{ratios[-1]:.2f}", size)
    row("median and most", "", "", "", f"{statistics.median(ratios):.2f}, {max(ratios):.2f}", "")


if __name__ == "__main__":
    main()
