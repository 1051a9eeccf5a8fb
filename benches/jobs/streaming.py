"""Measures `rewrite`, `synonyms` and `senses` on some rows, and on ten times as many.

`--shard` is the output of a run on a whole shard. The smaller folder is a tenth of its files.
"""

import json
import shutil
from pathlib import Path

from support.evaluation import Bench, header, parser, row
from support.measure import measure


def tenth_of(folder: Path, out: Path) -> Path:
    """A copy of an output folder whose manifest lists about a tenth of each table's files."""
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["tables"] = {name: files[::10] for name, files in manifest["tables"].items()}
    manifest["indexes"] = {}
    shutil.rmtree(out, ignore_errors=True)
    for file in (file for files in manifest["tables"].values() for file in files):
        (out / file["path"]).parent.mkdir(parents=True, exist_ok=True)
        (out / file["path"]).hardlink_to(folder / file["path"])
    (out / "manifest.json").write_text(json.dumps(manifest))
    return out


def table_bytes(folder: Path) -> int:
    tables = json.loads((folder / "manifest.json").read_text())["tables"]
    return sum(file["bytes"] for name in ["substitutes", "tokens"] for file in tables[name])


def main() -> None:
    arguments = parser(__doc__, [])
    arguments.add_argument("--shard", type=Path, required=True)
    bench = Bench(arguments.parse_args())
    texts = [bench.work / f"{lines}.txt" for lines in [1500, 15000]]
    for text in texts:
        text.write_text(bench.wikipedia(0, int(text.stem)))
    folders = [tenth_of(bench.options.shard, bench.work / "tenth"), bench.options.shard]
    out = f"--out={bench.work / 'streamed.txt'}"
    jobs = {
        "rewrite": (texts, [text.stat().st_size for text in texts], ["--method=fast", out]),
        "synonyms": (folders, list(map(table_bytes, folders)), [out]),
        "senses": (folders, list(map(table_bytes, folders)), []),
    }
    header("", "times the input", "seconds", "times as long", "MiB")
    for name, (inputs, sizes, flags) in jobs.items():
        small, large = (
            measure(bench.options.lexsub, name, one, "--quiet", *flags) for one in inputs
        )
        seconds = f"{small.seconds:.1f} and {large.seconds:.1f}"
        memory = f"{small.peak_bytes >> 20} and {large.peak_bytes >> 20}"
        row(f"`{name}`", sizes[1] / sizes[0], seconds, large.seconds / small.seconds, memory)


if __name__ == "__main__":
    main()
