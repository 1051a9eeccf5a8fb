"""Lexical substitution: the words that could stand in a word's place in its sentence.

`suggest` and `rewrite` take texts in memory, and `run` takes a corpus on disk. Each returns Arrow,
releases the GIL while it works, and stops on Ctrl-C.
"""

from ._native import __version__
from .corpus import Run, run
from .errors import LexsubError, LexsubWarning, UsageError
from .texts import rewrite, suggest

__all__ = [
    "LexsubError",
    "LexsubWarning",
    "Run",
    "UsageError",
    "__version__",
    "rewrite",
    "run",
    "suggest",
]
