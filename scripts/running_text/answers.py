"""Runs a method on a sample of text, and reads the substitutes of one rank."""

import hashlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

import duckdb

# The characters of a sentence that the labeller sees on each side of the word.
CONTEXT = 80


@dataclass(frozen=True)
class Answer:
    sentence: str
    start: int
    end: int
    # None if the method found no substitute.
    form: str | None
    article: str | None
    probability: float | None
    rank: int = 1
    # The inputs of the calibration: the score as log-odds, and against those of the other ranks.
    logit: float | None = None
    log_softmax: float | None = None

    def shown(self) -> str:
        before, after = self.sentence[: self.start], self.sentence[self.end :]
        if len(before) > CONTEXT:
            before = "…" + before[-CONTEXT:].partition(" ")[2]
        if len(after) > CONTEXT:
            after = after[:CONTEXT].rpartition(" ")[0] + "…"
        article = f"({self.article}) " if self.article else ""
        return f"{before}[{self.sentence[self.start : self.end]} → {article}{self.form}]{after}"

    def key(self) -> str:
        """Names the answer among the labels, which hold none of the text."""
        return hashlib.sha1(self.shown().encode()).hexdigest()[:10]


def run(lexsub: Path, text: Path, out: Path, *flags: str | Path) -> None:
    command = [lexsub, "--quiet", "run", "--features=none", "--input", text, "--out", out, *flags]
    if not (out / "manifest.json").exists():
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def read(out: Path, rank: int = 1) -> list[Answer]:
    query = """
        with scored as (
            select *, ln(score / (1.000001 - score)) as logit,
                logit - ln(sum(exp(logit)) over (partition by target_id)) as log_softmax
            from read_parquet($out || '/substitutes/*.parquet')
            qualify rank = $rank)
        select text, char_start, char_end, scored.form, article, probability,
            $rank, logit, log_softmax
        from read_parquet($out || '/targets/*.parquet')
        join read_parquet($out || '/sentences/*.parquet') using (sentence_id)
        left join scored using (target_id)
        order by target_id"""
    rows = duckdb.execute(query, {"out": str(out), "rank": rank}).fetchall()
    return [Answer(*row) for row in rows]
