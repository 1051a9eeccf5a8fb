#!/usr/bin/env python3
"""Checks that Lucene's own parser reads from `lexsub synonyms` the pairs that its table has, also
where a term holds the format's own marks. It needs Java and Debian's liblucene8-java.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

JARS = [f"/usr/share/java/lucene-{name}-8*.jar" for name in ["core", "analyzers-common"]]
READER = Path(__file__).with_name("lucene") / "ReadSynonyms.java"
TERMS = ["2,4-d", "a => b", "#tag", "c#", "back\\slash", "ends in\\", "a\\,b", "café au lait", "=>"]


def awkward_run(lexsub: Path, folder: Path) -> Path:
    """A run in which each of `TERMS` is a target, and a substitute of the next."""
    with (folder / "spans.jsonl").open("w") as file:
        for term, other in zip(TERMS, TERMS[1:] + TERMS[:1], strict=True):
            span = {"text": "The thing is here.", "char_start": 4, "char_end": 9, "pos": "n"}
            print(json.dumps(span | {"lemma": term, "candidates": [other]}), file=file)
    job = ["--method=fast", f"--spans={folder}/spans.jsonl", f"--out={folder}/out"]
    subprocess.run([lexsub, "run", "--quiet", *job], check=True, stdout=subprocess.DEVNULL)
    return folder / "out"


def check(command: list[str | Path], file: Path) -> set[tuple[str, ...]]:
    """Returns the mappings, which must be the same for Lucene as in the table."""
    subprocess.run([*command, "--out", file], check=True)
    expected: set[tuple[str, ...]] = set()
    for pair in map(json.loads, subprocess.check_output([*command, "--json"]).splitlines()):
        both = (pair["term"], pair["synonym"])
        expected |= {both, both[::-1]} if pair["mutual"] else {both}
    jars = ":".join(str(jar) for pattern in JARS for jar in Path("/").glob(pattern[1:]))
    read = subprocess.check_output(["java", "-cp", jars, READER, file]).decode()
    found = {tuple(line.split("\t")) for line in read.splitlines()}
    found = {pair for pair in found if pair[0] != pair[1]}
    assert found == expected, found ^ expected
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lexsub", type=Path, required=True)
    parser.add_argument("more", type=Path, nargs="*", help="output folders to check as well")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out, file = awkward_run(options.lexsub, Path(scratch)), Path(scratch) / "synonyms.txt"
        lenient = ["--min-probability=0", "--min-support=0"]
        found = check([options.lexsub, "synonyms", out, *lenient], file)
        assert {pair[0] for pair in found} >= set(TERMS), found
        for folder in options.more:
            print(len(check([options.lexsub, "synonyms", folder], file)), "mappings agree")


if __name__ == "__main__":
    main()
