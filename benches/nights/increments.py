"""Measures incremental runs, hostile input and the time to a first answer. Linux only."""

import gzip
import os
import statistics
import subprocess
import time
from pathlib import Path

import duckdb

from support.evaluation import header, parser, row
from support.operations import Jobs, verdict

RESOURCES_ONLY = ["--method=fast", "--max-targets=0"]
# The stages that read a file's text. In a run without targets, all other stages merge counts.
READING = ["hash files", "split", "annotate", "count pairs", "count n-grams"]


class Nightly(Jobs):
    def increments(self) -> None:
        out, shards = self.fresh("nights"), self.shards()
        seven, before = self.run(*RESOURCES_ONLY, "--out", out, "--input", *shards[:7])
        eight, after = self.run(*RESOURCES_ONLY, "--out", out, "--input", *shards)
        again, _ = self.run(*RESOURCES_ONLY, "--out", out, "--input", *shards)
        for name, facts in after["stages"].items():
            old = before["stages"][name]["tasks"] if name in READING else ""
            row(
                name,
                f"{facts['seconds']:.1f} s",
                f"{facts['reused']} of {facts['tasks']} reused",
                old,
            )
        row(
            "seven shards, then the eighth, then no change",
            *(f"{one.seconds:.1f} s" for one in [seven, eight, again]),
        )
        row("tokens, and the most memory", after["tokens"], f"{seven.peak_bytes >> 20} MiB")

    def at_once(self) -> None:
        """Builds from all shards at once, to compare with `increments`, which must run first.

        The time of the merge is taken as its stages' share of this run.
        """
        out, shards = self.fresh("at-once"), self.shards()
        whole, summary = self.run(*RESOURCES_ONLY, "--out", out, "--input", *shards)
        seconds = {name: facts["seconds"] for name, facts in summary["stages"].items()}
        reading = whole.seconds * sum(seconds[name] for name in READING) / sum(seconds.values())
        row(
            "eight at once",
            f"{whole.seconds:.1f} s",
            verdict(self.published(out), self.published(self.work / "nights")),
        )
        row(
            "an eighth of its reading, plus its merge",
            f"{reading / 8 + whole.seconds - reading:.1f} s",
        )

    def changes(self) -> None:
        corpus, folders = self.tenth(8), [self.fresh("changed"), self.fresh("fresh")]
        job: list[str | Path] = ["--method=fast", "--max-targets=5000", "--input", corpus, "--out"]
        self.run(*job, folders[0])
        (corpus / "2.txt").unlink()
        (corpus / "5.txt").write_text(self.wikipedia(1, 1000))
        for folder in folders:
            self.run(*job, folder)
        tables = self.published(folders[0])["tables"]
        digest = "SELECT count(*), sum(hash(t)::HUGEINT) FROM '{}/{}/*.parquet' t"
        globbed = [
            [duckdb.sql(digest.format(out, name)).fetchall() for name in tables] for out in folders
        ]
        queried = [
            [
                sorted(
                    self.lexsub("sql", out, f"SELECT * FROM {name}", "--format=csv").splitlines()
                )
                for name in tables
            ]
            for out in folders
        ]
        row(
            "a file changed and one removed: by glob, and by SQL",
            verdict(*globbed),
            verdict(*queried),
        )

    def hostile(self) -> None:
        folder = self.fresh("hostile")
        folder.mkdir()
        with (folder / "line.txt").open("wb") as file:
            file.writelines(b"word " * 200_000 for _ in range(1000))
        (folder / "bomb.txt.gz").write_bytes(gzip.compress(b"a b c\n" * 10_000_000) * 1000)
        nested = '{"text": "Deep.", "x": ' + "[" * 5_000_000 + "]" * 5_000_000 + "}"
        (folder / "nested.jsonl").write_text('{"text": "A bright idea."}\n' + nested)
        for path in sorted(folder.iterdir()):
            command = self.command(
                "run", "--method=fast", "--input", path, "--out", self.fresh("refused")
            )
            start = time.monotonic()
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            ) as process:
                _, status, usage = os.wait4(process.pid, 0)
                said = process.communicate()[1].decode().strip()
            code = os.waitstatus_to_exitcode(status)
            row(
                path.name,
                f"{time.monotonic() - start:.1f} s",
                f"{usage.ru_maxrss >> 10} MiB",
                code,
                said,
            )
            path.unlink()

    def latency(self) -> None:
        resources, sentence = self.resources(8), "He was a [bright] boy."
        commands: dict[str, list[str | Path]] = {
            "suggest with fast": ["suggest", sentence, "--method=fast"],
            "the same with resources": [
                "suggest",
                sentence,
                "--method=fast",
                "--resources",
                resources,
            ],
            "suggest with fused": ["suggest", sentence, "--resources", resources],
            "a point query": ["sql", resources, "SELECT count FROM ngrams WHERE ngram = 'of the'"],
        }
        for name, command in commands.items():
            times = []
            for _ in range(7):
                start = time.monotonic()
                self.lexsub(*command)
                times.append(time.monotonic() - start)
            row(name, f"{statistics.median(times):.3f} s", f"at most {max(times):.3f} s")


def main() -> None:
    parts = ["increments", "at_once", "changes", "hostile", "latency"]
    bench = Nightly(parser(__doc__, parts).parse_args())
    header("what", "figures")
    for part in bench.options.only:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
