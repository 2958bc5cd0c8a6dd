"""The `isobit` command."""

import signal
import sys

from isobit import _native, _nvrtc


def main() -> int:
    """Runs the command line, and returns its exit code."""
    # Python's handler only sets a flag, which the command would never look at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _nvrtc.prepare()
    return _native.command(["isobit", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
