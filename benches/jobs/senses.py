"""Scores `lexsub senses` against the senses of TWSI and SemCor, as the mean over words."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import duckdb
import numpy
from sklearn.metrics import adjusted_rand_score

from support.evaluation import Bench, header, parser, row

from . import sense_data

Clustering = Sequence[Hashable]


def b_cubed(gold: Clustering, found: Clustering) -> float:
    """The F1 of Bagga and Baldwin (1998)."""
    both, by_gold, by_found = Counter(zip(gold, found, strict=True)), Counter(gold), Counter(found)
    precision = sum(count**2 / by_found[own] for (_, own), count in both.items()) / len(gold)
    recall = sum(count**2 / by_gold[sense] for (sense, _), count in both.items()) / len(gold)
    return 2 * precision * recall / (precision + recall)


def with_interval(values: list[float]) -> str:
    means = numpy.random.default_rng(0).choice(values, (2000, len(values))).mean(axis=1)
    low, high = numpy.percentile(100 * means, [2.5, 97.5])
    return f"{100 * numpy.mean(values):.1f} ({low:.1f} to {high:.1f})"


def score(bench: Bench, name: str, spans: list[sense_data.Span]) -> None:
    file, out = bench.work / f"{name}.jsonl", bench.work / name
    if not (out / "manifest.json").exists():
        file.write_text("".join(json.dumps(span) + "\n" for span in spans))
        job = ["--method=one-pass", "--features=none", f"--resources={bench.resources(1)}"]
        bench.lexsub("run", "--spans", file, "--out", out, *job)
    bench.lexsub("senses", out)
    found = duckdb.sql(
        f"SELECT line, sense FROM '{out}/target_senses/*.parquet' "
        f"JOIN '{out}/targets/*.parquet' USING (target_id) "
        f"JOIN '{out}/sentences/*.parquet' USING (sentence_id) ORDER BY line"
    )
    by_word = defaultdict(list)
    for line, sense in found.fetchall():
        span = spans[line - 1]
        if not sense_data.is_for_tuning(span["lemma"]):
            by_word[span["lemma"], span["pos"]].append((span["sense"], sense))
    words = [list(zip(*uses, strict=True)) for uses in by_word.values()]
    systems: dict[str, list[Clustering]] = {
        "`senses`": [own for _, own in words],
        "one for each word": [[0] * len(gold) for gold, _ in words],
        "one for each occurrence": [range(len(gold)) for gold, _ in words],
    }
    uses = sum(map(len, by_word.values()))
    header(f"{name}: {len(words)} words, {uses} uses", "B-cubed F1", "`senses` leads by", "ARI")
    ours = [b_cubed(gold, own) for gold, own in words]
    for system, clusterings in systems.items():
        pairs = list(zip((gold for gold, _ in words), clusterings, strict=True))
        scores = [b_cubed(gold, own) for gold, own in pairs]
        lead = [a - b for a, b in zip(ours, scores, strict=True)]
        rand = [adjusted_rand_score(gold, own) for gold, own in pairs if len(set(gold)) > 1]
        row(system, with_interval(scores), with_interval(lead), with_interval(rand))


def main() -> None:
    bench = Bench(parser(__doc__, []).parse_args())
    score(bench, "twsi", sense_data.twsi(bench.data))
    score(bench, "semcor", sense_data.semcor(bench.data))


if __name__ == "__main__":
    main()
