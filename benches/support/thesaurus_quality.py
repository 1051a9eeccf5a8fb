"""Measures how well a thesaurus agrees with human judgements, for corpus.py."""

from pathlib import Path

import duckdb


def gold_coverage(resources: Path, gold: Path, top: int) -> float:
    """The percentage of the votes for single-word substitutes that the top neighbours hold."""
    table = duckdb.read_parquet(str(resources / "neighbours" / "*.parquet"))
    neighbours = set(table.filter(f"rank <= {top}").select("lemma, pos, neighbour").fetchall())
    held = votes = 0
    for line in filter(str.strip, gold.read_text(errors="replace").splitlines()):
        head, answers = line.split("::")
        lemma, *_, tag = head.strip().rsplit(" ", 1)[0].lower().split(".")
        for answer in filter(str.strip, answers.split(";")):
            word, _, count = answer.strip().rpartition(" ")
            if " " not in word:
                votes += int(count)
                held += int(count) * ((lemma, tag.replace("j", "a"), word.lower()) in neighbours)
    return 100 * held / votes


def spearman(resources: Path, pairs: Path) -> float:
    """The rank correlation of human similarity scores with the number of shared contexts.

    Each pair of words is taken in the part of speech where that number is greatest.
    """
    query = """
        WITH pairs AS (FROM read_csv($pairs, names = ['a', 'b', 'human'], header = false)),
        contexts AS (
            FROM read_parquet($contexts) WHERE lemma IN (SELECT unnest([a, b]) FROM pairs)
        ),
        shared AS (
            SELECT a, b, x.pos, count(*) AS n FROM (SELECT DISTINCT a, b FROM pairs)
            JOIN contexts x ON x.lemma = a
            JOIN contexts y ON y.lemma = b AND y.pos = x.pos AND y.context = x.context GROUP BY ALL
        ),
        scored AS (
            SELECT human, coalesce(max(n), 0) AS ours FROM pairs LEFT JOIN shared USING (a, b)
            GROUP BY a, b, human
        )
        SELECT corr(x, y) FROM (
            SELECT rank() OVER (ORDER BY human) + count(*) OVER (PARTITION BY human) / 2 AS x,
                   rank() OVER (ORDER BY ours) + count(*) OVER (PARTITION BY ours) / 2 AS y
            FROM scored
        )
    """
    files = {"pairs": str(pairs), "contexts": str(resources / "contexts" / "*.parquet")}
    return float(duckdb.execute(query, files).fetchall()[0][0])
