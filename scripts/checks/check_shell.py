#!/usr/bin/env python3
"""Types into the SQL shell on a pseudo-terminal: completion, Ctrl-C and the history."""

import argparse
import os
import select
import subprocess
import sys
import tempfile
from pathlib import Path

PROMPT = "lexsub> "
ENDLESS = "SELECT count(DISTINCT value % 7) FROM range(1000000000000);"
# Each entry has keys, which are sent at once, and the texts that must then appear, in order.
DIALOGUE = [
    ("", [PROMPT]),
    ("SELECT 40 + 2 AS n FROM explan\t LIMIT 1;\r", ["| 42 |", PROMPT]),
    ("\x1b[A\r", ["| 42 |", PROMPT]),
    (f"SELECT 6 * 9; {ENDLESS}\r", ["| 54 "]),
    ("\x03", ["stopped", PROMPT]),
    ("SELECT nothing;\r", ["error", PROMPT]),
    (".quit\r", []),
]


def converse(terminal: int) -> None:
    screen = b""
    for keys, answers in DIALOGUE:
        os.write(terminal, keys.encode())
        for answer in map(str.encode, answers):
            while answer not in screen:
                if not select.select([terminal], [], [], 60)[0]:
                    sys.exit(f"after {keys!r} there is no {answer!r}, but {screen!r}")
                screen += os.read(terminal, 4096)
            screen = screen.split(answer, 1)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="an output folder")
    parser.add_argument("--lexsub", required=True)
    options, (ours, theirs) = parser.parse_args(), os.openpty()
    with tempfile.TemporaryDirectory() as cache:
        shell = subprocess.Popen(
            [options.lexsub, "sql", options.out],
            env=os.environ | {"TERM": "xterm", "XDG_CACHE_HOME": cache},
            preexec_fn=lambda: os.login_tty(theirs),
        )
        try:
            converse(ours)
            if code := shell.wait(60):
                sys.exit(f"the shell ended with {code}")
        finally:
            shell.kill()
    print("The shell completes, remembers and stops a query.")


if __name__ == "__main__":
    main()
