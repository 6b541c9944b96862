"""The arithmetic that level files write as strings. It is parsed into a small tree, and never run as Python.

Every node knows the range of what it can give, so a division by zero or a wrong shape is refused when the
file is loaded, and not at some later reset.
"""

import ast
import math
import operator
import reprlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from setle.errors import InvalidInput

MAX_LENGTH = 2_000
MAX_DEPTH = 32
MAX_MAGNITUDE = 1e12

CONSTANTS = {
    "np.pi": math.pi,
    "OFFSET": 0.11,
    "DEF_NOISE": 0.05,
    "MID_NOISE": 0.1,
    "HIGH_NOISE": 0.2,
    "LARGE_NOISE": 0.5,
}
_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Range(NamedTuple):
    low: float
    high: float


Extent = Range | list["Extent"]


@dataclass(frozen=True, slots=True)
class Expression:
    """A number, a "list", a "uniform" or "choice" draw, or an operator applied to `operands`."""

    head: float | str | Callable[[float, float], float]
    operands: tuple["Expression", ...]
    extent: Extent

    def value(self, rng: np.random.Generator | None = None) -> Any:
        """A float, or nested lists of floats. Only draws need `rng`."""
        if isinstance(self.head, float):
            return self.head
        values = [operand.value(rng) for operand in self.operands]
        if callable(self.head):
            return self.head(*values)
        if self.head == "list":
            return values
        assert rng is not None
        if self.head == "choice":
            return values[0][rng.integers(len(values[0]))]
        low, high = values
        return low + (high - low) * rng.random()


def parse(source: object, *, draws: bool = False) -> Expression:
    """Read a JSON value: a number, a string, or a list of those. `draws` allows random functions."""
    return _from_json(source, draws, MAX_DEPTH)


def _from_json(source: object, draws: bool, depth_left: int) -> Expression:
    _check_depth(depth_left)
    if isinstance(source, list | tuple):
        return _list([_from_json(item, draws, depth_left - 1) for item in source])
    if not isinstance(source, str):
        return _number(source)
    if len(source) > MAX_LENGTH:
        raise InvalidInput(f"the expression has {len(source)} characters; the limit is {MAX_LENGTH}")
    try:
        with warnings.catch_warnings(action="ignore"):  # Python's advice on its own syntax
            tree = ast.parse(source.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InvalidInput(f"{reprlib.repr(source)} is not a well-formed expression") from None
    return _from_syntax(tree.body, source.strip(), draws, depth_left)


def _from_syntax(node: ast.expr, text: str, draws: bool, depth_left: int) -> Expression:
    _check_depth(depth_left)

    def read(child: ast.expr) -> Expression:
        return _from_syntax(child, text, draws, depth_left - 1)

    match node:
        case ast.Constant(value):
            return _number(value)
        case ast.List(items):
            return _list([read(item) for item in items])
        case ast.UnaryOp(ast.USub(), operand):
            return _arithmetic(operator.mul, _number(-1), read(operand))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _arithmetic(_OPERATORS[type(sign)], read(left), read(right))
        case ast.Name() | ast.Attribute() if (name := _name(node)) in CONSTANTS:
            return _number(CONSTANTS[name])
        case ast.Call(function, [low, high], []) if draws and _name(function) == "uniform":
            ends = (read(low), read(high))
            return Expression("uniform", ends, _cover([_range(end) for end in ends]))
        case ast.Call(function, [options], []) if draws and _name(function) == "random.choice":
            return _choice(read(options))
    raise InvalidInput(
        f"{reprlib.repr(ast.get_source_segment(text, node))} is not allowed. Use numbers, lists, + - * /, "
        f"{', '.join(CONSTANTS)} and, in `rnd` only, uniform(low, high) and random.choice(list)"
    )


def _name(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(module), name):
            return f"{module}.{name}"
    return ""


def _check_depth(depth_left: int) -> None:
    if depth_left < 0:
        raise InvalidInput(f"the expression is nested more than {MAX_DEPTH} deep")


def _bounded(*values: float) -> Range:
    if not all(abs(value) <= MAX_MAGNITUDE for value in values):
        raise InvalidInput(f"numbers must be finite and within ±{MAX_MAGNITUDE:g}")
    return Range(float(min(values)), float(max(values)))


def _number(value: object) -> Expression:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise InvalidInput(f"expected a number; got {reprlib.repr(value)}")
    extent = _bounded(value)
    return Expression(extent.low, (), extent)


def _list(items: list[Expression]) -> Expression:
    return Expression("list", tuple(items), [item.extent for item in items])


def _range(expression: Expression) -> Range:
    if not isinstance(expression.extent, Range):
        raise InvalidInput("arithmetic and uniform() take numbers, not lists")
    return expression.extent


def _arithmetic(apply: Callable[[float, float], float], left: Expression, right: Expression) -> Expression:
    first, second = _range(left), _range(right)
    if apply is operator.truediv and second.low <= 0 <= second.high:
        raise InvalidInput("the expression can divide by zero")
    extent = _bounded(*(apply(a, b) for a in first for b in second))
    if not left.operands and not right.operands:
        return _number(extent.low)
    return Expression(apply, (left, right), extent)


def _choice(options: Expression) -> Expression:
    if isinstance(options.extent, Range) or not options.extent:
        raise InvalidInput("random.choice() takes a list that is not empty")
    return Expression("choice", (options,), _cover(options.extent))


def _cover(extents: list[Extent]) -> Extent:
    """The least extent that holds all of these."""
    ranges = [extent for extent in extents if isinstance(extent, Range)]
    if len(ranges) == len(extents):
        return _bounded(*(end for extent in ranges for end in extent))
    if ranges or len({len(extent) for extent in extents}) > 1:
        raise InvalidInput("the options of random.choice() must all have the same shape")
    return [_cover(list(column)) for column in zip(*extents, strict=True)]
