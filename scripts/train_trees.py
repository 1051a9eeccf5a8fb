#!/usr/bin/env python3
"""Trains LightGBM or XGBoost on a folder from `lexsub export`, holding out fold 0.

It needs numpy, pyarrow, and the one library that is asked for. `--ranker` takes LightGBM's model.
"""

import argparse
import importlib.util
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
import pyarrow.parquet

ROUNDS = 200


@dataclass
class Rows:
    """Candidates, with NaN for a null feature. The rows of a query are together."""

    matrix: Any
    labels: Any
    queries: Any


def read_export(folder: Path) -> tuple[list[str], Any, Any]:
    """The features' names, their matrix with NaN for null, and the whole exported table."""
    names = (folder / "columns.txt").read_text().split()
    table = pyarrow.parquet.read_table(folder / "features.parquet")
    return names, numpy.column_stack([table[name].to_numpy() for name in names]), table


def precision_at_1(scores: Any, labels: Any, queries: Any) -> float:
    order = numpy.lexsort((-scores, queries))
    firsts = order[numpy.unique(queries[order], return_index=True)[1]]
    return 100 * float((labels[firsts] > 0).mean())


def with_lightgbm(train: Rows, held_out: Rows, names: list[str], path: Path) -> Any:
    """Saves a model at `path`, and returns its scores of `held_out`."""
    import lightgbm

    sizes = numpy.unique(train.queries, return_counts=True)[1]
    rows = lightgbm.Dataset(train.matrix, train.labels, group=sizes, feature_name=names)
    settings = {"objective": "lambdarank", "learning_rate": 0.05, "num_leaves": 15, "verbose": -1}
    model = lightgbm.train(settings, rows, num_boost_round=ROUNDS)
    model.save_model(path)
    return model.predict(held_out.matrix) if len(held_out.labels) else None


def with_xgboost(train: Rows, held_out: Rows, names: list[str], path: Path) -> Any:
    import xgboost

    rows = xgboost.DMatrix(train.matrix, train.labels, qid=train.queries, feature_names=names)
    model = xgboost.train({"objective": "rank:ndcg", "eta": 0.05, "max_depth": 4}, rows, ROUNDS)
    path.write_bytes(model.save_raw("json"))
    return model.predict(xgboost.DMatrix(held_out.matrix, feature_names=names))


TRAINERS = {"lightgbm": with_lightgbm, "xgboost": with_xgboost}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("model", type=Path, help="where the model goes")
    parser.add_argument("--library", choices=TRAINERS, default="lightgbm")
    options = parser.parse_args()
    if not importlib.util.find_spec(options.library):
        sys.exit(f"{options.library} is not installed; `pip install {options.library}` adds it")
    names, matrix, table = read_export(options.export)
    labels, queries = table["label"].to_numpy(), table["query_id"].to_numpy()
    is_held_out = table["fold"].to_numpy() == 0
    train, held_out = (
        Rows(matrix[at], labels[at], queries[at]) for at in [~is_held_out, is_held_out]
    )
    if not train.labels.any():
        sys.exit(
            "no candidate outside fold 0 has a label; export labelled data, in 2 folds or more"
        )
    scores = TRAINERS[options.library](train, held_out, names, options.model)
    if is_held_out.any():
        precision = precision_at_1(scores, held_out.labels, held_out.queries)
        print(f"{options.library}: P@1 {precision:.1f} on fold 0")


if __name__ == "__main__":
    main()
