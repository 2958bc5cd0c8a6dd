"""Fits every coefficient of isobit-math. Run `python3 -m tools.fit [FAMILY...]`."""
