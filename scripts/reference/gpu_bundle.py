"""Unpacks what the parts of the GPU check share: the binary, the text and the seeded models."""

import lzma
import os
import shutil
import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForMaskedLM, AutoModelForSeq2SeqLM

from reference_paraphraser import seed_model

FOLDER = Path(__file__).resolve().parent
COMMAND_SECONDS = 150
DECODERS = ("flan-t5-small", "bart-base")
# The seeded model that stands in for each scorer's own.
SCORERS = {
    "fused": {
        "one_pass": "roberta-large",
        "paraphraser": "flan-t5-small",
        "masked": "roberta-base",
        "similarity": "all-MiniLM-L6-v2",
    },
    "parals-star": {"paraphraser": "bart-base", "bartscore": "bart-base"},
    "one-pass": {"one_pass": "distilroberta-base"},
}
# Whether a check passed, or None if it could not be made; and what it found.
Outcome = tuple[bool | None, str]


class Bundle:
    def __init__(self, scratch: Path, device: str) -> None:
        self.scratch, self.device, self.on_gpu = scratch, device, device == "cuda"
        self.seeded: dict[str, Any] = {}
        self.binary = scratch / "lexsub"
        self.binary.write_bytes(lzma.decompress((FOLDER / "lexsub.xz").read_bytes()))
        self.binary.chmod(0o755)

    def command(self, *flags: str, device: str | None = None) -> list[str]:
        """A GPU's time is scarce, so there a command that hangs is stopped."""
        limit = ["timeout", str(COMMAND_SECONDS)] if self.on_gpu else []
        return [*limit, str(self.binary), "--quiet", f"--device={device or self.device}", *flags]

    def model(self, name: str) -> Any:
        """The model in PyTorch. Its first use makes its weights."""
        if name not in self.seeded:
            folder = shutil.copytree(
                FOLDER / "models" / name, self.scratch / name, dirs_exist_ok=True
            )
            kind = AutoModelForSeq2SeqLM if name in DECODERS else AutoModelForMaskedLM
            # Seeding on the CPU gives the weights that a trial with --cpu has.
            self.seeded[name] = seed_model(folder, kind).to(self.device)
        return self.seeded[name]

    def model_folder(self, name: str) -> Path:
        self.model(name)
        return self.scratch / name

    def method_flags(self, method: str) -> list[str]:
        models = SCORERS[method].items()
        flags = [f"--set={scorer}.model={self.model_folder(name)}" for scorer, name in models]
        # A seeded paraphraser may never end a word, and would then propose next to nothing.
        flags += ["--set=paraphraser.finish_words=false"] * (method == "parals-star")
        return [f"--method={method}", *flags]

    @cached_property
    def lines(self) -> list[str]:
        text = lzma.decompress((FOLDER / "text.txt.xz").read_bytes()).decode()
        # To `lexsub probe speed`, square brackets would mark targets.
        return text.translate(str.maketrans("[]", "()")).split("\n")

    def text(self, paragraphs: int | None) -> Path:
        """A file with the first paragraphs of the text, or with all."""
        path = self.scratch / f"text-{paragraphs}.txt"
        path.write_text("\n".join(self.lines[:paragraphs]))
        return path

    @cached_property
    def resources(self) -> Path:
        """N-grams and a thesaurus from the whole text, so that their lookups are timed too."""
        out = self.scratch / "resources"
        job = [f"--input={self.text(None)}", f"--out={out}", "--method=fast", "--max-targets=0"]
        subprocess.run(self.command("run", *job), check=True, stdout=subprocess.DEVNULL)
        return out


def offer_pytorchs_cublas() -> None:
    """lexsub looks for cuBLASLt in the active Python environment, which may not be this one."""
    os.environ.setdefault("VIRTUAL_ENV", str(Path(torch.__file__).parents[4]))
