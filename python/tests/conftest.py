"""Settings that the tests need from the start."""

import os
import signal

# JAX would take most of a GPU's memory for itself.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# A shell's background job starts with Ctrl-C ignored, and Python then installs no handler.
signal.signal(signal.SIGINT, signal.default_int_handler)
