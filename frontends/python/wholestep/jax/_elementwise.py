"""Arithmetic, comparisons, bits and conversions."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from .. import _core
from .._tensor import Tensor
from . import _special
from ._evaluate import Site, rule
from ._types import holder, is_unsigned

_SAME_NAME = "ceil complex conj cos cosh erf erfc exp expm1 floor imag log log1p nextafter real sin sinh sqrt square"
_DIRECT: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(_core, name) for name in f"{_SAME_NAME} add pow stop_gradient tan tanh".split()},
    **{name: getattr(_core, f"arc{name[1:]}") for name in ("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh")},
    **{name: getattr(_special, name) for name in ("cbrt", "digamma", "erf_inv", "lgamma")},
    "add_any": _core.add,
    "sub": _core.subtract,
    "neg": _core.negative,
    "and": _core.bitwise_and,
    "or": _core.bitwise_or,
    "xor": _core.bitwise_xor,
    "not": _core.invert,
    "eq": _core.equal,
    "ne": _core.not_equal,
    "is_finite": _core.isfinite,
    "shift_left": _core.left_shift,
    "exp2": lambda x: _core.pow(2.0, x),
    "rsqrt": lambda x: 1 / _core.sqrt(x),
    "logistic": lambda x: 1 / (1 + _core.exp(-x)),
}
_ORDERS = {"lt": _core.less, "le": _core.less_equal, "gt": _core.greater, "ge": _core.greater_equal}


@rule(*_DIRECT)
def _direct(site: Site, *operands: Tensor) -> Tensor:
    return _DIRECT[site.equation.primitive.name](*operands)


@rule("copy", "copy_p", "device_put", "name", "optimization_barrier", "sharding_constraint", "stage")
def _identity(site: Site, *operands: Tensor) -> list[Tensor]:
    return list(operands)


@rule("dce_sink")
def _nothing(site: Site, *operands: Tensor) -> list[Tensor]:
    return []


@rule("reduce_precision")
def _reduce_precision(site: Site, x: Tensor) -> Tensor:
    if site["exponent_bits"] < np.finfo(x.dtype).nexp or site["mantissa_bits"] < np.finfo(x.dtype).nmant:
        site.refuse(" for fewer bits than its operand has")
    return x


@rule("mul")
def _multiply(site: Site, a: Tensor, b: Tensor) -> Tensor:
    return converted(a, site.inputs[0].dtype, site.outputs[0].dtype) * converted(
        b, site.inputs[1].dtype, site.outputs[0].dtype
    )


def in_order(x: Tensor, dtype: Any) -> Tensor:
    """Unsigned integers as signed ones that compare alike. It is its own inverse."""
    return x ^ int(np.iinfo(x.dtype).min) if is_unsigned(dtype) else x


@rule(*_ORDERS)
def _compare(site: Site, a: Tensor, b: Tensor) -> Tensor:
    dtype = site.inputs[0].dtype
    return _ORDERS[site.equation.primitive.name](in_order(a, dtype), in_order(b, dtype))


@rule("lt_to", "le_to", "eq_to")
def _compare_totally(site: Site, a: Tensor, b: Tensor) -> Tensor:
    """In the order of a sort, where NaN comes last."""
    a, b = in_order(a, site.inputs[0].dtype), in_order(b, site.inputs[0].dtype)
    less, equal = (a < b) | (_core.isnan(b) & ~_core.isnan(a)), _core.equal(a, b) | (_core.isnan(a) & _core.isnan(b))
    return {"lt_to": less, "le_to": less | equal, "eq_to": equal}[site.equation.primitive.name]


@rule("min", "max")
def _extreme(site: Site, a: Tensor, b: Tensor) -> Tensor:
    dtype, is_min = site.inputs[0].dtype, site.equation.primitive.name == "min"
    if a.dtype == bool:
        return a & b if is_min else a | b
    return in_order((_core.minimum if is_min else _core.maximum)(in_order(a, dtype), in_order(b, dtype)), dtype)


@rule("abs")
def _absolute(site: Site, x: Tensor) -> Tensor:
    # JAX's slope at zero is 1, and a flow that starts at rest is there.
    return abs(x) + _core.where(_core.equal(x, 0), x, 0) if site.scope.orders and x.dtype.kind == "f" else abs(x)


@rule("clamp")
def _clamp(site: Site, low: Tensor, x: Tensor, high: Tensor) -> Tensor:
    dtype = site.inputs[1].dtype
    result = in_order(_core.clip(*(in_order(each, dtype) for each in (x, low, high))), dtype)
    if site.scope.orders == 0 or x.dtype.kind != "f":
        return result
    # JAX's slope at a bound is 0.
    return _core.where(_core.equal(x, low) | _core.equal(x, high), _core.stop_gradient(result), result)


@rule("sign")
def _sign(site: Site, x: Tensor) -> Tensor:
    return _core.not_equal(x, 0) if is_unsigned(site.inputs[0].dtype) else _core.sign(x)


@rule("round")
def _round(site: Site, x: Tensor) -> Tensor:
    if site["rounding_method"] == jax.lax.RoundingMethod.TO_NEAREST_EVEN:
        return _core.round(x)
    whole = _core.trunc(x)
    return _core.where(abs(x - whole) >= 0.5, whole + _core.sign(x), whole)


@rule("integer_pow")
def _integer_power(site: Site, x: Tensor) -> Tensor:
    return _core.pow(x, int(site["y"]))


@rule("select_n")
def _select(site: Site, which: Tensor, *cases: Tensor) -> Tensor:
    if which.dtype == bool:
        return _core.where(which, cases[-1], cases[0])
    result = cases[0]
    for number, case in enumerate(cases[1:], 1):
        result = _core.where(which >= number, case, result)
    return result


def _without_sign(x: Tensor, count: Any) -> Tensor:
    """A shift to the right that brings in zeros."""
    return _core.where(_core.equal(count, 0), x, ((x >> 1) & int(np.iinfo(x.dtype).max)) >> (count - 1))


def _bits_of(x: Tensor, dtype: np.dtype[Any]) -> Tensor:
    return x & (2 ** (8 * dtype.itemsize) - 1) if dtype.itemsize < 4 else x


@rule("shift_right_logical")
def _shift_right(site: Site, x: Tensor, count: Tensor) -> Tensor:
    return _without_sign(_bits_of(x, site.inputs[0].dtype), count)


@rule("shift_right_arithmetic")
def _shift_right_with_sign(site: Site, x: Tensor, count: Tensor) -> Tensor:
    spare: int = 8 * (x.dtype.itemsize - site.inputs[0].dtype.itemsize)
    return ((x << spare) >> spare) >> count


def _ones_in(x: Tensor) -> Tensor:
    return functools.reduce(_core.add, ((x >> bit) & 1 for bit in range(8 * x.dtype.itemsize)))


@rule("population_count")
def _population_count(site: Site, x: Tensor) -> Tensor:
    return _ones_in(_bits_of(x, site.inputs[0].dtype))


@rule("clz")
def _leading_zeros(site: Site, x: Tensor) -> Tensor:
    x = _bits_of(x, site.inputs[0].dtype)
    for count in (1, 2, 4, 8, 16, 32):
        x = x | (x >> count)
    return int(8 * site.inputs[0].dtype.itemsize) - _ones_in(x)


def _divide_integers(a: Tensor, b: Tensor, dtype: Any) -> tuple[Tensor, Tensor]:
    """Towards zero. As in XLA, dividing by zero sets every bit and leaves all."""
    if is_unsigned(dtype):
        quotient = _core.where(b < 0, 0, (_without_sign(a, 1) // b) << 1)
        quotient = quotient + (in_order(a - quotient * b, dtype) >= in_order(b, dtype))
        rest = a - quotient * b
    else:
        rest = a % b
        rounded_away = _core.not_equal(rest, 0) & ((a ^ b) < 0)
        quotient, rest = a // b + rounded_away, _core.where(rounded_away, rest - b, rest)
    return _core.where(_core.equal(b, 0), -1, quotient), _core.where(_core.equal(b, 0), a, rest)


@rule("div")
def _divide(site: Site, a: Tensor, b: Tensor) -> Tensor:
    return _divide_integers(a, b, site.inputs[0].dtype)[0] if a.dtype.kind == "i" else a / b


@rule("rem")
def _remainder(site: Site, a: Tensor, b: Tensor) -> Tensor:
    if a.dtype.kind == "i":
        return _divide_integers(a, b, site.inputs[0].dtype)[1]
    sign = _core.copysign(1.0, _core.stop_gradient(a))
    return _core.where(abs(a) < abs(b), a, sign * ((sign * a) % abs(b)))


def converted(x: Tensor, source: Any, target: Any) -> Tensor:
    if source == target:
        return x
    if source == np.uint32:
        x = _core.astype(x, np.int64) & 0xFFFF_FFFF
    if source == np.uint64 and target.kind in "fc":
        return _core.astype(_core.astype(_without_sign(x, 32), np.float64) * 2.0**32 + (x & 0xFFFF_FFFF), target)
    if x.dtype.kind in "fc" and target.kind in "iu" and holder(target) != target:
        real, limits = _core.astype(_core.real(x), np.float64), np.iinfo(target)
        low = _core.clip(_core.astype(real, np.int64), int(limits.min), min(int(limits.max), 2**63 - 1))
        x = (
            _core.where(real >= 2.0**63, _core.astype(real - 2.0**63, np.int64) ^ -(2**63), low)
            if target == np.uint64
            else low
        )
    return _core.astype(x, holder(target))


@rule("convert_element_type")
def _convert(site: Site, x: Tensor) -> Tensor:
    return converted(x, site.inputs[0].dtype, site["new_dtype"])


def _from_bits(x: Tensor, dtype: np.dtype[Any]) -> Tensor:
    layout = np.finfo(dtype)
    exponent, fraction = (x >> int(layout.nmant)) & (2 ** int(layout.nexp) - 1), x & (2 ** int(layout.nmant) - 1)
    digits = _core.astype(fraction, dtype) * float(layout.eps) + (exponent > 0)
    size = digits * _core.pow(2.0, _core.astype(_core.maximum(exponent, 1) - int(layout.maxexp - 1), dtype))
    size = _core.where(_core.equal(exponent, 2 ** int(layout.nexp) - 1) & (fraction > 0), math.nan, size)
    return _core.where(x < 0, -size, size)


def _to_bits(x: Tensor, dtype: np.dtype[Any]) -> Tensor:
    """The payload of a NaN is lost."""
    layout, size = np.finfo(x.dtype), abs(_core.stop_gradient(x))
    places, least = int(layout.nmant), int(layout.minexp)
    # The logarithm may round across an integer, either way.
    guess = _core.clip(_core.floor(_core.log2(size)), least, int(layout.maxexp) - 1)
    digits = size / _core.pow(2.0, guess)
    error = _core.where(digits >= 2, 1, _core.where((digits < 1) & (guess > least), -1, 0))
    digits = _core.where(error > 0, digits / 2, _core.where(error < 0, digits * 2, digits))
    bits = (_core.astype(_core.astype(guess - least, dtype) + error, dtype) << places) + _core.astype(
        digits * 2.0**places, dtype
    )
    infinity = (2 ** int(layout.nexp) - 1) << places
    bits = _core.where(_core.isnan(x), infinity | 1 << (places - 1), _core.where(_core.isinf(x), infinity, bits))
    return _core.where(_core.signbit(x), bits | int(np.iinfo(dtype).min), bits)


@rule("bitcast_convert_type")
def _bitcast(site: Site, x: Tensor) -> Tensor:
    source, target = site.inputs[0].dtype, site["new_dtype"]
    if source.itemsize != target.itemsize:
        site.refuse(f" from {source} to {target}")
    if (source.kind == "f") == (target.kind == "f"):
        return x
    return _from_bits(x, holder(target)) if target.kind == "f" else _to_bits(x, holder(target))
