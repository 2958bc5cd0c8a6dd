"""NumPy's names beyond the array API standard, whose modules are imported on first use."""

NAMES: dict[str, tuple[str, ...]] = {}
SUBMODULES: tuple[str, ...] = ()
