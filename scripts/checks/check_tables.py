#!/usr/bin/env python3
"""Reads every table of a run with pyarrow and DuckDB, and checks the targets' offsets."""

import argparse
import json
import sys
from pathlib import Path

import duckdb
import pyarrow.parquet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    database = duckdb.connect()
    for name in json.loads((folder / "manifest.json").read_text())["tables"]:
        database.read_parquet(str(folder / name / "*.parquet")).create_view(name)
        # Hashing makes DuckDB decode every column, which counting would not.
        [(rows, _)] = database.sql(f"SELECT count(*), bit_xor(hash(t)) FROM {name} t").fetchall()
        if pyarrow.parquet.read_table(folder / name).num_rows != rows:
            sys.exit(f"{name}: pyarrow and DuckDB find different numbers of rows")
        stored = pyarrow.parquet.ParquetFile(next((folder / name).glob("*.parquet"))).schema
        if any(".list." in leaf.path and leaf.name != "element" for leaf in stored):
            sys.exit(f"{name}: the child of a list is not named as Parquet's specification says")
        print(f"{name}: {rows} rows")

    query = """SELECT text, form, byte_start, byte_end, char_start, char_end
        FROM targets LEFT JOIN sentences USING (sentence_id)
        UNION ALL SELECT
        record_text, form, record_byte_start, record_byte_end, record_char_start, record_char_end
        FROM targets LEFT JOIN records USING (record_id)"""
    targets = database.sql(query).fetchall()
    if not targets:
        sys.exit("the run has no target to check")
    for text, form, byte_start, byte_end, char_start, char_end in targets:
        if text.encode()[byte_start:byte_end] != form.encode() or text[char_start:char_end] != form:
            sys.exit(f"the offsets of {form!r} are wrong in {text!r}")
    print(f"All {len(targets)} offsets into sentences and records give their targets' forms.")


if __name__ == "__main__":
    main()
