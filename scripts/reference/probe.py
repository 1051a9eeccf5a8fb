"""Asks `lexsub probe` for raw numbers, and compares them with a reference's."""

import json
import math
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from typing import Any

Json = dict[str, Any]


def probe(command: Sequence[str], kind: str, settings: Json, slots: Sequence[Json]) -> Json:
    """Runs `lexsub probe KIND` on the slots. `command` is the binary with its flags."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as request:
        json.dump({"settings": settings, "slots": slots}, request)
        request.flush()
        answer: Json = json.loads(subprocess.check_output([*command, "probe", kind, request.name]))
    return answer


def greatest(differences: Iterable[float]) -> float:
    """Like `max`, but a NaN counts as infinite. `max` could skip it, and a check would pass."""
    return max(math.inf if math.isnan(one) else one for one in differences)


def compare(ours: Sequence[Json], theirs: Sequence[Json]) -> tuple[float, float]:
    """The greatest difference in log-probability, and the share of proposals that both made."""
    differences, shared, either = [], 0, 0
    for a, b in zip(ours, theirs, strict=True):
        for x, y in zip(a["scores"], b["scores"], strict=True):
            differences += [abs(x[key] - y[key]) for key in ("log_prob", "lookahead", "tokens")]
        xs, ys = ({tuple(p["tokens"]): p["log_prob"] for p in side["proposals"]} for side in (a, b))
        differences += [abs(xs[tokens] - ys[tokens]) for tokens in xs.keys() & ys.keys()]
        shared, either = shared + len(xs.keys() & ys.keys()), either + len(xs.keys() | ys.keys())
    return greatest(differences), shared / max(either, 1)
