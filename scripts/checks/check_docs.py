#!/usr/bin/env python3
"""Runs the commands of the README, the manual and every --help as they are written.

Each block gets a folder with small files under the names that it uses, and the tiny models of the
tests stand in the cache for the real ones. Run it under scripts/with-s3, with a Python that has the
package lexsub.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow

import seeded_roberta

ROOT = Path(__file__).resolve().parents[2]
TINY_MODELS = ROOT / "tests/fixtures/models"
MODELS = {
    "google/flan-t5-base": "tiny-t5",
    "google/flan-t5-small": "tiny-t5",
    "facebook/bart-large-cnn": "tiny-bart",
    "cross-encoder/stsb-roberta-base": "tiny-bleurt",
    "FacebookAI/roberta-base": "tiny-roberta",
    "sentence-transformers/all-MiniLM-L6-v2": "tiny-bert",
}
FOLDERS = {"paraphraser": "tiny-bart", "bartscore": "tiny-bart", "bleurt": "tiny-bleurt"}
# Commands that are skipped since they need a build, real data or PyTorch, and what runs each.
SKIPPED = {
    "cargo ": "scripts/check-install and .ci/run",
    "scripts/check-install": "itself",
    "pip install .": "scripts/checks/check-wheel",
    "PYTHONPATH=benches ": "itself, on the benchmark data",
    "curl ": "nothing: the checks use no network, and have their own corpus",
    "benches/": "itself, on the benchmark data",
    "scripts/running_text/": "itself, on the benchmark data",
    "scripts/gpu-check": "itself",
    "python3 gpu-bundle/": "itself, with --cpu",
    "scripts/convert_checkpoint.py": "scripts/reference/check_conversion.py",
    "scripts/tune_paraphraser.py": "itself, with PyTorch",
    "scripts/adapter/train.py": "scripts/train-assets",
    "lexsub train lexicon": "scripts/train-assets",
    "lexsub train similar": "scripts/train-assets",
    "lexsub train patterns": "scripts/train-assets",
}
# These guides are also run where `results` was made with another folder's resources.
REUSING_GUIDES = ("senses.md", "synonyms.md", "your-own-data.md")
REUSING = """rm -r results
lexsub run --input corpus.txt --method fast --resources last-week --out results
"""
WORDS = {"bright": "smart", "big": "large", "quick": "fast", "happy": "glad", "odd": "strange"}
WORDS |= {"cold": "chilly", "sad": "unhappy", "rich": "wealthy", "thin": "slim", "old": "aged"}
PREPARATION = """
lexsub annotate corpus.txt | tee train.conllu > dev.conllu
lexsub run --input corpus.txt --method fast --features all --out results
for copy in last-week 2024 2025; do cp -r results $copy; done
lexsub export labels.jsonl --method fast --resources results --out trained
scripts/train_trees.py trained model.txt
lexsub init
sed -i 's|^#input = .*|input = ["corpus/"]|' job.toml
curl -sS --fail -T corpus.txt --aws-sigv4 aws:amz:us-east-1:s3 \\
    -H "x-amz-content-sha256: UNSIGNED-PAYLOAD" \\
    --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" "$AWS_ENDPOINT_URL/lexsub/corpus/a.txt"
"""


def user_files() -> dict[str, str]:
    sentences = [f"The {word} dog barked." for word in WORDS]
    corpus = "\n".join([*sentences, "The large dog barked."] * 5) + "\n"
    labels = [
        {"text": text, "char_start": 4, "char_end": 4 + len(word), "substitutes": [substitute]}
        for text, (word, substitute) in zip(sentences, WORDS.items(), strict=True)
    ]
    reviews = [{"id": id, "label": id % 2, "text": text} for id, text in enumerate(sentences)]
    items = list(enumerate(WORDS.items(), 1))
    instances = "".join(
        f'<lexelt item="{word}.a"><instance id="{id}"><context>The <head>{word}</head> dog .'
        "</context></instance></lexelt>"
        for id, (word, _) in items
    )

    def answers(mark: str, votes: str = "") -> str:
        return "".join(f"{word}.a {id} {mark} {other}{votes}\n" for id, (word, other) in items)

    return {
        **dict.fromkeys(["corpus.txt", "corpus/a.txt", "new.txt"], corpus),
        **dict.fromkeys(["labels.jsonl", "spans.jsonl"], "\n".join(map(json.dumps, labels))),
        **dict.fromkeys(["lst_all.gold", "lst_trial.gold", "lst_test.gold"], answers("::", " 2;")),
        "reviews.jsonl": "\n".join(map(json.dumps, reviews)),
        "lst_all.xml": f"<corpus>{instances}</corpus>",
        "theirs.best": answers("::"),
        "theirs.oot": answers(":::"),
        "sentences.txt": "\n".join(sentences),
        "queries.sql": "SELECT count(*) FROM targets;",
    }


def snapshot(scratch: Path, model: str) -> Path:
    """Where the hub's cache keeps the files of a model."""
    return scratch / f"huggingface/hub/models--{model.replace('/', '--')}/snapshots/main"


def prepare(scratch: Path, lexsub: Path) -> Path:
    """Returns the folder that each block gets a copy of, and sets the environment."""
    folder, programs = scratch / "start", scratch / "bin"
    for name, text in user_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with pyarrow.output_stream(folder / "corpus.txt.zst") as packed:
        packed.write((folder / "corpus.txt").read_bytes())
    for name, tiny in FOLDERS.items():
        (folder / name).symlink_to(TINY_MODELS / tiny)
    (folder / "scripts").symlink_to(ROOT / "scripts")
    (folder / "assets").mkdir()
    shutil.copytree(ROOT / "pipelines", folder / "pipelines")
    for name, tiny in MODELS.items():
        shutil.copytree(TINY_MODELS / tiny, snapshot(scratch, name))
    for name in seeded_roberta.SIZES:
        seeded_roberta.write(name, TINY_MODELS / "tiny-roberta", snapshot(scratch, name))
    programs.mkdir()
    (programs / "lexsub").symlink_to(lexsub.resolve())
    for name in ["sbatch", "kubectl", "systemd"]:
        (programs / name).symlink_to(ROOT / "scripts/checks/stand_ins.py")
    os.environ["PATH"] = f"{programs}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    os.environ |= {"XDG_CACHE_HOME": str(scratch), "HF_HUB_OFFLINE": "1"}
    os.environ |= {"HF_HUB_CACHE": str(scratch / "huggingface/hub"), "CUDA_VISIBLE_DEVICES": ""}
    if fault := run(["bash", "-euo", "pipefail", "-c", PREPARATION], folder):
        sys.exit(fault)
    return folder


def run(command: list[str], folder: Path) -> str | None:
    """Returns the command's output if it failed. Its background processes are stopped."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
        )
        try:
            code = process.wait(900)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
        log.seek(0)
        return f"ended with {code}:\n{log.read()[-1500:]}" if code else None


def help_examples(*command: str) -> Iterator[str]:
    text = subprocess.check_output(["lexsub", *command, "--help"], text=True)
    listed = re.search(r"^Commands:\n((?:  .*\n)+)", text, re.M)
    for name in re.findall(r"^  (\S+)", listed[1] if listed else "", re.M):
        yield from help_examples(*command, name) if name != "help" else []
    examples = text.split("Examples:\n")[1].split("\n\n")[0]
    yield from (
        " ".join(line.split()) for line in re.split(r"^(?=  lexsub )", examples, flags=re.M) if line
    )


def blocks() -> Iterator[tuple[str, str, str]]:
    """Yields the place, the language and the code of each block."""
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        found = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S)
        for number, (language, code) in enumerate(found, 1):
            yield f"{page.name}, block {number}", language, code
            if page.name in REUSING_GUIDES and "--out results" not in code:
                yield f"{page.name}, block {number}, with --resources", language, REUSING + code
    # Some examples use the output of others, so they run in the order of the source file.
    source = (ROOT / "src/cli/examples.rs").read_text()
    lines = sorted(set(help_examples()), key=lambda line: source.index("\n" + line[7:] + "\n"))
    # A server has worked if it is still there a moment later.
    lines = [f"{line} & sleep 2; kill -0 $!" if " cluster " in line else line for line in lines]
    yield "--help", "sh", "\n".join(["rm job.toml", *lines])
    yield "the timer", "sh", "systemd pipelines/schedulers/lexsub.service"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lexsub", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of pages' names")
    options = parser.parse_args()
    blocks_run = shell_lines = faults = 0
    with tempfile.TemporaryDirectory() as scratch:
        start, copy = prepare(Path(scratch), options.lexsub), Path(scratch) / "copy"
        for place, language, code in blocks():
            lines = code.replace("\\\n", " ").splitlines()
            kept = [line for line in lines if not line.startswith(tuple(SKIPPED))]
            if not kept or not place.startswith(tuple(options.only)):
                continue
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(start, copy, symlinks=True)
            shell = ["bash", "-euxo", "pipefail"] if language == "sh" else [sys.executable]
            fault = run([*shell, "-c", "\n".join(kept)], copy)
            print(place, fault or "works", flush=True)
            blocks_run += 1
            shell_lines += len(kept) if language == "sh" else 0
            faults += bool(fault)
    if not blocks_run:
        sys.exit("no block was found")
    print(f"{shell_lines} lines of shell were run.")
    sys.exit(f"{faults} blocks failed" if faults else 0)


if __name__ == "__main__":
    main()
