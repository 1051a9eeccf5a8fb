#!/usr/bin/env python3
"""Compiles kernels/*.cu to kernels/ptx/ with NVRTC, or with --check verifies that they are current.

Needs the NVRTC pinned in scripts/requirements.txt and no GPU. A later NVRTC would write PTX that
drivers in wide use cannot load.
"""

import argparse
import ctypes
import importlib.metadata
import re
import sys
from pathlib import Path

KERNELS = Path(__file__).resolve().parent.parent / "kernels"


def load_nvrtc() -> ctypes.CDLL:
    package = importlib.metadata.distribution("nvidia-cuda-nvrtc-cu12")
    folder = Path(str(package.locate_file("nvidia/cuda_nvrtc/lib")))
    # NVRTC opens its builtins by name, which works once they are loaded.
    ctypes.CDLL(str(next(folder.glob("libnvrtc-builtins.so.*"))))
    return ctypes.CDLL(str(folder / "libnvrtc.so.12"))


def fetch(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, what: str) -> str:
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{what}")(program, text)
    return text.value.decode()


def compile_kernel(nvrtc: ctypes.CDLL, source: Path, *options: str) -> tuple[str, str]:
    """Returns the PTX and the compiler's log."""
    program = ctypes.c_void_p()
    name = source.name.encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), name, 0, None, None)
    flags = [flag.encode() for flag in ("-std=c++17", f"-I{KERNELS}", *options)]
    failed = nvrtc.nvrtcCompileProgram(program, len(flags), (ctypes.c_char_p * len(flags))(*flags))
    log = fetch(nvrtc, program, "ProgramLog")
    if failed:
        sys.exit(f"{source}: {log}")
    return fetch(nvrtc, program, "PTX"), log


def registers(nvrtc: ctypes.CDLL, source: Path, chip: str) -> str:
    """Assembles the kernel for a real chip, and fails if it spills registers."""
    _, log = compile_kernel(nvrtc, source, f"-arch={chip}", "--ptxas-options=-v")
    used = re.findall(r"Used (\d+) registers", log)
    if not used or log.count(" 0 bytes spill stores") != len(used):
        sys.exit(f"{source} spills registers on {chip}:\n{log}")
    return f"{max(map(int, used))} registers on {chip}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail instead of rewriting stale PTX")
    check = parser.parse_args().check
    nvrtc = load_nvrtc()
    for source in sorted(KERNELS.glob("*.cu")):
        ptx, _ = compile_kernel(nvrtc, source, "-arch=compute_80")
        target = KERNELS / "ptx" / f"{source.stem}.ptx"
        if not check:
            target.write_text(ptx)
        elif not target.exists() or target.read_text() != ptx:
            sys.exit(f"{target} is stale: run scripts/build_ptx.py")
        if source.stem == "attend_tiles" and "mma.sync" not in ptx:
            sys.exit(f"{source} uses no tensor core")
        usage = ", ".join(registers(nvrtc, source, chip) for chip in ("sm_80", "sm_90"))
        print(f"{source.name}: current; {usage}")


if __name__ == "__main__":
    main()
