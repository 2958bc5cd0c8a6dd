"""Write the test files that come from NumPy and pyarrow. Run it in this folder."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

np.save("three.npy", np.array([1, -2, 3], "<i2"))
np.savez_compressed("two.npz", a=np.array([0.5, 1.5], ">f8"), b=np.array(2.5))

flat = {
    "small": pa.array([1, -2, 3], "int8"),
    "gaps": pa.array([1, None, 2**32 - 1], "uint32"),
    "huge": pa.array([1, None, 2**53 + 1]),
    "half": pa.array(np.array([1.1, 2, 3], "f2"), mask=np.array([False, True, False])),
    "price": pa.array([Decimal("1.10"), Decimal("-0.05"), None], pa.decimal128(9, 2)),
    "word": pa.array(["a,b", None, "a,b"]),
    "day": pa.array([datetime.date(2000, 2, 29), datetime.date(1900, 3, 1), None]),
    "when": pa.array([-1, 1_700_000_000_123, None], pa.timestamp("ms", "Europe/Paris")),
}
codecs = dict(zip(flat, ["snappy", "gzip", "zstd", "lz4"] * 2, strict=True))
pq.write_table(
    pa.table(flat), "flat.parquet", row_group_size=2, compression=codecs, write_statistics=False
)
nested = {"list": [[1, 2], None], "x": [0.5, 1.5], "pair": [{"a": 1, "b": "p"}, None]}
pq.write_table(pa.table(nested), "nested.parquet")
