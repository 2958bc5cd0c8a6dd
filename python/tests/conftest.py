"""The GPU tests are collected only when ISOBIT_TEST_DEVICES names CUDA."""

import os

collect_ignore = [] if "cuda" in os.environ.get("ISOBIT_TEST_DEVICES", "") else ["gpu"]
