#!/usr/bin/env python3
"""Benchmarks the annotator, the n-gram index and the thesaurus beside their peers. Linux only.

DATA holds wikipedia/*.txt.zst, treebank/, ls07/ and wordsim/, as docs/training.md describes.
"""

import argparse
import contextlib
import json
import shutil
import subprocess
import sys
import time
import unicodedata
from pathlib import Path
from typing import Any

import duckdb

from support.measure import Measured, folder_bytes, measure
from support.thesaurus_quality import gold_coverage, spearman

PEERS = Path(__file__).resolve().parent / "peers"
THREADS = 2
PARTS = ["annotator", "ngrams", "thesaurus", "scale", "quality"]


def row(name: str, ours: str, peer: str = "", ratio: float | None = None) -> None:
    print(f"| {name} | {ours} | {peer} | {'' if ratio is None else f'{ratio:.2f}'} |", flush=True)


def mib(size: int) -> str:
    return f"{size / 2**20:,.0f} MiB"


def run_duckdb(script: str, folder: Path, variables: dict[str, Any]) -> float:
    folder.mkdir()
    database = duckdb.connect(config={"threads": THREADS})
    database.execute("SET enable_progress_bar = false")
    for name, value in variables.items():
        database.execute(f"SET VARIABLE {name} = ?", [value])
    with contextlib.chdir(folder), database:
        start = time.monotonic()
        database.execute((PEERS / script).read_text())
        return time.monotonic() - start


def count_differences(ours: str, theirs: str) -> int:
    """The number of rows that only one of two queries gives."""
    both = f"SELECT *, 1 AS side FROM ({ours}) UNION ALL SELECT *, -1 FROM ({theirs})"
    unmatched = f"SELECT * EXCLUDE (side), sum(side) AS surplus FROM ({both}) GROUP BY ALL"
    return int(
        duckdb.sql(f"SELECT count(*) FROM ({unmatched}) WHERE surplus <> 0").fetchall()[0][0]
    )


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.data: Path = options.data.resolve()
        self.work: Path = options.work.resolve()
        self.shards = sorted(self.data.glob("wikipedia/*.txt.zst"))
        self.work.mkdir(parents=True, exist_ok=True)

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def lexsub(self, *arguments: str | Path, threads: int = THREADS) -> Measured:
        return measure(self.options.lexsub, "--quiet", "--json", f"--threads={threads}", *arguments)

    def lines(self, shard: Path) -> list[bytes]:
        return subprocess.check_output(["zstd", "-dc", shard]).splitlines(keepends=True)

    def parsed(self) -> Path:
        """A file with the first shard as CoNLL-U, which is written on first use."""
        path = self.work / "parsed.conllu"
        if not path.exists():
            path.write_text(self.lexsub("annotate", self.shards[0]).output)
        return path

    def annotator(self) -> None:
        test = self.data / "treebank" / "en_ewt-ud-test.conllu.gz"
        accuracy = json.loads(self.lexsub("train", "annotator", "--test", test).output)
        row("EWT test", ", ".join(f"{name} {value:.2f}" for name, value in accuracy.items()))
        text = self.work / "annotate.txt"
        text.write_bytes(b"".join(self.lines(self.shards[0])[:2000]))
        ours = self.lexsub("annotate", text, threads=1)
        tokens = sum(line[:1].isdigit() for line in ours.output.splitlines())
        theirs = float(measure(self.options.spacy_python, PEERS / "spacy_peer.py", text).output)
        rates = f"{tokens / ours.cpu_seconds:,.0f}", f"spaCy {tokens / theirs:,.0f}"
        row(f"tokens per CPU-second, on {tokens:,}", *rates, theirs / ours.cpu_seconds)

    def ngrams(self) -> None:
        text, index, peer = (
            self.work / "tokenised.txt",
            self.fresh("ngrams"),
            self.fresh("ngrams-peer"),
        )
        # The text is normalised as the index would do it, so neither side has that work to do.
        plain = str.maketrans("‘’ʼ“”„‐‑", "'''\"\"\"--")
        blocks = (block.split("\n") for block in self.parsed().read_text().strip().split("\n\n"))
        sentences = (
            " ".join(line.split("\t")[1] for line in block if line[0] != "#") for block in blocks
        )
        text.write_text(
            unicodedata.normalize("NFC", "\n".join(sentences).translate(plain).lower()) + "\n"
        )

        ours = self.lexsub("ngrams", "build", text, "--pretokenized", "--out", index)
        theirs = run_duckdb("ngrams.sql", peer, {"input": str(text)})
        row(
            "n-gram build", f"{ours.seconds:.1f} s", f"DuckDB {theirs:.1f} s", theirs / ours.seconds
        )
        distinct = sum(json.loads(ours.output)["ngrams"])
        sizes = folder_bytes(index / "ngrams") / distinct, folder_bytes(peer) / distinct
        row(
            f"bytes per n-gram, of {distinct:,}",
            f"{sizes[0]:.2f}",
            f"DuckDB {sizes[1]:.2f}",
            sizes[1] / sizes[0],
        )

        export, differences = self.fresh("web1t"), 0
        self.lexsub("ngrams", "export", index, "--out", export)
        for order in range(1, 6):
            files, columns = (
                export / f"{order}gms" / ("vocab.gz" if order == 1 else "*.gz"),
                "abcde"[:order],
            )
            layout = "columns = {ngram: 'VARCHAR', n: 'BIGINT'}, delim = '\t', quote = ''"
            joins = "".join(
                f" JOIN '{peer}/vocabulary.parquet' v{c} ON v{c}.id = {c}" for c in columns
            )
            words = ", ".join(f"v{column}.word" for column in columns)
            differences += count_differences(
                f"FROM read_csv('{files}', {layout}, auto_detect = false)",
                f"SELECT concat_ws(' ', {words}), n FROM '{peer}/{order}.parquet' {joins}",
            )
        row("n-gram counts that differ from DuckDB's", str(differences))

    def thesaurus(self) -> None:
        built, peer = self.fresh("thesaurus"), self.fresh("thesaurus-peer")
        ours = self.lexsub("thesaurus", "build", self.parsed(), "--out", built)
        parses = {"input": str(self.parsed())}
        theirs = run_duckdb("thesaurus.sql", peer, json.loads(ours.output)["settings"] | parses)
        row(
            "thesaurus build",
            f"{ours.seconds:.1f} s",
            f"DuckDB {theirs:.1f} s",
            theirs / ours.seconds,
        )
        tables = f"FROM '{built}/neighbours/*.parquet'", f"FROM '{peer}/neighbours.parquet'"
        row(
            f"neighbours that differ from DuckDB's, of {len(duckdb.sql(tables[0])):,}",
            str(count_differences(*tables)),
        )

    def build_both(self, inputs: list[Path], out: Path, threads: int, limit: str) -> Measured:
        flags = ("--method=fast", "--max-targets=0", f"--memory-limit={limit}")
        return self.lexsub("run", *flags, "--out", out, "--input", *inputs, threads=threads)

    def scale(self) -> None:
        def checksums(out: Path) -> list[str]:
            manifest = json.loads((out / "manifest.json").read_text())
            folders = [*manifest["indexes"].values(), *manifest["tables"].values()]
            return [file["checksum"] for folder in folders for file in folder]

        tenth, whole = self.work / "tenth.txt", self.fresh("whole")
        tenth.write_bytes(
            b"".join(
                line for lines in map(self.lines, self.shards) for line in lines[: len(lines) // 10]
            )
        )
        two, one = (self.build_both([tenth], self.fresh(f"tenth-{n}"), n, "1GiB") for n in (2, 1))
        row(
            "a tenth of the corpus, two threads",
            f"{two.seconds:.0f} s",
            f"one thread {one.seconds:.0f} s",
            one.seconds / two.seconds,
        )
        full = self.build_both(self.shards, whole, THREADS, "1GiB")
        tokens = [json.loads(run.output)["tokens"] for run in (full, two)]
        costs = [1e6 * run.seconds / count for run, count in zip((full, two), tokens, strict=True)]
        row(
            f"µs per token, on {tokens[0]:,}",
            f"{costs[0]:.2f}",
            f"a tenth {costs[1]:.2f}",
            costs[0] / costs[1],
        )
        row(
            "under 1GiB: peak memory; spill",
            f"{mib(full.peak_bytes)}; {mib(full.peak_spill_bytes)}",
        )
        tasks = whole / "_work" / "tasks"
        counts = [
            mib(folder_bytes(*tasks.glob(f"count-{kind}-*"))) for kind in ("n-grams", "pairs")
        ]
        row("per-input counts: n-grams; pairs", "; ".join(counts))
        published = folder_bytes(whole) - folder_bytes(tasks)
        row(
            "disk: published; intermediate",
            f"{mib(published)}; {mib(folder_bytes(tasks) - published)}",
        )

        # Merging again from the per-input counts, in the least memory, makes the sorts spill.
        before = checksums(whole)
        for stage in ("merge", "index", "prune", "invert", "find-neighbours", "write"):
            for task in tasks.glob(f"{stage}-*"):
                shutil.rmtree(task)
        least = self.build_both(self.shards, whole, 1, "320MiB")
        row(
            "merged again under 320MiB: peak memory; spill",
            f"{mib(least.peak_bytes)}; {mib(least.peak_spill_bytes)}",
        )
        same = before == checksums(whole) and checksums(self.work / "tenth-1") == checksums(
            self.work / "tenth-2"
        )
        row("byte-identical across threads and limits", "yes" if same else "NO")

    def quality(self) -> None:
        whole = self.work / "whole"
        self.build_both(self.shards, whole, THREADS, "1GiB")
        for top, published in ((50, 48.5), (200, 62.2)):
            held = gold_coverage(whole, self.data / "ls07" / "lst_all.gold", top)
            row(
                f"LS07 votes in the top {top} neighbours",
                f"{held:.1f}%",
                f"Lin (1998) {published}%",
            )
        row(
            "SimLex-999, Spearman",
            f"{spearman(whole, self.data / 'wordsim' / 'EN-SIMLEX-999.txt'):.3f}",
        )
        text = self.work / "lookups.txt"
        text.write_bytes(b"".join(self.lines(self.shards[0])[:600]))
        found = json.loads(self.lexsub("probe", "lookups", whole, text, threads=1).output)
        row(
            f"warm lookups per second, of {found['lookups']:,}",
            f"{found['lookups'] / found['seconds']:,.0f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK", help="a scratch folder with 20 GB free")
    parser.add_argument("--lexsub", default="lexsub", help="a release build")
    parser.add_argument("--spacy-python", default=sys.executable, help="has en_core_web_sm")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    benchmark = Benchmark(options)
    print("| | lexsub | beside | ratio |\n| --- | --- | --- | --- |")
    for part in options.only:
        getattr(benchmark, part)()


if __name__ == "__main__":
    main()
