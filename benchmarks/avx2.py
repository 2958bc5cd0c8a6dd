"""Holding isobit and its peers to AVX2. A library reads its variable when it is imported."""

import argparse
import os
import sys

VARIABLES = {
    "ISOBIT_DEVICE": "cpu:avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """The options, with --avx2 among them. For that, the program starts again with `VARIABLES`."""
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
    options = parser.parse_args()
    if options.avx2 and not VARIABLES.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, dict(os.environ) | VARIABLES)
    return options
