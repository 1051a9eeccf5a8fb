"""The GPU check's benchmark: the device's ceiling, generation beside transformers, and each method.

Seeded weights would propose nonsense, so generation replays the words that the real bart-base
proposed when the bundle was made. Both sides find the likeliest first tokens, and then run that
tree of words and their lookahead. The whole methods rank whatever their seeded models propose.
"""

import json
import resource
import subprocess
import time
from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM

from gpu_bundle import FOLDER, Bundle, Outcome
from probe import Json, probe
from transformers_peer import BatchedPeer

FIRST_TOKENS = 50
# The copies of the recorded slots that lexsub gets, and how many of those transformers gets.
COPIES, PEER_COPIES = 160, 40
PARAGRAPHS = {"fused": 2000, "parals-star": 300}
COLUMNS = ("job", "targets", "targets a second", "GFLOP per target", "TFLOP/s", "remark")


class SpeedBenchmark:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.device, self.on_gpu = bundle, bundle.device, bundle.on_gpu
        self.command = bundle.command(f"--precision={'bf16' if self.on_gpu else 'f32'}")
        self.dtype = torch.bfloat16 if self.on_gpu else torch.float32
        self.rows: list[str] = []

    def ask(self, *arguments: str) -> Any:
        return json.loads(subprocess.check_output([*self.command, *arguments]))

    def seconds(self, work: Callable[[], object]) -> float:
        """The time that `work` takes. On a GPU, an untimed run warms it up first."""
        for _ in range(1 + self.on_gpu):
            start = time.perf_counter()
            work()
            if self.on_gpu:
                torch.cuda.synchronize()
        return time.perf_counter() - start

    def add_row(self, job: str, targets: int, run: Json, remark: str = "") -> str:
        seconds, operations = run["seconds"], run.get("operations")
        work = ["", ""]
        if operations:
            work = [f"{operations / targets / 1e9:.0f}", f"{operations / seconds / 1e12:.0f}"]
        cells = [job, f"{targets:,}", f"{targets / seconds:,.0f}", *work, remark]
        self.rows.append(f"| {' | '.join(cells)} |")
        return self.rows[-1]

    def table(self) -> str:
        header = [f"| {' | '.join(COLUMNS)} |", "| --- " * len(COLUMNS) + "|"]
        return "\n".join(header + self.rows if self.rows else [])

    def ceilings(self) -> Outcome:
        """Measures the peak rate of matrix products, ours and PyTorch's, and of memory copies."""
        shape = (16384 if self.on_gpu else 256, 768, 3072)
        rows, weights = (
            torch.rand(size, shape[1], device=self.device).to(self.dtype) for size in shape[::2]
        )
        seconds_each = self.seconds(lambda: [(rows @ weights.T).shape for _ in range(10)]) / 10
        theirs = 2 * rows.numel() * shape[2] / seconds_each
        ours = self.ask("probe", "product", *map(str, shape))
        block = torch.zeros(1 << (28 if self.on_gpu else 24), device=self.device)
        bandwidth = 2 * 4 * block.numel() / self.seconds(block.clone)
        return (
            True,
            f"products at {ours / 1e12:.2f} TFLOP/s, PyTorch's at {theirs / 1e12:.2f}; "
            f"memory at {bandwidth / 1e9:.0f} GB/s",
        )

    def generation(self) -> Outcome:
        recorded = json.loads((FOLDER / "recorded.json").read_text())["slots"]
        recorded = [slot for slot in recorded if slot["candidates"]]
        # A number before each copy keeps either side from sharing work between copies.
        slots = [
            slot | {"before": f"{copy}. {slot['before']}"}
            for copy in range(COPIES)
            for slot in recorded
        ]
        slots = slots if self.on_gpu else slots[:12]
        shared = slots[: PEER_COPIES * len(recorded)]
        folder = self.bundle.model_folder("bart-base")
        settings = {"model": str(folder), "first_tokens": FIRST_TOKENS}
        settings |= dict.fromkeys(["finish_words", "hide_suffix", "agree_article"], False)
        ours = probe(self.command, "decode", settings, slots)

        model = AutoModelForSeq2SeqLM.from_pretrained(
            folder, dtype=self.dtype, attn_implementation="sdpa"
        )
        peer = BatchedPeer(model.to(self.device), folder / "tokenizer.json", FIRST_TOKENS)
        theirs: list[list[float]] = []

        def run(group_size: int) -> float:
            return self.seconds(
                lambda: theirs.append(torch.inference_mode()(peer.score)(shared, group_size))
            )

        peer_rate = len(shared) / min(map(run, (64, 256, 1024) if self.on_gpu else (16,)))
        torch.cuda.empty_cache()
        scores = (one for slot in ours["slots"][: len(shared)] for one in slot["scores"])
        totals = [one["log_prob"] + one["lookahead"] for one in scores]
        gap = max(abs(a - b) for a, b in zip(totals, theirs[-1], strict=True))
        ratio = len(slots) / ours["seconds"] / peer_rate
        remark = f"{ratio:.1f} times transformers' {peer_rate:,.0f}"
        row = self.add_row("`parals-star`, generation", len(slots), ours, remark)
        # In transformers, bf16 rounds the logits and the residual too.
        return gap <= (1.5 if self.on_gpu else 1e-3), f"{row} scores differ by {gap:.0e}"

    def job_flags(self, method: str) -> list[str]:
        return [*self.bundle.method_flags(method), f"--resources={self.bundle.resources}"]

    def ranking(self, method: str) -> Outcome:
        """Times a method from annotated sentences to ranked substitutes, its models loaded."""
        text = self.bundle.text(PARAGRAPHS[method] if self.on_gpu else 1)
        run = self.ask("probe", "speed", str(text), *self.job_flags(method))
        answered = sum(bool(slot["candidates"]) for slot in run["slots"])
        row = self.add_row(f"`{method}`, ranking", len(run["slots"]), run)
        return answered > 0.9 * len(run["slots"]), row

    def one_pass(self) -> Outcome:
        """Times the whole command, with annotation, the loading of the model and Parquet."""
        text, out = self.bundle.text(None if self.on_gpu else 5), self.bundle.scratch / "one-pass"
        job = [f"--input={text}", f"--out={out}", *self.job_flags("one-pass")]
        start, start_cpu = time.perf_counter(), childrens_cpu_seconds()
        summary = self.ask("run", "--json", *job)
        run, targets = {"seconds": time.perf_counter() - start}, summary["targets"]
        remark = f"{1000 * (childrens_cpu_seconds() - start_cpu) / targets:.2f} ms of CPU each"
        row = self.add_row("`one-pass`, text to Parquet", targets, run, remark)
        return summary["substitutes"] > targets, row


def childrens_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
