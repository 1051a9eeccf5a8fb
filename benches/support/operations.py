"""Runs a whole job, compares two outputs, and reads from S3."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.evaluation import Bench, Json
from support.measure import Measured, measure


class Jobs(Bench):
    def shards(self) -> list[Path]:
        return sorted(self.data.resolve().glob("wikipedia/*.txt.zst"))

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work.resolve() / name

    def tenth(self, files: int) -> Path:
        """Writes a tenth of the first shard as so many files, and returns their folder."""
        folder, lines = self.fresh("tenth"), self.wikipedia(0, sys.maxsize).splitlines(True)
        folder.mkdir()
        size = len(lines) // 10 // files
        for at in range(files):
            (folder / f"{at}.txt").write_text("".join(lines[at * size : (at + 1) * size]))
        return folder

    def command(self, *arguments: str | Path) -> list[str | Path]:
        return [self.options.lexsub, "--quiet", "--json", *arguments]

    def run(self, *arguments: str | Path) -> tuple[Measured, Json]:
        measured = measure(*self.command("run", *arguments))
        return measured, json.loads(measured.output)

    def published(self, folder: Path) -> Json:
        """Every file of the tables and indexes, with its checksum, which `verify` has confirmed."""
        self.lexsub("verify", folder)
        manifest = json.loads((folder / "manifest.json").read_text())
        return {kind: manifest[kind] for kind in ["tables", "indexes"]}


def verdict(ours: object, expected: object) -> str:
    return "the same bytes" if ours == expected else "DIFFERENT"


def curl(address: str, *arguments: str | Path) -> bytes:
    user = "{AWS_ACCESS_KEY_ID}:{AWS_SECRET_ACCESS_KEY}".format_map(os.environ)
    signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    url = address.replace("s3:/", os.environ["AWS_ENDPOINT_URL"])
    return subprocess.check_output(["curl", "-sS", "--fail", *signed, "-u", user, url, *arguments])
