"""Builds the resources of the eight shards, and of a corpus several times their size.

The larger corpus is copies of the shards. Each copy has its capitals and digits permuted, so its
names and numbers are new words, and the vocabulary grows faster than that of real text would.
"""

import random
import string
import subprocess
from pathlib import Path

from support.evaluation import header, parser, row
from support.measure import folder_bytes
from support.operations import Jobs


def write_copy(shard: Path, copy: int, folder: Path) -> None:
    text, draw = subprocess.check_output(["zstd", "-dc", shard]), random.Random(copy).sample
    for signs in [string.ascii_uppercase.encode(), string.digits.encode()]:
        text = text.translate(bytes.maketrans(signs, bytes(draw(signs, len(signs)))))
    (folder / f"{copy}-{shard.stem}").write_bytes(text)


def main() -> None:
    arguments = parser(__doc__, [])
    arguments.add_argument("--shards", type=int, nargs="+", default=[8, 80])
    bench = Jobs(arguments.parse_args())
    header("tokens", "core-minutes", "µs a token", "MiB of memory", "GiB spilled", "bytes a token")
    for count in bench.options.shards:
        corpus, out, shards = bench.fresh("scaled-corpus"), bench.fresh("scaled"), bench.shards()
        corpus.mkdir()
        for at in range(count):
            write_copy(shards[at % len(shards)], at // len(shards), corpus)
        job = ["--method=fast", "--max-targets=0", "--memory-limit=1GiB"]
        took, summary = bench.run(*job, "--input", corpus, "--out", out)
        tokens = summary["tokens"]
        row(
            tokens,
            took.cpu_seconds / 60,
            1e6 * took.cpu_seconds / tokens,
            took.peak_bytes >> 20,
            took.peak_spill_bytes / 2**30,
            folder_bytes(out / "_work") / tokens,
        )
        (bench.work / f"scaled-{count}.json").write_text(took.output)


if __name__ == "__main__":
    main()
