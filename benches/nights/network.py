"""Runs a job on a cluster, from and to S3, while proxies break its connections at seeded moments.

A fault hits every open connection to the scheduler, to an executor or to S3, as bytes pass. A
stalled one stays open, and passes nothing ever again. Run it under scripts/with-s3.
"""

import json
import os
import random
import subprocess
import time
from collections import Counter
from pathlib import Path

from support.evaluation import header, parser, row
from support.operations import Jobs, curl

from .proxy import FAULTS, Proxy

PORT = 28150
# Servers listen at the first address, and their proxies at the second.
DIRECT, PROXIED = "127.0.0.2", "127.0.0.3"
FAULTS_IN_A_RUN, MOST_ATTEMPTS, HUNG_SECONDS = 10, 12, 600


def main() -> None:
    arguments = parser(__doc__, [])
    arguments.add_argument("--faults", type=int, default=100)
    bench = Jobs(arguments.parse_args())
    text, local = bench.work / "faults.txt", bench.fresh("unbroken")
    text.write_text(bench.wikipedia(0, 10))
    curl("s3://lexsub/in/faults.txt", "-T", text)
    job: list[str | Path] = ["--method=fast", "--max-targets=100"]
    bench.run(*job, "--input", text, "--out", local)
    expected = bench.published(local)

    s3 = ("127.0.0.1", int(os.environ["AWS_ENDPOINT_URL"].rsplit(":", 1)[1]))
    # An executor tells the scheduler where it listens, so that address is changed on its way.
    swap = (DIRECT.encode(), PROXIED.encode())
    proxies = {
        "scheduler": Proxy((PROXIED, PORT), (DIRECT, PORT), swap),
        "an executor": Proxy((PROXIED, PORT + 1), (DIRECT, PORT + 1)),
        "the other": Proxy((PROXIED, PORT + 2), (DIRECT, PORT + 2)),
        "S3": Proxy((PROXIED, PORT + 3), s3),
    }
    scheduler = f"df://{PROXIED}:{PORT}"
    environment = os.environ | {"AWS_ENDPOINT_URL": f"http://{PROXIED}:{PORT + 3}"}
    environment["LEXSUB_NETWORK_TIMEOUT"] = "3"

    def start(*flags: str | Path) -> subprocess.Popen[bytes]:
        return subprocess.Popen(bench.command(*flags), env=environment, stdout=subprocess.DEVNULL)

    host = f"--host={DIRECT}"
    servers = [start("cluster", "scheduler", host, f"--port={PORT}", "--executor-timeout=8")]
    for port in [PORT + 1, PORT + 2]:
        flags = [host, f"--port={port}", f"--scheduler={scheduler}", "--threads=1"]
        servers.append(start("cluster", "executor", *flags))
    time.sleep(3)
    seeded, met, ends = random.Random(0), Counter[str](), Counter[str]()
    try:
        while met.total() < bench.options.faults:
            out = f"s3://lexsub/out-{met.total()}-{ends.total()}"
            flags = [f"--out={out}", "--input=s3://lexsub/in/", f"--cluster={scheduler}"]
            left, code = FAULTS_IN_A_RUN, None
            for _ in range(MOST_ATTEMPTS):
                run, deadline = start("run", *job, *flags), time.monotonic() + HUNG_SECONDS
                while (code := run.poll()) is None and time.monotonic() < deadline:
                    time.sleep(seeded.uniform(0.2, 2))
                    name, fault = seeded.choice(list(proxies)), seeded.choice(FAULTS)
                    if left and not proxies[name].pending:
                        proxies[name].pending, left = fault, left - 1
                        met[name] += 1
                run.kill()
                if not code:
                    break
                ends["with an error, and was repeated"] += 1
            for name, proxy in proxies.items():
                met[name] -= bool(proxy.pending)
                proxy.pending = None
            if code != 0:
                ends["HUNG" if code is None else "NEVER FINISHED"] += 1
                continue
            bench.lexsub("verify", out)
            manifest = json.loads(curl(f"{out}/manifest.json"))
            is_same = all(manifest[kind] == files for kind, files in expected.items())
            ends["with the local run's tables" if is_same else "WITH OTHER TABLES"] += 1
    finally:
        for server in servers:
            server.kill()
    for title, counts in [("faults met by", met), ("the command ended", ends)]:
        header(title, "times")
        for name, count in counts.items():
            row(name, count)


if __name__ == "__main__":
    main()
