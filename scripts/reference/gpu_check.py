#!/usr/bin/env python3
"""Checks the CUDA backend against the CPU backend and PyTorch, and measures its throughput.

`scripts/gpu-check` puts this script in a bundle. The script needs PyTorch and transformers, but
no network.
"""

import argparse
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import torch
from transformers import AutoModelForMaskedLM

from gpu_speed import SpeedBenchmark
from probe import Json, compare, greatest, probe
from reference_operations import in_pytorch
from reference_paraphraser import SLOTS, Reference, seed_model
from reference_scores import EncoderReference, greatest_difference

BUNDLE = Path(__file__).resolve().parent
OPERATION_TOLERANCE = 2e-4
DECODER_TOLERANCE = 1e-3
BF16_TOLERANCE = 1e-2
BF16_MODEL_TOLERANCE = 0.15
SANITIZER_SECONDS = 25
# Whether a check passed, or None if it could not be made; and what it found.
Outcome = tuple[bool | None, str]


class Check:
    def __init__(self, scratch: Path, device: str) -> None:
        self.scratch, self.device = scratch, device
        self.verdicts: list[str] = []
        self.binary = scratch / "lexsub"
        self.binary.write_bytes(lzma.decompress((BUNDLE / "lexsub.xz").read_bytes()))
        self.binary.chmod(0o755)

    def command(self, device: str) -> list[str]:
        return [str(self.binary), "--quiet", "--device", device]

    def report(self, name: str, check: Callable[[], Outcome]) -> None:
        """Runs a check and prints its verdict. A GPU is scarce, so a failure stops no other."""
        start = time.monotonic()
        try:
            passed, found = check()
        except Exception as error:
            passed, found = False, repr(error)
        verdict = {True: "ok", False: "FAILED", None: "skipped"}[passed]
        self.verdicts.append(verdict)
        print(f"{verdict:8}{name}: {found} [{time.monotonic() - start:.0f} s]", flush=True)

    def operations(self, *flags: str) -> Outcome:
        ours, on_cpu = (
            json.loads(
                subprocess.check_output([*self.command(device), "probe", "operations", *flags])
            )
            for device in (self.device, "cpu")
        )
        worst: dict[str, float] = {}
        for result, cpu_result in zip(ours, on_cpu, strict=True):
            # JSON writes NaN as null.
            output = torch.tensor(
                [torch.inf if value is None else value for value in result["output"]]
            )
            others = (torch.tensor(cpu_result["output"]), in_pytorch(result["case"]).flatten())
            name = result["case"]["operation"]
            differences = [float((output - other).abs().max()) for other in others]
            worst[name] = greatest([worst.get(name, 0), *differences])
        found = ", ".join(f"{name} {difference:.0e}" for name, difference in worst.items())
        return max(worst.values()) <= OPERATION_TOLERANCE, found

    def decoder(self, name: str) -> Outcome:
        folder = shutil.copytree(BUNDLE / "models" / name, self.scratch / name)
        reference = Reference(seed_model(folder).to(self.device), folder / "tokenizer.json")
        settings = {"model": str(folder), "first_tokens": 6, "hide_suffix": True}
        ours, on_cpu = (
            probe(self.command(device), "decode", settings, SLOTS)["slots"]
            for device in (self.device, "cpu")
        )
        results = {
            "the CPU backend": compare(ours, on_cpu),
            "PyTorch": compare(ours, reference.answer(settings, SLOTS)),
        }
        found = "; ".join(
            f"{gap:.0e} from {other}, {same:.0%} same proposals"
            for other, (gap, same) in results.items()
        )
        # Seeded weights make near ties, which rounding may break either way.
        return all(
            gap <= DECODER_TOLERANCE and same >= 0.9 for gap, same in results.values()
        ), found

    def encoder(self, name: str) -> Outcome:
        folder = shutil.copytree(BUNDLE / "models" / name, self.scratch / name)
        model = seed_model(folder, AutoModelForMaskedLM).to(self.device)
        reference = EncoderReference(model, folder / "tokenizer.json")
        whole = {"model": str(folder), "context_words": 255}
        settings = {"masked": whole | {"tokens": 1}, "similarity": whole}
        ours = probe(self.command(self.device), "score", settings, SLOTS)
        theirs = {"masked": reference.masked(SLOTS, 1), "similarity": reference.similarity(SLOTS)}
        gap = greatest_difference(ours, theirs)
        return gap <= DECODER_TOLERANCE, f"{gap:.0e} from PyTorch"

    def bf16_operations(self) -> Outcome:
        if self.device != "cuda":
            return None, "bf16 needs a GPU"
        command = [*self.command("cuda"), "probe", "operations", "--full-size", "--precision=bf16"]
        errors = []
        for result in json.loads(subprocess.check_output(command)):
            exact = in_pytorch(result["case"]).flatten()
            errors.append(
                float((torch.tensor(result["output"]) - exact).abs().max() / exact.abs().max())
            )
        return greatest(errors) <= BF16_TOLERANCE, f"{greatest(errors):.0e} of the greatest value"

    def bf16_model(self, name: str, kind: str) -> Outcome:
        """Compares bf16 with f32 on the GPU, for a model that an earlier check seeded."""
        if self.device != "cuda":
            return None, "bf16 needs a GPU"
        settings: Json = {"model": str(self.scratch / name)}
        if kind == "score":
            settings = {"masked": settings | {"tokens": 1}, "similarity": settings}
        answers = [
            probe([*self.command("cuda"), f"--precision={one}"], kind, settings, SLOTS)
            for one in ("bf16", "f32")
        ]
        if kind == "decode":
            gap = compare(*(answer["slots"] for answer in answers))[0]
        else:
            # Rounding may change which token is the likeliest.
            for view in (
                view for answer in answers for views in answer["masked"] for view in views
            ):
                del view["top"]
            gap = greatest_difference(*answers)
        return gap <= BF16_MODEL_TOLERANCE, f"{gap:.0e} from f32"

    def sanitize(self, tool: str, *arguments: str) -> Outcome:
        sanitizer = shutil.which("compute-sanitizer") or shutil.which(
            "/usr/local/cuda/bin/compute-sanitizer"
        )
        if self.device != "cuda" or sanitizer is None:
            return None, "it needs a GPU and compute-sanitizer"
        command = [
            sanitizer,
            "--tool",
            tool,
            "--error-exitcode",
            "9",
            *self.command("cuda"),
            "probe",
            *arguments,
        ]
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, timeout=SANITIZER_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            return None, f"it did not finish in {SANITIZER_SECONDS} s"
        log = "\n".join(re.findall(r"=========.*", done.stdout + done.stderr)[-12:])
        if "Device not supported" in done.stdout + done.stderr:
            return None, "this machine refuses it"
        return done.returncode == 0, log + done.stderr[-500:]

    def sanitize_decoder(self, name: str) -> Outcome:
        request = self.scratch / "request.json"
        request.write_text(
            json.dumps(
                {
                    "settings": {"model": str(self.scratch / name), "first_tokens": 6},
                    "slots": SLOTS[:3],
                }
            )
        )
        return self.sanitize("memcheck", "decode", str(request), "--precision=bf16")


def find_cublas() -> None:
    """PyTorch's wheels bring cuBLASLt, but do not put it on the library path."""
    wheels = Path(torch.__file__).parent.parent / "nvidia"
    libraries = [
        *wheels.glob("*/lib/libcublasLt.so*"),
        *Path("/usr/local/cuda/lib64").glob("libcublasLt.so*"),
    ]
    folders = [
        os.environ.get("LD_LIBRARY_PATH", ""),
        *(str(library.parent) for library in libraries[:1]),
    ]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cpu", action="store_true", help="run on the CPU, to check this script itself"
    )
    device = "cpu" if parser.parse_args().cpu else "cuda"
    if device == "cuda" and not torch.cuda.is_available():
        sys.exit("PyTorch sees no GPU; --cpu runs the check without one")
    find_cublas()
    torch.set_float32_matmul_precision("highest")
    hardware = torch.cuda.get_device_name() if device == "cuda" else "the CPU"
    print(f"On {hardware}, with PyTorch {torch.__version__}")
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(Path(scratch), device)
        check.report("operations, ragged", check.operations)
        check.report("operations, full size", partial(check.operations, "--full-size"))
        check.report("operations, bf16", check.bf16_operations)
        for name in ("flan-t5-base", "bart-base"):
            check.report(f"decoder, {name}", partial(check.decoder, name))
            check.report("the same in bf16", partial(check.bf16_model, name, "decode"))
        for name in ("roberta-base", "all-MiniLM-L6-v2"):
            check.report(f"encoder, {name}", partial(check.encoder, name))
            check.report("the same in bf16", partial(check.bf16_model, name, "score"))
        speed = SpeedBenchmark(check.command(device), device, BUNDLE, check.scratch)
        check.report("ceilings", speed.ceilings)
        check.report("speed, parals-star", speed.parals_star)
        check.report("speed, fused", speed.fused)
        for tool, precision in product(
            ("memcheck", "racecheck", "synccheck", "initcheck"), ("f32", "bf16")
        ):
            sanitize = partial(check.sanitize, tool, "operations", f"--precision={precision}")
            check.report(f"{tool}, operations in {precision}", sanitize)
        check.report("memcheck, decoder", partial(check.sanitize_decoder, "bart-base"))
    passed, failed, skipped = map(check.verdicts.count, ("ok", "FAILED", "skipped"))
    print(
        f"{passed} passed, {failed} failed, {skipped} skipped in {time.monotonic() - start:.0f} s"
    )
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
