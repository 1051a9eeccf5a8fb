"""Reads a folder from `lexsub export`."""

from pathlib import Path
from typing import Any

import numpy
import pyarrow.parquet


def read(folder: Path) -> tuple[list[str], Any, Any]:
    """The names of the features, their matrix with NaN for null, and the whole table."""
    names = (folder / "columns.txt").read_text().split()
    table = pyarrow.parquet.read_table(folder / "features.parquet")
    return names, numpy.column_stack([table[name].to_numpy() for name in names]), table
