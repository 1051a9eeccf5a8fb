"""What lexsub raises and warns of. The native module looks these up by name."""

import warnings


class LexsubError(Exception):
    """Any failure. Its message names the file, line or setting at fault."""


class UsageError(LexsubError, ValueError):
    """A setting or an argument that cannot work."""


class LexsubWarning(UserWarning):
    """What the command would print as a warning, such as records that were set aside."""


def warn(message: str) -> None:
    warnings.warn(message, LexsubWarning, stacklevel=3)
