"""numexpr's numeric API and casting rules on isobit: `import isobit.numexpr as ne`.

`install()` makes it pandas' engine too. Byte strings and the `E` tree are out of scope, and raise
NotImplementedError.
"""

import os
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from types import FrameType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

import isobit
from isobit import _native, _operands
from isobit.numexpr._translate import DTYPES, kind_of, parse, translate

__version__ = "2.14.2"
"""The release of numexpr whose API this is."""
use_vml = False

_Names = Mapping[str, Any] | None
_NO_TREE = "isobit.numexpr has no `E` tree; give the expression as a string"
_KEYWORDS = {"optimization", "truediv"}
_latest = threading.local()


def detect_number_of_cores() -> int:
    """The number of processors."""
    return os.cpu_count() or 1


def _setting(*variables: str, default: int) -> int:
    return next((int(os.environ[name]) for name in variables if os.environ.get(name)), default)


ncores = detect_number_of_cores()
MAX_THREADS = _setting("NUMEXPR_MAX_THREADS", default=64)
nthreads = _setting("NUMEXPR_NUM_THREADS", "OMP_NUM_THREADS", default=min(ncores, 16))
nthreads = max(1, min(nthreads, MAX_THREADS))


def get_num_threads() -> int:
    """The most threads that a call uses."""
    return nthreads


def set_num_threads(count: int) -> int:
    """Sets that, and returns what it was. Outside 1 to MAX_THREADS it says so and returns -1."""
    global nthreads
    if not 1 <= count <= MAX_THREADS:
        print(f"the number of threads is 1 to NUMEXPR_MAX_THREADS ({MAX_THREADS})", file=sys.stderr)
        return -1
    before, nthreads = nthreads, int(count)
    return before


def _without_vml(*_: object) -> None:
    """Returns None, as numexpr does when it is built without Intel's VML."""


set_vml_num_threads = get_vml_num_threads = set_vml_accuracy_mode = get_vml_version = _without_vml


def print_versions() -> None:
    """Prints the versions of isobit, NumPy and numexpr's API."""
    print(f"isobit {isobit.__version__}, NumPy {np.__version__}, numexpr's API {__version__}")


class _Tree:
    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("__") else NotImplementedError(_NO_TREE)


E = _Tree()


def _variables(ex: str, sanitize: bool | None, keywords: Mapping[str, Any]) -> tuple[str, ...]:
    if not isinstance(ex, str):
        raise ValueError(_NO_TREE)
    if not keywords.keys() <= _KEYWORDS:
        raise ValueError(f"unknown keyword argument {min(keywords.keys() - _KEYWORDS)!r}")
    if sanitize is None:
        sanitize = os.environ.get("NUMEXPR_SANITIZE") != "0"
    return parse(ex, sanitize)[1]


def _arrays(
    names: Sequence[str], local_dict: _Names, global_dict: _Names, frame: FrameType
) -> dict[str, NDArray[Any]]:
    near = _native.locals_of(frame) if local_dict is None else local_dict
    far = frame.f_globals if global_dict is None else global_dict
    found = {name: near[name] if name in near else far[name] for name in names}
    return {
        name: value if type(value) is np.ndarray else _operands.values(name, value)
        for name, value in found.items()
    }


def _kinds(arrays: Mapping[str, NDArray[Any]]) -> str:
    return "".join([kind_of(array.dtype) for array in arrays.values()])


def _checked(arrays: dict[str, NDArray[Any]], kinds: str, casting: Any) -> dict[str, NDArray[Any]]:
    """The arrays, if `casting` lets each become its kind. Only long doubles are converted here."""
    for (name, array), kind in zip(arrays.items(), kinds, strict=True):
        if array.dtype != DTYPES[kind]:
            if not np.can_cast(array.dtype, DTYPES[kind], casting):
                raise TypeError(f"casting={casting!r} forbids {DTYPES[kind]} for `{name}`")
            if array.dtype.char in "gG":
                arrays[name] = array.astype(DTYPES[kind])
    return arrays


def _run(
    ex: str, arrays: dict[str, NDArray[Any]], kinds: str, out: Any, order: Any, casting: Any
) -> NDArray[Any]:
    text, values = translate(ex, kinds), _checked(arrays, kinds, casting)
    result: NDArray[Any] = isobit.evaluate(text, values, out=out, casting=casting, threads=nthreads)
    return np.asarray(result, order=order) if out is None and order != "K" else result


def _remember(ex: str, names: Sequence[str], out: Any, order: str, casting: str) -> None:
    _latest.call = ex, names, None if out is None else weakref.ref(out), order, casting


def evaluate(
    ex: str,
    local_dict: _Names = None,
    global_dict: _Names = None,
    out: NDArray[Any] | None = None,
    order: str = "K",
    casting: str = "same_kind",
    sanitize: bool | None = None,
    _frame_depth: int = 3,
    disable_cache: bool = False,
    **kwargs: Any,
) -> NDArray[Any]:
    """Evaluates an expression on `local_dict`, then `global_dict`. The caller's are the default."""
    names = _variables(ex, sanitize, kwargs)
    arrays = _arrays(names, local_dict, global_dict, sys._getframe(_frame_depth - 2))
    result = _run(ex, arrays, _kinds(arrays), out, order, casting)
    if not disable_cache:
        _remember(ex, names, out, order, casting)
    return result


def validate(
    ex: str,
    local_dict: _Names = None,
    global_dict: _Names = None,
    out: NDArray[Any] | None = None,
    order: str = "K",
    casting: str = "safe",
    _frame_depth: int = 2,
    sanitize: bool | None = None,
    **kwargs: Any,
) -> Exception | None:
    """Returns the exception that an expression would raise, or None and readies `re_evaluate`."""
    try:
        names = _variables(ex, sanitize, kwargs)
        arrays = _arrays(names, local_dict, global_dict, sys._getframe(_frame_depth - 1))
        formula = _native.parse(translate(ex, _kinds(arrays)))
        described = {name: (DTYPES[kind_of(x.dtype)].name, x.shape) for name, x in arrays.items()}
        formula.describe(formula.find(described))
    except Exception as error:
        return error
    _remember(ex, names, out, order, casting)
    return None


def re_evaluate(
    local_dict: _Names = None, global_dict: _Names = None, _frame_depth: int = 2
) -> NDArray[Any]:
    """Repeats this thread's last `evaluate` or `validate` with the names' present values."""
    if not hasattr(_latest, "call"):
        raise RuntimeError("this thread has no earlier `evaluate` or `validate` to repeat")
    ex, names, out, order, casting = _latest.call
    arrays = _arrays(names, local_dict, global_dict, sys._getframe(_frame_depth - 1))
    return _run(ex, arrays, _kinds(arrays), out and out(), order, casting)


class NumExpr:
    """An expression with fixed types, to call with arrays in the order of `input_names`.

    `signature` has (name, type) pairs, where Python's `float` means float32. Without one, the
    inputs are float64, in alphabetical order.
    """

    def __init__(
        self,
        ex: str,
        signature: Sequence[tuple[str, Any]] = (),
        sanitize: bool = True,
        **kwargs: Any,
    ) -> None:
        self._names = _variables(ex, sanitize, kwargs)
        types = dict(signature or [(name, np.float64) for name in self._names])
        if missing := [name for name in self._names if name not in types]:
            raise ValueError(f"the signature has no type for `{missing[0]}`")
        self._expression, self.input_names = ex, tuple(types)
        dtypes = (np.dtype("f4" if types[name] is float else types[name]) for name in self._names)
        self._kinds = "".join(map(kind_of, dtypes))
        self._formula = translate(ex, self._kinds)

    def run(
        self,
        *arrays: Any,
        out: NDArray[Any] | None = None,
        order: str = "K",
        casting: str = "safe",
    ) -> NDArray[Any]:
        """The expression's value."""
        if len(arrays) != len(self.input_names):
            raise ValueError(f"{len(arrays)} arrays are given for the inputs {self.input_names}")
        given = dict(zip(self.input_names, arrays, strict=True))
        values = {name: _operands.values(name, given[name]) for name in self._names}
        return _run(self._expression, values, self._kinds, out, order, casting)

    __call__ = run


def disassemble(nex: NumExpr) -> list[str]:
    """The statements of the isobit formula that it runs. There is no bytecode."""
    return nex._formula.splitlines()


def install() -> None:
    """Makes `import numexpr` give this module, and pandas use it, whether imported yet or not."""
    this = sys.modules["numexpr"] = sys.modules[__name__]
    found = {"ne": this, "NUMEXPR_INSTALLED": True, "NUMEXPR_BLOCKED_VERSION": None}
    for name, module in list(sys.modules.items()):
        if name.startswith("pandas.core.computation."):
            vars(module).update({key: found[key] for key in found.keys() & vars(module)})
    if expressions := sys.modules.get("pandas.core.computation.expressions"):
        vars(expressions)["ne"] = this
        expressions.set_use_numexpr(sys.modules["pandas"].get_option("compute.use_numexpr"))
