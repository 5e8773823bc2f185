"""Functions that JAX has as primitives, composed from those of the library."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .. import _core
from .._tensor import Tensor
from ._derivatives import with_derivative_of_jax
from ._evaluate import Scope, Site, rule

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
_SHIFT = 10
"""From this argument on, Stirling's series with those numbers is exact to rounding."""
_FAR = 20
"""Where Bessel's functions change from the power series to the asymptotic one. Both are exact to rounding there."""
_MAX_STEPS = 10**6


def _with_slope(value: Callable[[Tensor], Tensor], slope: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """For an inverse function, whose slope follows from its value."""

    def tangent(known: list[Tensor]) -> list[Tensor]:
        return [slope(known[1]) * known[2]]

    return _core.with_rule(lambda point: [value(point[0])], _core.Mode.forward, tangent, [x])[0]


def cbrt(x: Tensor) -> Tensor:
    def root(y: Tensor) -> Tensor:
        rough = _core.copysign(_core.pow(abs(y), 1 / 3), y)
        return _core.where(_core.isfinite(y) & (abs(y) > 0), rough + (y / (rough * rough) - rough) / 3, rough)

    return _with_slope(root, lambda y: 1 / (3 * y * y), x)


def erf_inv(x: Tensor) -> Tensor:
    def inverse(y: Tensor) -> Tensor:
        # Winitzki's approximation is good to 0.2%, and each of Halley's steps trebles the digits.
        size = abs(_core.astype(y, np.float64))
        tail = -(_core.log1p(-size) + _core.log1p(size))
        middle = 2 / (0.147 * math.pi) - tail / 2
        rough = _core.sqrt(_core.sqrt(middle * middle + tail / 0.147) - middle)
        root = _core.where(size < 0.01, math.sqrt(math.pi) / 2 * size, rough)
        for _ in range(3 if y.dtype == np.float64 else 2):
            excess = _core.where(size < 0.5, _core.erf(root) - size, (1 - size) - _core.erfc(root))
            newton = math.sqrt(math.pi) / 2 * excess * _core.exp(root * root)
            root = root - newton / (1 + root * newton)
        return _core.astype(_core.copysign(_core.where(_core.equal(size, 1), math.inf, root), y), y.dtype)

    return _with_slope(inverse, lambda y: math.sqrt(math.pi) / 2 * _core.exp(y * y), x)


def _reflected(x: Tensor) -> tuple[Tensor, Tensor]:
    """The one of x and 1 - x that is at least 1/2, and pi times the distance from x to the nearest integer."""
    wide = _core.astype(x, np.float64)
    return _core.where(wide < 0.5, 1 - wide, wide), math.pi * (wide - _core.round(wide))


def lgamma(x: Tensor) -> Tensor:
    z, angle = _reflected(x)
    is_small = z < _SHIFT
    product = math.prod(
        (_core.where(is_small, z + k, 1.0) for k in range(1, _SHIFT)), start=_core.where(is_small, z, 1.0)
    )
    z = _core.where(is_small, z + _SHIFT, z)
    series = sum(b / (2 * k * (2 * k - 1)) * (1 / z) ** (2 * k - 1) for k, b in enumerate(_BERNOULLI, 1))
    value = (z - 0.5) * (_core.log(z) - 1) + (0.5 * math.log(2 * math.pi) - 0.5) + series - _core.log(product)
    return _core.where(
        _core.isinf(x), math.inf, _core.where(x < 0.5, _core.log(math.pi / abs(_core.sin(angle))) - value, value)
    )


def digamma(x: Tensor) -> Tensor:
    z, angle = _reflected(x)
    steps = sum(1 / (z + k) for k in range(_SHIFT))
    z = z + _SHIFT
    value = _core.log(z) - 0.5 / z - sum(b / (2 * k) * (1 / z) ** (2 * k) for k, b in enumerate(_BERNOULLI, 1)) - steps
    return _core.where(x < 0.5, _core.where(_core.equal(angle, 0), math.nan, value - math.pi / _core.tan(angle)), value)


def _zeta(s: Tensor, q: Tensor) -> Tensor:
    """Hurwitz's: terms one by one until they vary slowly, and the rest by Euler and Maclaurin."""

    def add_term(state: list[Tensor]) -> list[Tensor]:
        z, total = state
        return [_core.where(z < 0, z + 1, z), _core.where(z < 0, total + z**-s, total)]

    start = _core.broadcast_to(_core.where(q < -_MAX_STEPS, math.nan, q), np.broadcast_shapes(s.shape, q.shape))
    z, total = _core.while_loop(
        lambda state: [_core.any(state[0] < 0, None)], add_term, [start, _core.zeros_like(start)]
    )
    total, z = sum(((z + k) ** -s for k in range(2 * _SHIFT)), total), z + 2 * _SHIFT
    term = s * z**-s / z
    total = total + z ** (1 - s) / (s - 1) + z**-s / 2
    for k, b in enumerate(_BERNOULLI, 1):
        total, term = total + b / math.factorial(2 * k) * term, term * (s + 2 * k - 1) * (s + 2 * k) / (z * z)
    return _core.where(s < 1, math.nan, total)


def _polygamma(order: Tensor, x: Tensor) -> Tensor:
    higher = (2 * (order % 2) - 1) * _core.exp(lgamma(order + 1)) * _zeta(order + 1, x)
    is_order = (order > 0) & _core.equal(order, _core.floor(order))
    return _core.where(_core.equal(order, 0), digamma(x), _core.where(is_order, higher, math.nan))


def _scaled_bessel(order: int, x: Tensor) -> Tensor:
    near, far = _core.minimum(abs(x), _FAR), _core.maximum(abs(x), _FAR)
    rising = falling = _core.astype(1, x.dtype)
    for k in range(36, 0, -1):
        rising = 1 + rising * (near * near) * (1 / (4 * k * (k + order)))
    for k in range(22, 0, -1):
        falling = 1 + falling * (1 / far) * (((2 * k - 1) ** 2 - 4 * order**2) / (8 * k))
    size = _core.where(
        abs(x) < _FAR, rising * (near / 2) ** order * _core.exp(-near), falling / _core.sqrt(2 * math.pi * far)
    )
    return _core.copysign(size, x) if order else size


_IN_DOUBLE: dict[str, Callable[..., Tensor]] = {
    "zeta": _zeta,
    "polygamma": _polygamma,
    "bessel_i0e": lambda x: _scaled_bessel(0, x),
    "bessel_i1e": lambda x: _scaled_bessel(1, x),
}


@rule(*_IN_DOUBLE)
def _in_double(site: Site, *operands: Tensor) -> list[Tensor]:
    def value(point: Sequence[Tensor], _: Scope) -> list[Tensor]:
        return [_IN_DOUBLE[site.equation.primitive.name](*(_core.astype(x, np.float64) for x in point))]

    return with_derivative_of_jax(site, value, operands)
