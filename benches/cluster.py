#!/usr/bin/env python3
"""Compares runs on a cluster, in a job array and on S3 with local runs, in bytes and in time.

Run it under scripts/with-s3.
"""

import contextlib
import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from support.evaluation import header, parser, row
from support.operations import Jobs, curl, verdict

PORT = 28050
ON_CLUSTER = f"--cluster=df://127.0.0.1:{PORT}"
SCHEDULER = ["scheduler", f"--port={PORT}", "--executor-timeout=7"]
EXECUTOR = ["executor", f"--scheduler=df://127.0.0.1:{PORT}", "--port=0", "--threads=1"]
Process = subprocess.Popen[bytes]


class Cluster(Jobs):
    def serve(self, arguments: list[str]) -> Process:
        command = self.command("cluster", *arguments, "--temp-dir", self.work)
        return subprocess.Popen(command, stderr=subprocess.DEVNULL)

    @contextlib.contextmanager
    def servers(self) -> Iterator[list[Process]]:
        """Starts the scheduler and two executors of one thread each, in that order."""
        servers = [self.serve(one) for one in [SCHEDULER, EXECUTOR, EXECUTOR]]
        try:
            time.sleep(2)
            yield servers
        finally:
            for server in servers:
                server.terminate()
                server.wait()

    def compare_with_local(self, name: str, *job: str | Path) -> None:
        outs = [self.fresh("local"), self.fresh("cluster")]
        local, summary = self.run(*job, "--threads=2", "--out", outs[0])
        with self.servers():
            shared, _ = self.run(*job, ON_CLUSTER, "--out", outs[1])
        times = f"{local.seconds:.1f} s local, {shared.seconds:.1f} s on the cluster"
        same = verdict(*map(self.published, outs))
        row(
            name,
            summary["targets"],
            same,
            times,
            f"{shared.seconds / local.seconds:.2f} times",
            f"{shared.cpu_seconds:.1f} s of CPU in the run itself",
        )
        row(
            "its stages",
            *(
                f"{stage} {facts['seconds']:.1f} s {facts['bytes'] >> 20} MiB"
                for stage, facts in summary["stages"].items()
            ),
        )

    def shard(self) -> None:
        most = f"--max-targets={self.options.targets}"
        self.compare_with_local(
            "a shard with fast", "--method=fast", most, "--input", self.shards()[0]
        )

    def model(self) -> None:
        self.compare_with_local("the sample with fused-1", "--method=fused-1", "--max-targets=24")

    def small_job(self) -> tuple[list[str | Path], object]:
        """The flags of a job on a tenth of a shard, and what that job publishes on one machine."""
        job: list[str | Path] = ["--method=fast", "--max-targets=10000", "--input", self.tenth(4)]
        out = self.fresh("local")
        self.run(*job, "--out", out)
        return job, self.published(out)

    def kills(self) -> None:
        (job, expected), out = self.small_job(), self.fresh("cluster")
        stages = json.loads(subprocess.check_output(self.command("run", *job, "--list-stages")))
        command = [self.options.lexsub, "run", *job, ON_CLUSTER, "--out", out]
        with self.servers() as servers:
            run, interrupted = subprocess.Popen(command, stdout=subprocess.DEVNULL), []
            for stage in stages:
                if victim := self.busy_executor(servers[1:], out, stage, run):
                    victim.kill()
                    victim.wait()
                    servers[servers.index(victim)] = self.serve(EXECUTOR)
                    interrupted.append(stage)
            run.wait()
            row(
                f"an executor killed within a task of {len(interrupted)} of {len(stages)} stages",
                verdict(self.published(out), expected),
                set(stages) - set(interrupted) or "",
            )

            self.fresh("cluster")
            run = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            self.busy_executor(servers[1:], out, "merge-pairs", run)
            servers[0].kill()
            code, servers[0] = run.wait(), self.serve(SCHEDULER)
            time.sleep(2)
            stages = self.run(*job, ON_CLUSTER, "--out", out)[1]["stages"]
            reused = sum(facts["reused"] for facts in stages.values())
            row(
                "the scheduler killed, and the run repeated",
                verdict(self.published(out), expected),
                f"exit {code}, then {reused} tasks reused",
            )

    def busy_executor(
        self, executors: list[Process], out: Path, stage: str, run: Process
    ) -> Process | None:
        """Waits for an executor to be within a task of `stage`. None if the run ends first."""
        while run.poll() is None:
            for executor in executors:
                with contextlib.suppress(OSError):
                    if any(out.glob(f"_work/scratch/lexsub-scratch-{executor.pid}-*/{stage}-*")):
                        return executor
            time.sleep(0.002)
        return None

    def array(self) -> None:
        (job, expected), out = self.small_job(), self.fresh("array")
        command = self.command("run", *job, "--out", out)
        for stage in json.loads(subprocess.check_output([*command, "--list-stages"])):
            shares = (
                [*command, "--threads=1", f"--stage={stage}", f"--shard={at}/3"] for at in range(3)
            )
            for member in [subprocess.Popen(share, stdout=subprocess.DEVNULL) for share in shares]:
                member.wait()
        self.run(*job, "--out", out, "--finish")
        row("an array of three", verdict(self.published(out), expected))

        for file in Path(job[-1]).iterdir():
            curl(f"s3://lexsub/tenth/{file.name}", "-T", file)
        for name, flags in [("alone", []), ("cluster", [ON_CLUSTER])]:
            with self.servers() if flags else contextlib.nullcontext():
                took, _ = self.run(
                    *job[:-1], "s3://lexsub/tenth", f"--out=s3://lexsub/{name}", *flags
                )
            self.lexsub("verify", f"s3://lexsub/{name}")
            manifest = json.loads(curl(f"s3://lexsub/{name}/manifest.json"))
            published = {kind: manifest[kind] for kind in ["tables", "indexes"]}
            row(f"from and to S3, {name}", verdict(published, expected), f"{took.seconds:.0f} s")


def main() -> None:
    arguments = parser(__doc__, ["shard", "model", "kills", "array"])
    arguments.add_argument("--targets", type=int, default=50_000, help="ranked in the shard")
    bench = Cluster(arguments.parse_args())
    header("what", "result")
    for part in bench.options.only:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
