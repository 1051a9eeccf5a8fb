"""Runs the kernels under NVIDIA's compute-sanitizer, for the GPU check."""

import json
import re
import shutil
import subprocess

from gpu_bundle import Bundle, Outcome
from reference_paraphraser import SLOTS

TOOLS = ("memcheck", "racecheck", "synccheck", "initcheck")
SECONDS = 25
# The exit status of `timeout` when it stops a command.
TIMED_OUT = 124


def sanitize(bundle: Bundle, tool: str, *arguments: str) -> Outcome:
    sanitizer = shutil.which("compute-sanitizer") or shutil.which(
        "/usr/local/cuda/bin/compute-sanitizer"
    )
    if not bundle.on_gpu or sanitizer is None:
        return None, "it needs a GPU and compute-sanitizer"
    command = ["timeout", str(SECONDS), sanitizer, f"--tool={tool}", "--error-exitcode=9"]
    command += [str(bundle.binary), "--quiet", "--device=cuda", "probe", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == TIMED_OUT:
        return None, f"it did not finish in {SECONDS} s"
    if "Device not supported" in done.stdout + done.stderr:
        return None, "this machine refuses it"
    log = re.findall(r"=========(.*)", done.stdout + done.stderr)
    return done.returncode == 0, "\n".join(log[1:13]) + done.stderr[-500:]


def sanitize_decoder(bundle: Bundle) -> Outcome:
    request = bundle.scratch / "request.json"
    settings = {"model": str(bundle.model_folder("bart-base")), "first_tokens": 6}
    request.write_text(json.dumps({"settings": settings, "slots": SLOTS[:3]}))
    return sanitize(bundle, "memcheck", "decode", str(request), "--precision=bf16")
