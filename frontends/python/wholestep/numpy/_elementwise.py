"""Functions of each element. Operands broadcast, and Python's numbers take the precision of the tensor they meet."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arguments import as_tensor, elements_for, is_number, operand
from .._errors import number_of_requirement
from .._tensor import Tensor


class Unary(Protocol):
    def __call__(self, x: ArrayLike, /) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x1: ArrayLike, x2: ArrayLike, /) -> Tensor: ...


def _describe(function: Any, name: str, doc: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc


def _unary(name: str, op: Callable[[Any], Tensor], doc: str) -> Unary:
    def function(x: ArrayLike, /) -> Tensor:
        return op(operand(x))

    _describe(function, name, doc)
    return function


def _binary(name: str, op: Callable[[Any, Any], Tensor], doc: str) -> Binary:
    def function(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
        return op(operand(x1), operand(x2))

    _describe(function, name, doc)
    return function


def _is_bool(x: Any) -> bool:
    return type(x) is bool or getattr(x, "dtype", None) == np.bool_


def _or_of_bools(
    op: Callable[[Any, Any], Tensor], logical: Callable[[Any, Any], Tensor]
) -> Callable[[Any, Any], Tensor]:
    """The library does no arithmetic on two bools, where NumPy does logic."""
    return lambda a, b: logical(a, b) if _is_bool(a) and _is_bool(b) else op(a, b)


def _comparison(op: Callable[[Any, Any], Tensor]) -> Callable[[Any, Any], Tensor]:
    return _or_of_bools(op, lambda a, b: op(_core.astype(a, np.int32), b))


def _power(base: Any, exponent: Any) -> Tensor:
    """The library keeps integers whole only under a Python number."""
    if is_number(exponent) or {as_tensor(x).dtype.kind for x in (base, exponent)} not in ({"i"}, {"b", "i"}):
        return _core.pow(base, exponent)
    count = as_tensor(exponent)
    rule = number_of_requirement("pow: an integer has no negative powers; make the base real")
    checked = _core.require(_core.all(count >= 0, None), count, rule)
    # Beyond 63, only 0 and ±1 do not overflow.
    bits = _core.where(checked > 63, 62 + (checked & 1), checked)
    factor = _core.add(base, count * 0)
    result = _core.where(bits & 1 != 0, factor, 1)
    for bit in (2, 4, 8, 16, 32):
        factor = factor * factor
        result = _core.where(bits & bit != 0, result * factor, result)
    return _core.weak(result) if _core.is_weak(factor) else result


def _truth(x: Any) -> Tensor:
    return _core.astype(x, np.bool_)


def _logical(op: Callable[[Any, Any], Tensor]) -> Callable[[Any, Any], Tensor]:
    return lambda a, b: op(_truth(a), _truth(b))


add = _binary("add", _or_of_bools(_core.add, _core.bitwise_or), "x1 + x2.")
subtract = _binary("subtract", _core.subtract, "x1 - x2.")
multiply = _binary("multiply", _or_of_bools(_core.multiply, _core.bitwise_and), "x1 * x2.")
divide = _binary("divide", _core.divide, "x1 / x2. Integers divide as float64.")
floor_divide = _binary("floor_divide", _core.floor_divide, "floor(x1 / x2). An integer over 0 is 0.")
remainder = _binary("remainder", _core.remainder, "x1 - x2 floor(x1 / x2). An integer modulo 0 is 0.")
pow = _binary("pow", _power, "x1 ** x2. A Python integer up to 64 either way is done by multiplication.")
minimum = _binary("minimum", _or_of_bools(_core.minimum, _core.bitwise_and), "The lesser, or NaN if either is.")
maximum = _binary("maximum", _or_of_bools(_core.maximum, _core.bitwise_or), "The greater, or NaN if either is.")
copysign = _binary("copysign", _core.copysign, "The size of x1 with the sign of x2.")
nextafter = _binary("nextafter", _core.nextafter, "The number next to x1 in the direction of x2.")
atan2 = _binary("atan2", _core.arctan2, "The angle of the point whose y is x1 and whose x is x2.")
hypot = _binary("hypot", _core.hypot, "sqrt(x1² + x2²), with no overflow on the way.")
logaddexp = _binary("logaddexp", _core.logaddexp, "log(exp(x1) + exp(x2)), with no overflow on the way.")

less = _binary("less", _comparison(_core.less), "x1 < x2.")
less_equal = _binary("less_equal", _comparison(_core.less_equal), "x1 <= x2.")
greater = _binary("greater", _comparison(_core.greater), "x1 > x2.")
greater_equal = _binary("greater_equal", _comparison(_core.greater_equal), "x1 >= x2.")
equal = _binary("equal", _core.equal, "x1 == x2.")
not_equal = _binary("not_equal", _core.not_equal, "x1 != x2.")

bitwise_and = _binary("bitwise_and", _core.bitwise_and, "x1 & x2.")
bitwise_or = _binary("bitwise_or", _core.bitwise_or, "x1 | x2.")
bitwise_xor = _binary("bitwise_xor", _core.bitwise_xor, "x1 ^ x2.")
bitwise_left_shift = _binary("bitwise_left_shift", _core.left_shift, "x1 << x2.")
bitwise_right_shift = _binary("bitwise_right_shift", _core.right_shift, "x1 >> x2, which keeps the sign.")
bitwise_invert = _unary("bitwise_invert", _core.invert, "~x.")
logical_and = _binary("logical_and", _logical(_core.bitwise_and), "Whether neither is zero.")
logical_or = _binary("logical_or", _logical(_core.bitwise_or), "Whether either is not zero.")
logical_xor = _binary("logical_xor", _logical(_core.bitwise_xor), "Whether just one is zero.")
logical_not = _unary("logical_not", lambda x: ~_truth(x), "Whether it is zero.")

negative = _unary("negative", _core.negative, "-x.")
positive = _unary("positive", as_tensor, "+x.")
abs = _unary("abs", lambda x: as_tensor(x) if _is_bool(x) else _core.abs(x), "The absolute value, or the modulus.")
square = _unary("square", _core.square, "x * x.")
reciprocal = _unary("reciprocal", _core.reciprocal, "1 / x.")
sign = _unary("sign", _core.sign, "-1, 0, 1 or NaN; z / |z| if complex.")
floor = _unary("floor", _core.floor, "The nearest whole number that is not greater.")
ceil = _unary("ceil", _core.ceil, "The nearest whole number that is not less.")
trunc = _unary("trunc", _core.trunc, "The nearest whole number that is no further from zero.")
real = _unary("real", _core.real, "The real part.")
imag = _unary("imag", _core.imag, "The imaginary part.")
conj = _unary("conj", _core.conj, "The complex conjugate.")
signbit = _unary("signbit", _core.signbit, "Whether the sign is minus, as it is for -0.0.")
isnan = _unary("isnan", _core.isnan, "Whether it is not a number.")
isinf = _unary("isinf", _core.isinf, "Whether it is an infinity.")
isfinite = _unary("isfinite", _core.isfinite, "Whether it is neither an infinity nor NaN.")

sqrt = _unary("sqrt", _core.sqrt, "The square root.")
exp = _unary("exp", _core.exp, "The exponential.")
exp2 = _unary("exp2", lambda x: _core.pow(2.0, x), "2 ** x.")
expm1 = _unary("expm1", _core.expm1, "exp(x) - 1, which stays accurate for small x.")
log = _unary("log", _core.log, "The natural logarithm.")
log1p = _unary("log1p", _core.log1p, "log(1 + x), which stays accurate for small x.")
log2 = _unary("log2", _core.log2, "The logarithm to base 2.")
log10 = _unary("log10", _core.log10, "The logarithm to base 10.")
sin = _unary("sin", _core.sin, "The sine.")
cos = _unary("cos", _core.cos, "The cosine.")
tan = _unary("tan", _core.tan, "The tangent.")
asin = _unary("asin", _core.arcsin, "The inverse sine.")
acos = _unary("acos", _core.arccos, "The inverse cosine.")
atan = _unary("atan", _core.arctan, "The inverse tangent.")
sinh = _unary("sinh", _core.sinh, "The hyperbolic sine.")
cosh = _unary("cosh", _core.cosh, "The hyperbolic cosine.")
tanh = _unary("tanh", _core.tanh, "The hyperbolic tangent.")
asinh = _unary("asinh", _core.arcsinh, "The inverse hyperbolic sine.")
acosh = _unary("acosh", _core.arccosh, "The inverse hyperbolic cosine.")
atanh = _unary("atanh", _core.arctanh, "The inverse hyperbolic tangent.")
deg2rad = _unary("deg2rad", lambda x: _core.multiply(x, math.pi / 180), "Degrees as radians.")
rad2deg = _unary("rad2deg", lambda x: _core.multiply(x, 180 / math.pi), "Radians as degrees.")

arcsin, arccos, arctan, arctan2, arcsinh, arccosh, arctanh = asin, acos, atan, atan2, asinh, acosh, atanh
absolute, fabs, conjugate, power, mod, true_divide = abs, abs, conj, pow, remainder, divide
invert, left_shift, right_shift = bitwise_invert, bitwise_left_shift, bitwise_right_shift
radians, degrees = deg2rad, rad2deg


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[Tensor, Tensor]:
    """(x1 // x2, x1 % x2)."""
    return floor_divide(x1, x2), remainder(x1, x2)


def round(x: ArrayLike, /, decimals: int = 0) -> Tensor:
    """To so many decimal places, with halves going to the even neighbour."""
    x = as_tensor(x)
    if decimals == 0 or (decimals > 0 and x.dtype.kind == "i"):
        return _core.round(x)
    scale = 10.0 ** math.fabs(decimals)
    return _core.astype(_core.round(x * scale) / scale if decimals > 0 else _core.round(x / scale) * scale, x.dtype)


around = rint = round


def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Tensor:
    """x, held within the bounds that are given."""
    raised = x if min is None else maximum(x, min)
    return as_tensor(raised) if max is None else minimum(raised, max)


def where(condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /) -> Any:
    """x1 where the condition holds, and x2 elsewhere. Both are computed. With the condition alone, it is `nonzero`."""
    if x1 is None and x2 is None:
        return tuple(map(as_tensor, np.nonzero(elements_for("where(condition)", condition, "give it two choices"))))
    if x1 is None or x2 is None:
        raise TypeError("where takes both choices or neither")
    return _core.where(_truth(operand(condition)), operand(x1), operand(x2))


def select(condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0) -> Tensor:
    """The choice for the first condition that holds, or the default."""
    for condition, chosen in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, chosen, default)
    return as_tensor(default)


def angle(z: ArrayLike, deg: bool = False) -> Tensor:
    """The argument of a complex number, from -pi to pi."""
    radians = atan2(imag(z), real(z))
    return rad2deg(radians) if deg else radians


def cbrt(x: ArrayLike, /) -> Tensor:
    """The real cube root."""
    size = abs(multiply(x, 1.0))
    root = size ** (1 / 3)
    # The exponent is rounded, and a step of Newton's method makes up for that.
    return copysign(_core.where(isfinite(size / root), root + (size / (root * root) - root) / 3, root), x)


def sinc(x: ArrayLike, /) -> Tensor:
    """sin(pi x) / (pi x), and 1 at 0."""
    phase = multiply(x, math.pi)
    # The series has the derivatives that the quotient loses near 0.
    near = abs(phase) < 1e-3
    safe = _core.where(near, 1.0, phase)
    return _core.where(near, 1 - phase**2 / 6 * (1 - phase**2 / 20), sin(safe) / safe)


def heaviside(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
    """0 where x1 is negative, 1 where it is positive, and x2 where it is 0."""
    at_zero = equal(x1, 0)
    chosen = _core.where(at_zero, operand(x2), operand(x1)) * 1.0
    return _core.where(at_zero, chosen, (sign(chosen) + 1) / 2)


def nan_to_num(
    x: ArrayLike, /, *, nan: ArrayLike = 0.0, posinf: ArrayLike | None = None, neginf: ArrayLike | None = None
) -> Tensor:
    """With numbers in place of NaN and the infinities: by default, zero and the furthest finite ones."""
    x = as_tensor(x)
    if x.dtype.kind == "c":
        return _core.complex(*(nan_to_num(part, nan=nan, posinf=posinf, neginf=neginf) for part in (x.real, x.imag)))
    if x.dtype.kind != "f":
        return x
    most = float(np.finfo(x.dtype).max)
    choices = [nan, most if posinf is None else posinf, -most if neginf is None else neginf]
    return select([isnan(x), x == math.inf, x == -math.inf], choices, x)


def isclose(a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """Whether |a - b| <= atol + rtol |b|, or the two are the same infinity."""
    a, b = multiply(a, 1.0), multiply(b, 1.0)
    close = ((abs(a - b) <= atol + rtol * abs(b)) & isfinite(b)) | (a == b)
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def allclose(a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """Whether `isclose` holds everywhere, as a scalar."""
    return _core.all(isclose(a, b, rtol, atol, equal_nan), None)


def array_equal(a: ArrayLike, b: ArrayLike) -> Tensor:
    """Whether the shapes and the values are the same, as a scalar."""
    a, b = as_tensor(a), as_tensor(b)
    return _core.all(a == b, None) if a.shape == b.shape else as_tensor(False)
