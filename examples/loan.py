"""A 30-year loan at a million random rates. Run it with `python examples/loan.py`."""

from pathlib import Path

import numpy as np

import isobit

rates = np.random.default_rng(0).normal(0.05, 0.01, 1_000_000)
book = isobit.Workbook(Path(__file__).with_name("loan.xlsx"))
results = book.sweep({"rate": rates}, get=["payment", "total_interest"])

print(f"{'percentile':16}{5:>12}{50:>12}{95:>12}")
for name, column in results.items():
    print(f"{name:16}" + "".join(f"{x:12.6g}" for x in np.percentile(column, [5, 50, 95])))
