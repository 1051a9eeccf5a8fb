#!/usr/bin/env python3
"""Fits a ranker's `probability` to whether its substitutes fit the `dev` part of the running texts.

`lexsub train ranker` fits it to datasets whose every target has a good substitute, which running
text does not. Answers that have no label yet are listed in WORK/unlabelled.tsv, as by faults.py.
"""

import json
import re
import sys
from pathlib import Path

from sklearn.linear_model import LogisticRegression

import answers
import labels
import texts

# The ranks that are fitted, and their weights. The first matters most.
WEIGHTS = {1: 1.0, 3: 0.25}
# Larger than any pool, since the calibration compares a substitute with all the others.
SUBSTITUTES = 200
# The log-odds by which the probability errs on the low side. People who keep the rows above some
# probability lose more by a bad row than by a missing one.
CAUTION = 0.4


def main() -> None:
    parser = texts.parser(__doc__)
    parser.add_argument("--method", required=True)
    parser.add_argument("--ranker", type=Path, required=True, help="its file, which is rewritten")
    parser.add_argument("--targets", type=int, default=700, help="of each genre")
    options = parser.parse_args()
    flags = [
        f"--method={options.method}",
        f"--max-targets={options.targets}",
        f"--resources={options.resources}",
        f"--substitutes={SUBSTITUTES}",
    ]
    found: list[answers.Answer] = []
    for genre in texts.GENRES:
        text = texts.write(genre, "dev", options.data, options.corpora, options.work)
        out = options.work / f"calibration-{options.method}-{genre}"
        answers.run(options.lexsub, text, out, *flags)
        found += (answer for rank in WEIGHTS for answer in answers.read(out, rank) if answer.form)
    if count := labels.write_unlabelled(found, path := options.work / "unlabelled.tsv"):
        sys.exit(f"{count} answers have no label; they are in {path}")

    known = labels.read()
    model = LogisticRegression().fit(
        [[answer.logit, answer.log_softmax] for answer in found],
        [known[answer.key()] == labels.FITS for answer in found],
        sample_weight=[WEIGHTS[answer.rank] for answer in found],
    )
    weights = [round(float(w), 4) for w in (*model.coef_[0], model.intercept_[0] - CAUTION)]
    field = f'"calibration":{json.dumps(weights, separators=(",", ":"))}'
    options.ranker.write_text(re.sub(r'"calibration":\[.*?\]', field, options.ranker.read_text()))
    print(f"{len(found)} answers give {field}")


if __name__ == "__main__":
    main()
