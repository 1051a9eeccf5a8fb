#!/usr/bin/env python3
"""Measures large archives and a large JSON array: memory, resuming, and the refusal of bombs."""

import bz2
import gzip
import io
import json
import subprocess
import tarfile
import time
import zipfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from support.evaluation import Arguments, header, parser, row
from support.operations import Jobs, verdict

MEMBERS = 100_000
# Each object of the array has this much besides its text, as a crawl's records hold their HTML.
PADDING = "x" * 10_000


class Archives(Jobs):
    def texts(self, count: int) -> Iterator[tuple[str, bytes]]:
        lines = [line[:200] for line in self.wikipedia(0, 200_000).splitlines() if line]
        for number, line in enumerate(islice(cycle(lines), count)):
            yield f"texts/{number:06}.txt", line.encode()

    def write(self, path: Path, count: int) -> None:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, text in self.texts(count):
                    archive.writestr(name, text)
        elif path.suffix == ".gz":
            with tarfile.open(path, "w:gz", compresslevel=1) as tar:
                for name, text in self.texts(count):
                    member = tarfile.TarInfo(name)
                    member.size = len(text)
                    tar.addfile(member, io.BytesIO(text))
        else:
            rest = {"html": PADDING} if path.suffix == ".json" else {}
            records = (json.dumps({"text": text.decode()} | rest) for _, text in self.texts(count))
            with path.open("w") as file:
                if rest:
                    file.writelines("[,"[at > 0] + record for at, record in enumerate(records))
                    file.write("]")
                else:
                    file.writelines(record + "\n" for record in records)

    def job(self, path: Path) -> Arguments:
        flags = ["--method=fast", "--max-targets=100", "--threads=1"]
        return [*flags, "--resources", self.resources(8), "--input", path]

    def killed_twice(self, job: Arguments) -> Path:
        """Kills a run while it splits its input, and the next once it has annotated a chunk."""
        out = self.fresh("killed")
        for sign in ["_work/**/0.chunk", "_work/tasks/annotate-*"]:
            with subprocess.Popen(self.command("run", *job, "--out", out)) as process:
                while not any(out.glob(sign)) and process.poll() is None:
                    time.sleep(0.005)
                process.kill()
        self.run(*job, "--out", out)
        return out

    def large(self) -> None:
        header("file", "MB", "MiB with a fifth", "MiB", "seconds", "killed twice")
        for name in ["texts.jsonl", "texts.zip", "texts.tar.gz", "array.json"]:
            path, peaks = self.work / name, []
            for count in (MEMBERS // 5, MEMBERS):
                self.write(path, count)
                measured, _ = self.run(*self.job(path), "--out", whole := self.fresh("whole"))
                peaks.append(measured.peak_bytes >> 20)
            same = verdict(self.published(self.killed_twice(self.job(path))), self.published(whole))
            row(name, path.stat().st_size // 10**6, *peaks, measured.seconds, same)
            path.unlink()

    def bombs(self) -> None:
        header("bomb", "seconds", "message")
        member = gzip.compress(b"a b c\n" * 1_000_000)
        with zipfile.ZipFile(self.work / "many-gzips.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for number in range(10_000):
                archive.writestr(f"{number}.txt.gz", member)
        with zipfile.ZipFile(self.work / "one-gigabyte.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.txt", b"a b c\n" * 170_000_000)
        headers = tarfile.TarInfo("empty").tobuf() * 100_000
        (self.work / "headers.tar.bz2").write_bytes(bz2.compress(headers) * 1000)
        for name in ["many-gzips.zip", "one-gigabyte.zip", "headers.tar.bz2"]:
            command = self.command("run", *self.job(self.work / name), "--out", self.fresh("out"))
            start = time.monotonic()
            said = subprocess.run(command, capture_output=True, text=True).stderr.strip()
            row(name, time.monotonic() - start, said)
            (self.work / name).unlink()


def main() -> None:
    bench = Archives(parser(__doc__, ["large", "bombs"]).parse_args())
    for part in bench.options.only:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
