"""Asks `lexsub probe` for raw numbers, and compares them with a reference's."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any

Json = dict[str, Any]


def probe(command: Sequence[str], kind: str, settings: Json, slots: Sequence[Json]) -> Json:
    """`command` is the binary with its flags."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as request:
        json.dump({"settings": settings, "slots": slots}, request)
        request.flush()
        answer: Json = json.loads(subprocess.check_output([*command, "probe", kind, request.name]))
    return answer


def compare(ours: Sequence[Json], theirs: Sequence[Json]) -> tuple[float, float]:
    """The greatest difference in log-probability, and the share of proposals that both made."""
    differences, shared, either = [], 0, 0
    for a, b in zip(ours, theirs, strict=True):
        for x, y in zip(a["scores"], b["scores"], strict=True):
            differences += [abs(x[key] - y[key]) for key in ("log_prob", "lookahead", "tokens")]
        xs, ys = ({tuple(p["tokens"]): p["log_prob"] for p in side["proposals"]} for side in (a, b))
        differences += [abs(xs[tokens] - ys[tokens]) for tokens in xs.keys() & ys.keys()]
        shared, either = shared + len(xs.keys() & ys.keys()), either + len(xs.keys() | ys.keys())
    return max(differences), shared / max(either, 1)
