"""Measures the first 100 pairs of `lexsub synonyms` on the third part of the medical articles. Its
rules were chosen on the first two, and on the legal ones."""

import json
from collections import defaultdict

from support.evaluation import Bench, header, parser, row

from .domains import write_corpus
from .labels import require_labels, share


def main() -> None:
    bench = Bench(parser(__doc__, []).parse_args())
    corpus, out = bench.work / "medical.txt", bench.work / "medical"
    if not (out / "manifest.json").exists():
        write_corpus(bench.data, "medical", corpus, part=2)
        bench.lexsub("run", "--input", corpus, "--out", out, "--method=one-pass", "--features=none")
    pairs = [json.loads(line) for line in bench.lexsub("synonyms", out, "--json").splitlines()]
    items = [
        (
            pair["evidence"],
            f"medical: {pair['term']} {'<=>' if pair['mutual'] else '=>'} {pair['synonym']}",
        )
        for pair in pairs[:100]
    ]
    terms = [f"term: {pair['term']}" for pair in pairs[:100]]
    labels = require_labels([item for _, item in items] + terms, bench.work / "synonyms.todo")
    by_evidence = defaultdict(list)
    for evidence, item in items:
        by_evidence[evidence].append(labels[item])
    header(f"the first 100 of {len(pairs)} pairs", "right")
    row("all", share([labels[item] for _, item in items]))
    for evidence, own in by_evidence.items():
        row(evidence, f"{sum(own)} of {len(own)}")
    medical = [labels[item] and labels[term] for (_, item), term in zip(items, terms, strict=True)]
    row("right and medical", sum(medical))
    row("with a phrase", sum(" " in pair["term"] + pair["synonym"] for pair in pairs[:100]))


if __name__ == "__main__":
    main()
