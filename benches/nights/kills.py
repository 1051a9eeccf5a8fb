"""Kills a night's run before seeded steps, and compares what it ends in with an unbroken run.

A step is a system call that changes the output folder; `tests/cli/storage/faults.c` counts them.
Each trial starts from the night before, and is killed up to five times before it may finish.
"""

import os
import random
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

from support.evaluation import header, parser, row
from support.operations import Jobs

SOURCE = Path(__file__).resolve().parents[2] / "tests/cli/storage/faults.c"
KILLS_IN_A_TRIAL = 5


def tables_in(out: Path) -> dict[Path, bytes]:
    """What a glob finds, whether or not the manifest lists it."""
    files = (file for file in out.glob("[!_]*/*"))
    return {file.relative_to(out): file.read_bytes() for file in files}


def stage_of_step(log: list[str], step: int) -> str:
    """That of the next task to be committed."""
    commits = (line for line in log[step:] if line.startswith("rename") and "/tasks/" in line)
    return next((line.rsplit("/", 1)[1].rsplit("-", 1)[0] for line in commits), "publish")


def main() -> None:
    arguments = parser(__doc__, [])
    arguments.add_argument("--kills", type=int, default=1000)
    bench = Jobs(arguments.parse_args())
    corpus, before, out = map(bench.fresh, ["killed-corpus", "night-before", "killed/out"])
    library, log = bench.work.resolve() / "faults.so", bench.work / "steps.log"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, SOURCE, "-ldl"], check=True)
    lines = [line[:200] for line in bench.wikipedia(0, 40).splitlines() if line]
    job: list[str | Path] = ["run", "--method=fast", "--max-targets=20", "--input", corpus, "--out"]

    def night(**variables: str) -> int:
        """On one thread, so that the steps come in the same order each time."""
        environment = os.environ | {"LD_PRELOAD": str(library)} | variables
        command = bench.command(*job, out, "--threads=1")
        return subprocess.run(command, env=environment, stdout=subprocess.DEVNULL).returncode

    def start_over() -> None:
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(before, out)

    corpus.mkdir()
    for at in range(6):
        (corpus / f"{at}.txt").write_text(lines[at])
    bench.lexsub(*job, before)
    (corpus / "0.txt").unlink()
    (corpus / "1.txt").write_text(lines[6])
    (corpus / "new.txt").write_text(lines[7])
    start_over()
    log.write_text("")
    night(LEXSUB_FAULT_LOG=str(log))
    expected, steps = tables_in(out), len(log.read_text().splitlines())

    seeded, kills, trials, wrong = random.Random(0), Counter[str](), 0, 0
    all_steps = log.read_text().splitlines()
    while kills.total() < bench.options.kills:
        start_over()
        # A run after a kill skips the tasks that are done, so its steps are counted from there.
        done = 0
        for step in sorted(seeded.sample(range(steps), KILLS_IN_A_TRIAL)):
            log.write_text("")
            if night(LEXSUB_KILL_AT=str(step - done), LEXSUB_FAULT_LOG=str(log)) != -signal.SIGKILL:
                break
            last = log.read_text().splitlines()[-1]
            is_task = "/scratch/" in last or "/tasks/" in last
            kills[stage_of_step(all_steps, step) if is_task else "publish"] += 1
            done = step
        trials += 1
        wrong += night() != 0 or tables_in(out) != expected
    header("kills", "stages", "fewest in a stage", "trials", "that ended in other tables")
    row(kills.total(), len(kills), min(kills.values()), trials, wrong)


if __name__ == "__main__":
    main()
