"""A linear regression with standard errors. Run it with `python examples/regression.py`."""

import numpy as np

import isobit

rng = np.random.default_rng(0)
area = rng.uniform(30, 200, 10_000)
age = rng.uniform(0, 80, 10_000)
price = 50 + 3 * area - 0.8 * age + rng.normal(0, 25, 10_000)

fit = isobit.evaluate(
    """
    _design = stack([ones_like(area), area, age], axis=1)
    coefficient, _squares, _rank, _values = lstsq(_design, price)
    _inverse = inv(qr(_design, mode="r"))
    error = sqrt(_squares / (len(price) - _rank) * sum(_inverse**2, axis=1))
    """,
    {"area": area, "age": age, "price": price},
)

print(f"{'':10}{'coefficient':>12}{'error':>12}")
for row, name in enumerate(["intercept", "area", "age"]):
    print(f"{name:10}{fit['coefficient'][row]:12.4f}{fit['error'][row]:12.4f}")
