"""An Asian call over a million paths, and its seller's value at risk. No path is ever stored."""

import isobit

OPTION = """
_dt = years / steps
_shocks = volatility * sqrt(_dt) * normal(seed, (paths, steps))
_growth = exp((rate - volatility**2 / 2) * _dt + _shocks)
_last, _total = fold(lambda price, total, g: (price * g, total + price * g), (spot, 0), _growth)
_payoff = exp(-rate * years) * maximum(_total / steps - strike, 0)

premium = mean(_payoff)
standard_error = std(_payoff, ddof=1) / sqrt(paths)
value_at_risk = quantile(_payoff - premium, 0.99)
"""

terms = {"spot": 100.0, "strike": 100.0, "rate": 0.05, "volatility": 0.2, "years": 1.0}
results = isobit.evaluate(OPTION, terms | {"seed": 1, "paths": 1_000_000, "steps": 252})
for name, value in results.items():
    print(f"{name:16}{value:10.4f}")
