"""Runs the whole pipeline on files, and reads its tables."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.dataset

from . import _native
from .errors import UsageError

# A job file has these under [reading], and the command has them as flags of their own.
_READING = ("text_field", "id_field", "keep_fields", "layout", "encoding", "header")


@dataclass(frozen=True)
class Run:
    """A finished run: its output folder, and the number of rows in its main tables."""

    out: Path
    sentences: int
    tokens: int
    targets: int
    substitutes: int
    rejected: int
    # The names of the input files that could not be read, with `bad_files="keep"`.
    set_aside: list[str]

    def dataset(self, name: str) -> pyarrow.dataset.Dataset:
        """A table that is read only when it is scanned, as DuckDB and Polars can."""
        tables = json.loads((self.out / "manifest.json").read_text("utf-8"))["tables"]
        if name not in tables:
            raise UsageError(f"{self.out} has no table {name!r}, only {', '.join(tables)}")
        return pyarrow.dataset.dataset([str(self.out / file["path"]) for file in tables[name]])

    def table(self, name: str, columns: list[str] | None = None) -> pyarrow.Table:
        """A table in memory, such as `records`, `targets` or `substitutes`."""
        return self.dataset(name).to_table(columns=columns)


def run(
    input: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    job: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Run:
    """Does what `lexsub run` does. A stopped run goes on when it is called again.

    `input` is files, folders or patterns. `settings` are the keys of a job file, such as
    `method="one-pass"`, `max_targets=500` or `keep_fields=["label"]`, and override those of `job`.
    """
    if input is not None:
        settings["input"] = [input] if isinstance(input, str | os.PathLike) else list(input)
    if out is not None:
        settings["out"] = out
    reading = {name: settings.pop(name) for name in _READING if name in settings}
    settings["reading"] = settings.get("reading", {}) | reading
    file = None if job is None else os.fspath(job)
    summary = json.loads(_native.run(file, json.dumps(settings, default=os.fspath)))
    counts = ("sentences", "tokens", "targets", "substitutes", "rejected")
    set_aside = [file["name"] for file in summary["changes"]["set_aside"]]
    folder = Path(summary["out"]).absolute()
    return Run(folder, **{name: summary[name] for name in counts}, set_aside=set_aside)
