#!/usr/bin/env python3
"""Stands in for sbatch, kubectl or systemd, and runs the given job on this machine.

check_docs.py links this file under those three names, to run the examples in pipelines/schedulers.
"""

import os
import subprocess
import sys
from pathlib import Path

import yaml


def sbatch(arguments: list[str]) -> None:
    flags = {name: value for name, _, value in (flag.partition("=") for flag in arguments)}
    first, last = flags.get("--array", "0-0").split("-")
    for index in range(int(first), int(last) + 1):
        variables = os.environ | {"SLURM_ARRAY_TASK_ID": str(index)}
        subprocess.run(["sh", "-c", flags["--wrap"]], env=variables, stdout=sys.stderr, check=True)
    print(1)


def kubectl(arguments: list[str]) -> None:
    if arguments[0] == "get":
        print("SuccessCriteriaMet Complete")
        return
    job = yaml.safe_load(sys.stdin)["spec"]
    for index in range(job["completions"]):
        words = job["template"]["spec"]["containers"][0]["command"]
        command = [word.replace("$(INDEX)", str(index)) for word in words]
        subprocess.run(command, stdout=sys.stderr, check=True)
    print("job.batch/lexsub")


def systemd(arguments: list[str]) -> None:
    for line in Path(arguments[0]).read_text().splitlines():
        if line.startswith("ExecStart="):
            subprocess.run(line.rsplit("/", 1)[1].split(), check=True)


if __name__ == "__main__":
    {"sbatch": sbatch, "kubectl": kubectl, "systemd": systemd}[Path(sys.argv[0]).name](sys.argv[1:])
