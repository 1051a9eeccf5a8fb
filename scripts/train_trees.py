#!/usr/bin/env python3
"""Trains LightGBM and XGBoost on a folder from `lexsub export`, holding out fold 0.

The LightGBM model is saved for `--ranker`.
"""

import argparse
from pathlib import Path
from typing import Any

import lightgbm
import numpy
import pyarrow.parquet
import xgboost


def read_export(folder: Path) -> tuple[list[str], Any, Any]:
    """The features' names, their matrix with NaN for null, and the whole exported table."""
    names = (folder / "columns.txt").read_text().split()
    table = pyarrow.parquet.read_table(folder / "features.parquet")
    return names, numpy.column_stack([table[name].to_numpy() for name in names]), table


def precision_at_1(scores: Any, labels: Any, queries: Any) -> float:
    order = numpy.lexsort((-scores, queries))
    firsts = order[numpy.unique(queries[order], return_index=True)[1]]
    return 100 * float((labels[firsts] > 0).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path)
    parser.add_argument("model", type=Path, help="where LightGBM's text model goes")
    options = parser.parse_args()
    names, matrix, table = read_export(options.export)
    labels, queries = table["label"].to_numpy(), table["query_id"].to_numpy()
    train = table["fold"].to_numpy() != 0

    sizes = numpy.unique(queries[train], return_counts=True)[1]
    rows = lightgbm.Dataset(matrix[train], labels[train], group=sizes, feature_name=names)
    settings = {"objective": "lambdarank", "learning_rate": 0.05, "num_leaves": 15, "verbose": -1}
    lightgbm_model = lightgbm.train(settings, rows, num_boost_round=200)
    lightgbm_model.save_model(options.model)

    dense = xgboost.DMatrix(matrix[train], labels[train], qid=queries[train])
    xgboost_model = xgboost.train(
        {"objective": "rank:ndcg", "eta": 0.05, "max_depth": 4}, dense, 200
    )

    held_out = matrix[~train]
    for name, scores in [
        ("LightGBM", lightgbm_model.predict(held_out)),
        ("XGBoost", xgboost_model.predict(xgboost.DMatrix(held_out))),
    ]:
        print(
            f"{name}: P@1 {precision_at_1(scores, labels[~train], queries[~train]):.1f} on fold 0"
        )


if __name__ == "__main__":
    main()
