#!/usr/bin/env python3
"""Trains the network that tells an opposite or a sibling from a synonym: assets/contrast.json.

It learns from the model-labelled pairs beside this file, and prints figures on held-out targets.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier

Array = Any
Pair = tuple[str, str, str]

SAME, CONTRAST, NEITHER = range(3)
UNITS = 64
EPOCHS = 20
# The last inputs come from the two words' vectors: whether both have one, their cosine, and then
# their sum and their difference.
COMPONENTS = 320
VECTOR_INPUTS = 2 + COMPONENTS


def read_pairs() -> dict[Pair, int]:
    """The kind of each labelled pair. A contrast holds in both directions."""
    labels: dict[Pair, int] = {}
    text = gzip.decompress(Path(__file__).with_name("pairs.txt.gz").read_bytes()).decode()
    for line in text.splitlines():
        item, _, answer = line.partition(":")
        target, pos = item.rsplit(".", 1)
        for words, kind in zip(answer.split("|"), [SAME, CONTRAST, NEITHER], strict=True):
            labels |= {(pos, target, word): kind for word in words.split()}
    return {(pos, b, a): kind for (pos, a, b), kind in labels.items() if kind == CONTRAST} | labels


def features(lexsub: str, pairs: list[Pair]) -> Array:
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines("\t".join(pair).replace("_", " ") + "\n" for pair in pairs)
        file.flush()
        rows = subprocess.check_output([lexsub, "probe", "pairs", file.name]).splitlines()
    return np.array([json.loads(row) for row in rows], dtype=np.float32)


def fit(inputs: Array, labels: Array) -> tuple[Array, Array, Array, float]:
    """Returns the hidden weights and biases, and those of the output, for unscaled inputs.

    The network learns all three kinds. Its output is the log-odds of a contrast against a synonym.
    """
    # Rare words have no vector, so some pairs are seen again without theirs.
    hidden = np.random.default_rng(0).random(len(inputs)) < 0.1
    blind = inputs[hidden].copy()
    blind[:, -VECTOR_INPUTS:] = 0
    inputs, labels = np.vstack([inputs, blind]), np.concatenate([labels, labels[hidden]])
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    # An input that hardly varies here must not be blown up, since other pairs may differ in it.
    scale[:-COMPONENTS] = np.maximum(scale[:-COMPONENTS], 0.1)
    # The components are many and each says little, so they are held back.
    scale[-COMPONENTS:] *= 2
    network = MLPClassifier([UNITS], alpha=0.03, batch_size=256, max_iter=EPOCHS, random_state=0)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        network.fit((inputs - mean) / scale, labels)
    weights = network.coefs_[0] / scale[:, None]
    biases = network.intercepts_[0] - mean @ weights
    outputs, bias = (
        part[..., CONTRAST] - part[..., SAME]
        for part in (network.coefs_[1], network.intercepts_[1])
    )
    return weights, biases, outputs, bias


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lexsub", default="lexsub", help="the binary")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    labelled = read_pairs()
    pairs = sorted(labelled)
    inputs, labels = features(options.lexsub, pairs), np.array([labelled[pair] for pair in pairs])

    # No pair with a held-out word on either side is trained on.
    held = np.array([[zlib.crc32(word.encode()) % 8 == 0 for word in pair[1:]] for pair in pairs])
    train, test = ~held.any(axis=1), held[:, 0] & (labels != NEITHER)
    weights, biases, outputs, bias = fit(inputs[train], labels[train])
    scores = np.maximum(inputs[test] @ weights + biases, 0) @ outputs + bias
    found, lost = ((scores[labels[test] == kind] > 0).mean() for kind in (CONTRAST, SAME))
    area = roc_auc_score(labels[test], scores)
    print(f"{len(pairs)} pairs; on {test.sum()} held out, AUC {area:.3f}")
    print(f"above 0: {found:.1%} of the contrasts, {lost:.1%} of the synonyms")

    weights, biases, outputs, bias = fit(inputs, labels)
    units = [
        {"weights": [round(float(w), 4) for w in column], "bias": float(b), "output": float(output)}
        for column, b, output in zip(weights.T, biases, outputs, strict=True)
    ]
    network = {"units": units, "bias": float(bias)}
    options.out.write_text(json.dumps(network, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
