"""Builds the resources of a corpus of so many shards' size, to see how the costs grow.

The corpus is copies of the first shard, each with some letters permuted. Short function words stay,
and most other words are new in each copy, so the vocabulary grows faster than real text's would.
The copies are CoNLL-U, which spares the tagger and the parser: those see one chunk at a time, and
would be most of the time. Every other stage runs.
"""

import random
import subprocess
from pathlib import Path

from support.evaluation import header, parser, row
from support.measure import folder_bytes
from support.operations import Jobs

PERMUTED = b"bcgjklmpquvxyz"
# These control characters stand for the letters in forms and lemmas, so that one translation of a
# whole file changes those and leaves the tags.
MARKS = bytes(range(14, 14 + len(PERMUTED)))


def marked(conllu: bytes) -> bytes:
    table, lines = bytes.maketrans(PERMUTED, MARKS), []
    for line in conllu.split(b"\n"):
        if line[:1].isdigit():
            at, form, lemma, rest = line.split(b"\t", 3)
            line = b"\t".join([at, form.translate(table), lemma.translate(table), rest])
        if not line.startswith(b"#"):
            lines.append(line)
    return b"\n".join(lines)


def write_copy(text: bytes, copy: int, path: Path) -> None:
    letters = bytes(random.Random(copy).sample(PERMUTED, len(PERMUTED)))
    text = text.translate(bytes.maketrans(MARKS, letters))
    subprocess.run(["zstd", "-1", "--quiet", "-o", path], input=text, check=True)


def main() -> None:
    arguments = parser(__doc__, [])
    arguments.add_argument("--shards", type=int, nargs="+", default=[2, 64])
    bench = Jobs(arguments.parse_args())
    parsed = bench.work / "marked.conllu"
    if not parsed.exists():
        parsed.write_bytes(marked(bench.lexsub("annotate", bench.shards()[0]).encode()))
    header("tokens", "core-minutes", "µs a token", "MiB of memory", "GiB spilled", "bytes a token")
    for count in bench.options.shards:
        corpus, out, text = bench.fresh("scaled-corpus"), bench.fresh("scaled"), parsed.read_bytes()
        corpus.mkdir()
        for copy in range(count):
            write_copy(text, copy, corpus / f"{copy}.conllu.zst")
        job = ["--method=fast", "--max-targets=0", "--memory-limit=1GiB"]
        took, summary = bench.run(*job, "--input", corpus, "--out", out)
        (bench.work / f"scaled-{count}.json").write_text(took.output)
        row(
            summary["tokens"],
            took.cpu_seconds / 60,
            f"{1e6 * took.cpu_seconds / summary['tokens']:.2f}",
            took.peak_bytes >> 20,
            took.peak_spill_bytes / 2**30,
            folder_bytes(out / "_work") / summary["tokens"],
        )


if __name__ == "__main__":
    main()
