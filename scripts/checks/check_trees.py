#!/usr/bin/env python3
"""Checks that lexsub scores LightGBM models as LightGBM does, on a run with --features all.

The check replaces that run's `substitutes`.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lightgbm
import numpy
import pyarrow.parquet
import xgboost
from sklearn.datasets import load_svmlight_file

TOLERANCE = 1e-6


def read_export(folder: Path) -> tuple[list[str], Any, Any]:
    """The features' names, their matrix with NaN for null, and the whole exported table."""
    names = (folder / "columns.txt").read_text().split()
    table = pyarrow.parquet.read_table(folder / "features.parquet")
    return names, numpy.column_stack([table[name].to_numpy() for name in names]), table


def seeded_models(names: list[str], matrix: Any, queries: Any) -> Iterator[tuple[str, Any]]:
    """Trains a model of each kind, on labels that depend on many features and on their nulls."""
    random = numpy.random.default_rng(0)
    signal = numpy.nan_to_num(numpy.tanh(matrix), nan=-1) @ random.normal(size=len(names))
    signal += 3 * signal.std() * (matrix[:, 0] % 2)
    labels, sizes = signal > numpy.median(signal), numpy.unique(queries, return_counts=True)[1]
    forest = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5}
    kinds: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
        "lambdarank": ({"objective": "lambdarank"}, {"feature_name": names}),
        "binary, unnamed columns": ({"objective": "binary", "sigmoid": 2}, {}),
        "zero as missing": ({"zero_as_missing": True}, {"feature_name": names}),
        "no missing values": ({"use_missing": False}, {"feature_name": names}),
        "categorical": ({"min_data_per_group": 5}, {"categorical_feature": [0]}),
        "random forest": (forest, {"feature_name": names}),
    }
    for kind, (settings, columns) in kinds.items():
        rows = lightgbm.Dataset(matrix, labels, group=sizes, **columns)
        yield kind, lightgbm.train(settings | {"verbose": -1}, rows, num_boost_round=20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("models", type=Path, nargs="*", help="[default: seeded ones of each kind]")
    parser.add_argument("--lexsub", default="lexsub", help="the binary")
    options = parser.parse_args()

    def lexsub(*arguments: str | Path) -> None:
        subprocess.run([options.lexsub, "-q", *arguments], check=True, stdout=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory() as scratch:
        export, saved = Path(scratch, "export"), Path(scratch, "model.txt")
        lexsub("export", options.run, "--out", export)
        names, matrix, table = read_export(export)
        sparse, _, queries = load_svmlight_file(
            export / "features.svm", n_features=len(names), query_id=True
        )
        if not numpy.array_equal(sparse.toarray(), numpy.nan_to_num(matrix)):
            sys.exit("SVMlight and Parquet hold different values")
        # XGBoost counts columns from 0, and takes a value that is left out for a missing one.
        read = xgboost.DMatrix(f"{export}/features.svm?format=libsvm")
        if read.num_nonmissing() != numpy.count_nonzero(~numpy.isnan(matrix)):
            sys.exit("XGBoost finds other values missing than Parquet has")
        keys = list(
            zip(map(int, table["item"].to_pylist()), table["candidate"].to_pylist(), strict=True)
        )
        given = [(str(path), lightgbm.Booster(model_file=path)) for path in options.models]
        for kind, model in given or seeded_models(names, matrix, queries):
            model.save_model(saved)
            lexsub("rerank", options.run, "--ranker", saved)
            theirs = dict(zip(keys, model.predict(matrix), strict=True))
            ours = pyarrow.parquet.read_table(options.run / "substitutes").to_pylist()
            errors = [row["score"] - theirs[row["target_id"], row["lemma"]] for row in ours]
            # Unlike Python's `max`, NumPy's keeps a NaN, which then fails the comparison.
            worst = numpy.abs(errors).max()
            print(f"{kind}: within {worst:.1e} on {len(ours)} rows")
            if not worst <= TOLERANCE:
                sys.exit(f"that is beyond {TOLERANCE}")
        print(f"{numpy.isnan(matrix).mean():.0%} of the values were missing.")


if __name__ == "__main__":
    main()
