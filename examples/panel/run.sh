#!/bin/sh
# A panel of made-up closing prices. Run it from the project's root.
set -e

# Each ticker's daily returns, and their yearly volatility over the last five days.
isobit eval 'ret = close / shift(close) - 1; vol = rolling_std(ret, 5, ddof=1) * sqrt(252)' \
    --table examples/panel/prices.csv --group-by ticker

# A row for each ticker, from February on.
isobit eval 'days = count(); last = max(date); mid = median(close); change = close[-1] / close[0] - 1' \
    --table examples/panel/prices.csv --group-by ticker --where 'date >= "2024-02-01"'
