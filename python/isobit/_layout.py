"""The layout algebra, in CuTe's notation."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from isobit._native import LayoutValue


def _text(value: Any) -> str:
    """An argument in the notation. A list is a tiler, and None is the wildcard."""
    if isinstance(value, Layout):
        return value.expression
    if isinstance(value, tuple | list):
        parts = ",".join(map(_text, value))
        return f"[{parts}]" if isinstance(value, list) else f"({parts})"
    return "_" if value is None else str(value)


class Layout:
    """A map from an index to an offset. In a notebook it draws itself.

    `Layout("(4,8):(8,1)")` and `Layout((4, 8), (8, 1))` are the same. The text may be any
    expression of the algebra, and each operation is also a method:
    `Layout((8, 6)).zipped_divide([4, 2])`.
    """

    def __init__(self, shape: str | int | tuple[Any, ...], stride: Any = None) -> None:
        self.expression = _text(shape) if stride is None else f"{_text(shape)}:{_text(stride)}"
        if isinstance(shape, int) and stride is None:
            self.expression += ":1"
        self._value = LayoutValue(self.expression)

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Layout":
        """The layout of a NumPy array, in elements."""
        if np.any(np.remainder(array.strides, array.itemsize)):
            raise ValueError("the array's strides are not whole elements")
        return cls(array.shape, tuple(stride // array.itemsize for stride in array.strides))

    def __getattr__(self, operation: str) -> Any:
        if operation not in _OPERATIONS:
            raise AttributeError(f"a layout has no attribute {operation!r}")
        return lambda *arguments: layout(f"{operation}{_text((self, *arguments))}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_OPERATIONS]

    def __call__(self, *coordinate: Any) -> int:
        """The offset of an index, or of a coordinate for each mode."""
        return int(self.offset(coordinate[0] if len(coordinate) == 1 else coordinate))

    def grid(self) -> str:
        """The offsets as lines of text: mode 0 runs down, and the other modes across."""
        return self._value.grid() or ""

    def svg(self, colour: Literal["tile", "thread"] = "tile") -> str:
        """A drawing with a cell for each element."""
        return self._value.svg(colour)

    def _repr_svg_(self) -> str | None:
        try:
            return self.svg()
        except ValueError:  # It is empty or too large, so the notebook shows its text.
            return None

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return f"Layout({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[type["Layout"], tuple[str]]:
        return Layout, (self.expression,)


_OPERATIONS = (
    *("size", "cosize", "rank", "offset", "mode", "coalesce", "filter", "compose", "complement"),
    *("right_inverse", "left_inverse", "max_common_layout", "max_common_vector"),
    *(f"{kind}_divide" for kind in ("logical", "zipped", "tiled", "flat", "ragged")),
    *(f"{kind}_product" for kind in ("logical", "zipped", "tiled", "flat", "blocked", "raked")),
    *("tile_to_shape", "slice", "dice", "local_tile", "local_partition"),
)


def layout(expression: str) -> Layout | int:
    """The value of an expression such as "compose((6,2):(8,2), (4,3):(3,1))" or "size(4:2)"."""
    value = Layout(expression)
    return int(str(value)) if str(value).lstrip("-").isdigit() else value
