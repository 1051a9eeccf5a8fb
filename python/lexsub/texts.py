"""Substitutes for texts in memory, and those texts rewritten."""

import functools
import json
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow

from ._native import LoadedMethod
from .errors import UsageError

Path = str | os.PathLike[str]


@functools.lru_cache(maxsize=2)
def _loaded(
    method: str, settings: tuple[str, ...], resources: str | None, device: str, rewrites: bool
) -> LoadedMethod:
    return LoadedMethod(method, list(settings), resources, device, rewrites)


def _method(
    method: Path, settings: Iterable[str], resources: Path | None, device: str, rewrites: bool
) -> LoadedMethod:
    folder = None if resources is None else os.fspath(resources)
    return _loaded(os.fspath(method), tuple(_listed(settings)), folder, device, rewrites)


def _listed(values: Any) -> list[Any]:
    """One string stands for a list of it. A column of Arrow gives Python's own values."""
    if isinstance(values, str):
        return [values]
    return list(values.to_pylist() if hasattr(values, "to_pylist") else values)


def _texts(texts: Any) -> list[str]:
    if hasattr(texts, "columns"):
        raise UsageError('give a column of texts, such as frame["text"], and not a whole table')
    listed = _listed(texts)
    for index, text in enumerate(listed):
        if not isinstance(text, str):
            raise UsageError(f"text {index} is {text!r:.40}, not a string; drop or fill nulls")
    # Half of a surrogate pair is one character, and stays one.
    return [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in listed]


def _span(label: Any) -> tuple[int, int]:
    try:
        start, end = (label["start"], label["end"]) if isinstance(label, Mapping) else label[:2]
        if min(start, end) >= 0:
            return operator.index(start), operator.index(end)
    except (KeyError, TypeError, ValueError):
        pass
    raise UsageError(f"{label!r:.60} is no span: give (start, end) or a dict with those keys")


def suggest(
    texts: str | Iterable[str],
    *,
    top: int = 10,
    marked: bool = False,
    method: Path = "one-pass",
    resources: Path | None = None,
    set: Iterable[str] = (),
    device: str = "auto",
) -> pyarrow.Table:
    """Returns a row for each of the `top` substitutes of each content word.

    The columns are `index` (of the text), `word`, `lemma`, `pos`, `char_start`, `char_end`, `rank`,
    `substitute`, `article`, `score` and `probability`. `texts[index][char_start:char_end]` is the
    word. With `marked`, only words in square brackets are targets, and the offsets are those of the
    text without its brackets.

    `method`, `resources`, `set` and `device` are the command's flags of those names. The first call
    downloads and loads the method's models, and later calls reuse them.
    """
    if top < 1:
        raise UsageError("top must be at least 1")
    listed = _texts(texts)
    loaded = _method(method, set, resources, device, False)
    return pyarrow.table(loaded.suggest(listed, top, marked))


def rewrite(
    texts: str | Iterable[str],
    *,
    copies: int = 1,
    share: float | None = None,
    min_probability: float | None = None,
    seed: int = 0,
    protect: Iterable[str] = (),
    protect_patterns: Iterable[str] = (),
    spans: Iterable[Iterable[Any]] | None = None,
    keep_original: bool = False,
    single_words: bool = False,
    simpler: bool = False,
    rare_below: float | None = None,
    method: Path = "one-pass",
    resources: Path | None = None,
    set: Iterable[str] = (),
    device: str = "auto",
) -> pyarrow.Table:
    """Returns a row for each copy of each text, with some of its words replaced.

    The columns are `index` (of the text), `copy` (from 1; 0 is a kept original), `text`, `spans`
    and `changes`. The settings are the flags of `lexsub rewrite`.

    `spans` has each text's labels, each as `(start, end, ...)` or a dict with `start` and `end`, in
    characters. Their text is left alone, and the column `spans` says where each now lies.
    """
    listed = _texts(texts)
    labels = [[] for _ in listed] if spans is None else _listed(spans)
    if len(labels) != len(listed):
        raise UsageError(f"there are {len(listed)} texts, but spans for {len(labels)}")
    if copies < 1 or seed < 0:
        raise UsageError("copies must be at least 1, and seed at least 0")
    settings = {
        "copies": operator.index(copies),
        "share": None if share is None else float(share),
        "min_probability": None if min_probability is None else float(min_probability),
        "seed": operator.index(seed),
        "protect": _listed(protect),
        "protect_patterns": _listed(protect_patterns),
        "keep_original": keep_original,
        "single_words": single_words,
        "simpler": simpler,
        "rare_below": None if rare_below is None else float(rare_below),
    }
    offsets = [[] if own is None else [_span(label) for label in own] for own in labels]
    loaded = _method(method, set, resources, device, True)
    return pyarrow.table(loaded.rewrite(listed, offsets, json.dumps(settings)))
