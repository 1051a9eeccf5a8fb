"""The command `lexsub`, as the wheel installs it."""

import signal
import sys

from . import _native


def main() -> None:
    # The command handles Ctrl-C itself, and Python's handler would only get in its way.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["lexsub", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
