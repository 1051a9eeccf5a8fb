"""The GPU check's benchmark: the device's ceiling, ParaLS* beside transformers, and `fused`.

Seeded weights would propose nonsense, so ParaLS* replays the words that the real bart-base
proposed when the bundle was made. Both sides find the likeliest first tokens, and then run that
tree of words and their lookahead. `fused` does about as much work whatever its models say, and
runs on the prose of the manual, without n-grams or a thesaurus.
"""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM

from probe import Json, probe
from transformers_peer import BatchedPeer

FIRST_TOKENS = 50


class SpeedBenchmark:
    def __init__(self, command: list[str], device: str, bundle: Path, models: Path) -> None:
        self.on_gpu = device == "cuda"
        self.device, self.bundle, self.models = device, bundle, models
        self.command = [*command, "--precision", "bf16" if self.on_gpu else "f32"]
        self.dtype = torch.bfloat16 if self.on_gpu else torch.float32
        self.ceiling = float("nan")

    def ask(self, *arguments: str) -> Any:
        return json.loads(subprocess.check_output([*self.command, "probe", *arguments]))

    def seconds(self, work: Any) -> float:
        """The time that `work` takes. On a GPU, an untimed run warms it up first."""
        for _ in range(1 + self.on_gpu):
            start = time.perf_counter()
            work()
            if self.on_gpu:
                torch.cuda.synchronize()
        return time.perf_counter() - start

    def describe(self, run: Json) -> str:
        count, seconds = len(run["slots"]), run["seconds"]
        return (
            f"{count / seconds:.1f} targets/s, {run['operations'] / count / 1e9:.1f} GFLOP and "
            f"{run['bytes'] / count / 1e6:.0f} MB each, "
            f"{run['operations'] / seconds / self.ceiling:.0%} of the ceiling"
        )

    def ceilings(self) -> tuple[bool, str]:
        """Measures the peak rate of matrix products, ours and PyTorch's, and of memory copies."""
        shape = (16384 if self.on_gpu else 256, 768, 3072)
        rows, weights = (
            torch.rand(size, shape[1], device=self.device).to(self.dtype) for size in shape[::2]
        )
        seconds_each = self.seconds(lambda: [(rows @ weights.T).shape for _ in range(10)]) / 10
        theirs = 2 * rows.numel() * shape[2] / seconds_each
        ours = self.ask("product", *map(str, shape))
        self.ceiling = max(ours, theirs)
        block = torch.zeros(1 << (28 if self.on_gpu else 24), device=self.device)
        bandwidth = 2 * 4 * block.numel() / self.seconds(block.clone)
        return (
            True,
            f"products at {ours / 1e12:.2f} TFLOP/s, PyTorch's at {theirs / 1e12:.2f}; "
            f"memory at {bandwidth / 1e9:.0f} GB/s",
        )

    def parals_star(self) -> tuple[bool, str]:
        recorded = json.loads((self.bundle / "recorded.json").read_text())["slots"]
        recorded = [slot for slot in recorded if slot["candidates"]]
        # A number before each copy keeps either side from sharing work between copies.
        slots = [
            slot | {"before": f"{copy}. {slot['before']}"}
            for copy in range(40)
            for slot in recorded
        ]
        slots = slots if self.on_gpu else slots[:12]
        folder = self.models / "bart-base"
        settings = {"model": str(folder), "first_tokens": FIRST_TOKENS}
        settings |= dict.fromkeys(["finish_words", "hide_suffix", "agree_article"], False)
        ours = probe(self.command, "decode", settings, slots)

        model = AutoModelForSeq2SeqLM.from_pretrained(
            folder, dtype=self.dtype, attn_implementation="sdpa"
        )
        peer, theirs = (
            BatchedPeer(model.to(self.device), folder / "tokenizer.json", FIRST_TOKENS),
            [],
        )

        def run(group_size: int) -> float:
            return self.seconds(
                lambda: theirs.append(torch.inference_mode()(peer.score)(slots, group_size))
            )

        seconds = min(map(run, (16, 64, 256) if self.on_gpu else (16,)))
        totals = [
            one["log_prob"] + one["lookahead"] for slot in ours["slots"] for one in slot["scores"]
        ]
        gap = max(abs(a - b) for a, b in zip(totals, theirs[-1], strict=True))
        ratio = (
            f"{seconds / ours['seconds']:.1f} times transformers, whose scores differ by {gap:.0e}"
        )
        # In transformers, bf16 rounds the logits and the residual too.
        return gap <= (1.5 if self.on_gpu else 1e-3), f"{self.describe(ours)}; {ratio}"

    def fused(self) -> tuple[bool, str]:
        lines = (self.bundle / "running.txt").read_text().splitlines()
        text = self.models / "running.txt"
        text.write_text("\n".join(lines if self.on_gpu else lines[:1]))
        roles = {
            "paraphraser": "flan-t5-base",
            "masked": "roberta-base",
            "similarity": "all-MiniLM-L6-v2",
        }
        flags = [f"--set={role}.model={self.models / name}" for role, name in roles.items()]
        run = self.ask("speed", str(text), *flags)
        return all(slot["candidates"] for slot in run["slots"]), self.describe(run)
