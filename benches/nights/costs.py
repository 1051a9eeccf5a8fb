"""Measures what a run costs: bytes for each target, many small files, and memory under a limit."""

import json
import resource
import subprocess
from pathlib import Path

from support.evaluation import header, parser, row
from support.measure import folder_bytes
from support.operations import Jobs


class Costs(Jobs):
    def size(self) -> None:
        """With `one-pass`, and otherwise the default settings. The resources are a shard's."""
        text, out = self.work / "sized.txt", self.work / "sized"
        text.write_text(self.wikipedia(1, 1000))
        job: list[str | Path] = ["--method=one-pass", "--resources", self.resources(1)]
        binaries = {"before": self.options.before, "now": self.options.lexsub}
        for name, binary in binaries.items():
            flags = [*job, "--input", text, "--out", self.fresh(out.name)]
            if not binary:
                continue
            summary = json.loads(subprocess.check_output([binary, "-q", "--json", "run", *flags]))
            tables = json.loads((out / "manifest.json").read_text())["tables"]
            sizes = {table: folder_bytes(out / table) for table in tables}
            sizes["all"] = sum(sizes.values())
            header(f"bytes for each of {summary['targets']} targets", *sizes)
            row(name, *(size / summary["targets"] for size in sizes.values()))

    def files(self) -> None:
        lines = [line[:90] + "\n" for line in self.wikipedia(0, 40_000).splitlines() if line[90:]]
        header("files", "CPU seconds", "published files", "in _work", "MiB there", "rows by SQL")
        for files in [10, 10_000]:
            corpus, out, each = self.fresh("small"), self.fresh("small-out"), 10_000 // files
            corpus.mkdir()
            for at in range(files):
                (corpus / f"{at}.txt").write_text("".join(lines[at * each : (at + 1) * each]))
            took, _ = self.run("--method=fast", "--input", corpus, "--out", out)
            counts = [sum(one.is_file() for one in out.glob(p)) for p in ["[!_]*/*", "_work/**/*"]]
            rows = subprocess.check_output(
                [self.options.with_sql, "sql", out, "SELECT count(*) FROM in_context", "--json"],
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
            )
            work = folder_bytes(out / "_work") >> 20
            row(files, took.cpu_seconds, *counts, work, *json.loads(rows).values())

    def memory(self) -> None:
        prose = " ".join(self.wikipedia(0, 40_000).split())
        texts = {
            "one line of 6 MB": prose[:6_000_000],
            "250,000 lines of one word": "\n".join(prose.split()[:250_000]),
        }
        header("under --memory-limit 320MiB", "MiB without ranking", "MiB with 25,000 targets")
        for name, text in texts.items():
            (self.work / "limited.txt").write_text(text)
            job: list[str | Path] = [
                "--method=fast",
                "--memory-limit=320MiB",
                "--layout=paragraphs",
            ]
            job += ["--input", self.work / "limited.txt", "--out", self.fresh("limited")]
            runs = [self.run(*job, f"--max-targets={most}")[0] for most in [0, 25_000]]
            row(name, *(run.peak_bytes >> 20 for run in runs))


def main() -> None:
    arguments = parser(__doc__, ["size", "files", "memory"])
    arguments.add_argument("--before", help="an earlier binary, to compare the size with")
    arguments.add_argument("--with-sql", default="lexsub", help="a binary that has `sql`")
    bench = Costs(arguments.parse_args())
    for part in bench.options.only:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
