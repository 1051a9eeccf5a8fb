"""Times each query of the SQL cookbook under `--memory-limit 1GiB`, beside DuckDB.

`--shard` is the output of a run on a whole shard. DuckDB reads the same Parquet files, with the
same limit and threads. It cannot read an index, so it gets the n-grams as a Parquet file. Each side
is a new process or connection for each query, and its best of three counts.
"""

import os
import re
import time
from pathlib import Path

import duckdb

from support.evaluation import Bench, header, parser, row
from support.measure import measure

ROOT = Path(__file__).resolve().parents[2]
REPEATS = 3
# The two queries that call our functions, with joins in their place.
FOR_DUCKDB = {
    "ngram_count(substitute)": """
        SELECT DISTINCT word, substitute FROM in_context
        JOIN ngrams s ON s.ngram = lower(substitute) JOIN ngrams w ON w.ngram = lower(word)
        WHERE rank <= 3 AND w.n = 1 AND s.n <= 3 AND s.count > 2 * w.count LIMIT 20""",
    "neighbours_of(": """
        SELECT neighbour, score, count FROM neighbours
        LEFT JOIN ngrams ON ngram = neighbour AND n = 1
        WHERE lemma = 'big' AND pos = 'a' ORDER BY rank LIMIT 10""",
}


def cookbook() -> list[tuple[str, str]]:
    """The title and the text of each query."""
    page = (ROOT / "docs/sql.md").read_text().split("## Cookbook")[1]
    return re.findall(r"(.+):\n\n```sql\n((?s:.+?))```", page)


def duckdb_seconds(query: str, shard: Path, ngrams: Path) -> float:
    view = (ROOT / "benches/peers/in_context.sql").read_text()
    settings = {"threads": str(os.cpu_count()), "memory_limit": "1GiB"}
    with duckdb.connect(config={**settings, "temp_directory": str(ngrams.parent)}) as database:
        for table in ["targets", "sentences", "substitutes", "explanations", "rejects"]:
            database.execute(f"CREATE VIEW {table} AS FROM '{shard}/{table}/*.parquet'")
        database.execute(f"CREATE VIEW neighbours AS FROM '{shard}/neighbours/*.parquet'")
        database.execute(f"CREATE VIEW ngrams AS FROM '{ngrams}'")
        database.execute(f"CREATE VIEW in_context AS {view}")
        database.execute("CREATE SCHEMA old; CREATE VIEW old.in_context AS FROM main.in_context")
        start = time.monotonic()
        database.execute(query).fetchall()
        return time.monotonic() - start


def main() -> None:
    arguments = parser(__doc__, [])
    arguments.add_argument("--shard", type=Path, required=True)
    bench = Bench(arguments.parse_args())
    shard, ngrams = bench.options.shard, bench.work / "ngrams.parquet"
    if not ngrams.exists():
        bench.lexsub("sql", shard, f"COPY (SELECT * FROM ngrams) TO '{ngrams}'")
    command = [bench.options.lexsub, "sql", shard, f"--attach=old={shard}", "--memory-limit=1GiB"]
    header("query", "seconds", "DuckDB's", "ratio", "MiB")
    for title, query in cookbook():
        ours = min((measure(*command, query) for _ in range(REPEATS)), key=lambda run: run.seconds)
        query = next((other for call, other in FOR_DUCKDB.items() if call in query), query)
        theirs = min(duckdb_seconds(query, shard, ngrams) for _ in range(REPEATS))
        figures = (f"{value:.2f}" for value in [ours.seconds, theirs, ours.seconds / theirs])
        row(title, *figures, ours.peak_bytes >> 20)


if __name__ == "__main__":
    main()
