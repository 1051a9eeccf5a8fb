"""Runs a command, and measures its time, its own memory and its temporary files."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Measured:
    seconds: float
    cpu_seconds: float
    # The peak of anonymous memory, which leaves out mapped files.
    peak_bytes: int
    # The peak size of the files that are open but unlinked, which is how sorts spill.
    peak_spill_bytes: int
    output: str


def sample(pid: int) -> tuple[int, int]:
    """The process's anonymous memory and its spilled bytes at this moment."""
    memory = spilled = 0
    with contextlib.suppress(OSError):
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        memory = int(found[1]) * 1024 if found else 0
        files = [file.stat() for file in Path(f"/proc/{pid}/fd").iterdir() if int(file.name) > 2]
        spilled = sum(file.st_size for file in files if file.st_nlink == 0)
    return memory, spilled


def measure(*command: str | Path) -> Measured:
    with tempfile.TemporaryFile("w+") as output:
        start = time.monotonic()
        process = subprocess.Popen(command, stdout=output)
        memory = spilled = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            now = sample(process.pid)
            memory, spilled = max(memory, now[0]), max(spilled, now[1])
            time.sleep(0.02)
        seconds, (_, status, usage) = time.monotonic() - start, ended
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return Measured(seconds, usage.ru_utime + usage.ru_stime, memory, spilled, output.read())


def folder_bytes(*folders: Path) -> int:
    return sum(
        file.stat().st_size for folder in folders for file in folder.rglob("*") if file.is_file()
    )
