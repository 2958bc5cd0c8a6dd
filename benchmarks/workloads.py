"""The expressions that the CPU and GPU benchmarks time, written once for every library."""

import re

RANGES = {"a": (50.0, 150.0), "b": (50.0, 150.0), "c": (0.1, 2.1)}

_D1 = "((log(a/b) + 0.06125*c)/(0.25*sqrt(c)))"
_D2 = f"({_D1} - 0.25*sqrt(c))"

EXPRESSIONS = {
    "triad": "2*a + 3*b",
    "floor": "floor(a)",
    "poly": "((((((0.3*c + 0.1)*c + 0.2)*c - 0.4)*c + 0.5)*c - 0.6)*c + 0.7)*c - 0.8",
    "exp": "exp(c)",
    "sin": "sin(a)",
    "pow": "a**c",
    "gelu": "0.5*c*(1 + tanh(0.7978845608*(c + 0.044715*c*c*c)))",
    "haversine": "12742*arcsin(sqrt(sin((a-b)*0.004)**2"
    " + cos(a*0.008)*cos(b*0.008)*sin(c*0.5)**2))",
    "black-scholes": f"a*(0.5 + 0.5*erf({_D1}*0.7071067811865476))"
    f" - b*exp(-0.03*c)*(0.5 + 0.5*erf({_D2}*0.7071067811865476))",
    "sum": "sum(a)",
    "sum-fused": "sum(exp(-c)*(a - b)**2)",
}


def names(expression: str) -> list[str]:
    """The arrays that an expression reads."""
    used = compile(expression, "expression", "eval").co_names
    return [name for name in RANGES if name in used]


def inputs(expression: str, dtype: str, shape: int | str) -> list[str]:
    """Those arrays, as the `timings` example describes them."""
    return [
        f"{name}={dtype},{shape},{RANGES[name][0]},{RANGES[name][1]}" for name in names(expression)
    ]


def with_numbers(expression: str) -> tuple[str, dict[str, float]]:
    """The expression with a name in the place of each number but an exponent, and their values."""
    numbers: dict[str, float] = {}

    def name(found: re.Match[str]) -> str:
        numbers[f"k{len(numbers)}"] = float(found[0])
        return f"k{len(numbers) - 1}"

    return re.sub(r"(?<!\*\*)\b\d+(\.\d+)?", name, expression), numbers
