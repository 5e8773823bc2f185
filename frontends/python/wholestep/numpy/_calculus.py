"""Differences, integrals and interpolation of sampled functions."""

import operator
from typing import Any, Literal

from numpy.typing import ArrayLike

from .. import _core, _operations
from .._arguments import Integers, as_tensor, axes_of, axis_of, operand
from .._errors import InputError, ModelError
from .._lines import along, part, with_extent
from .._tensor import Tensor
from ._shapes import atleast_1d


def diff(
    x: ArrayLike, /, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None
) -> Tensor:
    """x[i + 1] - x[i], taken n times over, after any entries have been joined to the ends."""
    x = as_tensor(x)
    axis = axis_of("diff", axis, x.ndim)
    parts = [as_tensor(each) for each in (prepend, x, append) if each is not None]
    if len(parts) > 1:
        layer = with_extent(x.shape, axis, 1)
        x = _core.concatenate([each if each.ndim else _core.full(layer, each) for each in parts], axis)
    return _core.diff(x, operator.index(n), axis)


def _even_slopes(f: Tensor, axis: int, spacing: Any, edge_order: int) -> list[Tensor]:
    def at(i: int) -> Tensor:
        return part(f, axis, i, i + 1 or None)

    inner = (part(f, axis, 2, None) - part(f, axis, 0, -2)) / (2 * spacing)
    if edge_order == 1:
        return [(at(1) - at(0)) / spacing, inner, (at(-1) - at(-2)) / spacing]
    return [(4 * at(1) - 3 * at(0) - at(2)) / (2 * spacing), inner, (3 * at(-1) - 4 * at(-2) + at(-3)) / (2 * spacing)]


def _uneven_slopes(f: Tensor, axis: int, points: Tensor, edge_order: int) -> list[Tensor]:
    """Those of the parabola through each three points, in Newton's form."""
    if points.shape != (f.shape[axis],):
        raise ModelError(f"gradient: coordinates of shape {points.shape} do not suit axis {axis} of shape {f.shape}")
    widths = along(_core.diff(points, 1, 0), axis, f.ndim)
    chords = _core.diff(f, 1, axis) / widths
    before, after = part(widths, axis, 0, -1), part(widths, axis, 1, None)
    bends = _core.diff(chords, 1, axis) / (before + after)
    first, last = part(chords, axis, 0, 1), part(chords, axis, -1, None)
    if edge_order == 2:
        first, last = first - part(before * bends, axis, 0, 1), last + part(after * bends, axis, -1, None)
    return [first, part(chords, axis, 0, -1) + before * bends, last]


def gradient(f: ArrayLike, *spacings: ArrayLike, axis: Integers | None = None, edge_order: Literal[1, 2] = 1) -> Any:
    """Centred differences along each axis, and one-sided ones at its ends: a tensor for one axis, or else a tuple.

    Give no spacing, one for all, or for each axis a spacing or a vector of coordinates.
    """
    f = as_tensor(f) if as_tensor(f).dtype.kind in "fc" else as_tensor(f) * 1.0
    axes = axes_of("gradient", axis, f.ndim)
    if edge_order not in (1, 2):
        raise InputError(f"gradient: edge_order is {edge_order}, and must be 1 or 2")
    if not spacings or (len(spacings) == 1 and as_tensor(spacings[0]).ndim == 0):
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise ModelError(f"gradient: there are {len(spacings)} spacings for {len(axes)} axes")
    results = []
    for each, spacing in zip(axes, spacings, strict=True):
        if f.shape[each] <= edge_order:
            raise ModelError(f"gradient: axis {each} of shape {f.shape} needs at least {edge_order + 1} entries")
        if as_tensor(spacing).ndim:
            pieces = _uneven_slopes(f, each, as_tensor(spacing), edge_order)
        else:
            pieces = _even_slopes(f, each, spacing, edge_order)
        results.append(_core.astype(_core.concatenate(pieces, each), f.dtype))
    return results[0] if len(results) == 1 else tuple(results)


def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1) -> Tensor:
    """The integral along an axis by the trapezium rule, over the points x or with the spacing dx."""
    y = as_tensor(y)
    axis = axis_of("trapezoid", axis, y.ndim)
    if x is not None:
        x = as_tensor(x)
        dx = _core.diff(along(x, axis, y.ndim) if x.ndim == 1 else x, 1, axis - y.ndim)
    return _core.sum((part(y, axis, 1, None) + part(y, axis, 0, -1)) * dx / 2.0, axis - y.ndim)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> Tensor:
    """Linear interpolation of the values fp at the ascending points xp. Beyond them it is `left` and `right`.

    With a period the points may be in any order, and nothing is beyond them.
    """
    x, points, values = (_core.multiply(operand(each), 1.0) for each in (x, xp, fp))
    if points.ndim != 1 or points.shape != values.shape or points.size == 0:
        raise ModelError(f"interp: xp and fp must be vectors of one length, not {points.shape} and {values.shape}")
    if period is not None:
        period = _core.abs(period)
        x, order = x % period, _core.argsort(points % period, 0, False)
        points, values = (points % period)[order], values[order]
        points = _core.concatenate([points[-1:] - period, points, points[:1] + period], 0)
        values = _core.concatenate([values[-1:], values, values[:1]], 0)
    after = _core.clip(_core.searchsorted(points, x, _core.Side.right), 1, points.size - 1)
    x0, x1, f0, f1 = (_core.take(a, i, 0, _core.Indices.clip) for a in (points, values) for i in (after - 1, after))
    inside = _core.where(x1 == x0, f1, f0 + (x - x0) / _core.where(x1 == x0, 1.0, x1 - x0) * (f1 - f0))
    high = _core.where(x > points[-1], values[-1] if right is None else right, inside)
    return _core.where(x < points[0], values[0] if left is None else left, high)


def polyval(p: ArrayLike, x: ArrayLike) -> Tensor:
    """The polynomial at x, whose coefficients start with that of the highest power."""
    x = as_tensor(x)
    total = _core.zeros_like(x)
    for coefficient in as_tensor(p):
        total = total * x + coefficient
    return total


def _vectors(function: str, a: ArrayLike, v: ArrayLike) -> tuple[Tensor, Tensor]:
    a, v = atleast_1d(a), atleast_1d(v)
    if a.ndim != 1 or v.ndim != 1:
        raise ModelError(f"{function}: takes vectors, not shapes {a.shape} and {v.shape}; see wholestep.{function}")
    return a, v


def convolve(a: ArrayLike, v: ArrayLike, mode: Literal["full", "same", "valid"] = "full") -> Tensor:
    """The convolution of two vectors. "same" is as long as the longer. Integers count as float64."""
    a, v = _vectors("convolve", a, v)
    return _operations.convolve(a, v, mode) if a.size >= v.size else _operations.convolve(v, a, mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: Literal["full", "same", "valid"] = "valid") -> Tensor:
    """result[k] = sum over n of a[n + k] conj(v[n]), for two vectors."""
    a, v = _vectors("correlate", a, v)
    return _operations.correlate(a, v, mode) if a.size >= v.size else _operations.correlate(v, a, mode)[::-1].conj()
