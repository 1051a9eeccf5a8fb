#!/usr/bin/env python3
"""Checks the CUDA backend against the CPU backend and PyTorch, and measures its throughput.

`scripts/gpu-check` puts this script in a bundle. The script needs PyTorch, transformers and
pyarrow, but no network.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

import gpu_parity as parity
from gpu_bundle import DECODERS, SCORERS, Bundle, Outcome, offer_pytorchs_cublas
from gpu_sanitizer import TOOLS, sanitize, sanitize_decoder
from gpu_speed import SpeedBenchmark

PARTS = ("operations", "models", "repeats", "generation", *SCORERS, "sanitizer")
Check = tuple[str, Callable[[], Outcome]]


def checks(bundle: Bundle, speed: SpeedBenchmark) -> dict[str, list[Check]]:
    parts: dict[str, list[Check]] = {part: [] for part in PARTS}
    for size, flags in {"ragged": [], "full size": ["--full-size"]}.items():
        parts["operations"] += [
            (f"operations, {size}", partial(parity.operations, bundle, *flags)),
            ("the same in bf16", partial(parity.bf16_operations, bundle, *flags)),
        ]
    for name in (*DECODERS, "roberta-base", "all-MiniLM-L6-v2"):
        check, kind = (parity.decoder, "decode") if name in DECODERS else (parity.encoder, "score")
        parts["models"] += [
            (name, partial(check, bundle, name)),
            ("the same in bf16", partial(parity.bf16_model, bundle, name, kind)),
        ]
    for method, precision in [*((method, "bf16") for method in SCORERS), ("fused", "f32")]:
        same = partial(parity.same_tables, bundle, method, precision)
        parts["repeats"].append((f"equal tables from {method} in {precision}", same))
    for tool in TOOLS:
        for precision in ("f32", "bf16"):
            run = partial(sanitize, bundle, tool, "operations", f"--precision={precision}")
            parts["sanitizer"].append((f"{tool}, operations in {precision}", run))
    parts["sanitizer"].append(("memcheck, decoder", partial(sanitize_decoder, bundle)))
    parts["generation"] = [("ceilings", speed.ceilings), ("generation", speed.generation)]
    for method in SCORERS:
        time_it = speed.one_pass if method == "one-pass" else partial(speed.ranking, method)
        parts[method] = [(f"speed of {method}", time_it)]
    return parts


def report(name: str, check: Callable[[], Outcome]) -> str:
    """Runs a check and prints its verdict. A GPU is scarce, so a failure stops no other."""
    start = time.monotonic()
    try:
        passed, found = check()
    except Exception as error:
        passed, found = False, repr(error)
    verdict = {True: "ok", False: "FAILED", None: "skipped"}[passed]
    print(f"{verdict:8}{name}: {found} [{time.monotonic() - start:.0f} s]", flush=True)
    return verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--cpu", action="store_true", help="run on the CPU, to check this script")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if not options.cpu and not torch.cuda.is_available():
        sys.exit("PyTorch sees no GPU; --cpu runs the check without one")
    offer_pytorchs_cublas()
    torch.set_float32_matmul_precision("highest")
    hardware = "the CPU" if options.cpu else torch.cuda.get_device_name()
    print(f"On {hardware}, with PyTorch {torch.__version__}", flush=True)
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Bundle(Path(scratch), "cpu" if options.cpu else "cuda")
        speed = SpeedBenchmark(bundle)
        parts = checks(bundle, speed)
        verdicts = Counter(report(*one) for part in options.parts or PARTS for one in parts[part])
    print(
        f"{verdicts['ok']} passed, {verdicts['FAILED']} failed, {verdicts['skipped']} skipped "
        f"in {time.monotonic() - start:.0f} s\n\n{speed.table()}"
    )
    sys.exit(verdicts["FAILED"] > 0)


if __name__ == "__main__":
    main()
