"""Starts the command, which is a program in the package's folder. To import the package would only take time."""

import os
import signal
import sys


def main() -> None:
    """Becomes the command."""
    # Python ignores these, and a program that it becomes would too.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "wholestep", "_command"), ["wholestep", *sys.argv[1:]])
