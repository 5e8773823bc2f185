"""Totals over some axes, or by default over all. The order of a sum never depends on the number of threads."""

import math
import operator
from collections.abc import Callable
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._arguments import Integers, as_tensor, axes_of
from .._errors import ModelError
from .._lines import along, part, with_extent
from .._tensor import Tensor
from ._creation import asarray
from ._shapes import atleast_1d, flat_unless
from ._sorting import sort

Reduction = Callable[[Tensor, int | None, bool], Tensor]


def _finished(result: Tensor, x: Tensor, axes: tuple[int, ...], keepdims: bool) -> Tensor:
    return _core.reshape(result, [1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i not in axes])


def _in_turn(name: str, reduce: Reduction, x: ArrayLike, axis: Integers | None, keepdims: bool) -> Tensor:
    """For a reduction that can take one axis after another."""
    x = as_tensor(x)
    if axis is None:
        return reduce(x, None, bool(keepdims))
    axes = axes_of(name, axis, x.ndim)
    # Over no axes, the type still changes.
    result = x if axes else reduce(_core.expand_dims(x, 0), 0, False)
    for each in sorted(axes, reverse=True):
        result = reduce(result, each, True)
    return _finished(result, x, axes, keepdims)


def _at_once(name: str, reduce: Reduction, x: ArrayLike, axis: Integers | None, keepdims: bool) -> Tensor:
    """For one that cannot, so that the axes are merged."""
    x = as_tensor(x)
    axes = axes_of(name, axis, x.ndim)
    if len(axes) == 1:
        return reduce(x, axes[0], bool(keepdims))
    others = [i for i in range(x.ndim) if i not in axes]
    shape = [*(x.shape[i] for i in others), math.prod(x.shape[i] for i in axes)]
    lines = _core.reshape(_core.transpose(x, others + sorted(axes)), shape)
    return _finished(reduce(lines, -1, True), x, axes, keepdims)


def sum(
    x: ArrayLike, /, axis: Integers | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Tensor:
    """The sum. That of bools or integers is an int64."""
    return asarray(_in_turn("sum", _core.sum, asarray(x, dtype), axis, keepdims), dtype)


def prod(
    x: ArrayLike, /, axis: Integers | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Tensor:
    """The product."""
    return asarray(_in_turn("prod", _core.prod, asarray(x, dtype), axis, keepdims), dtype)


def mean(
    x: ArrayLike, /, axis: Integers | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
) -> Tensor:
    """The mean."""
    return asarray(_in_turn("mean", _core.mean, asarray(x, dtype), axis, keepdims), dtype)


def _extreme(name: str, of_numbers: Reduction, x: ArrayLike, axis: Integers | None, keepdims: bool) -> Tensor:
    x = as_tensor(x)
    numbers = _core.astype(x, np.int32) if x.dtype == np.bool_ else x
    return _core.astype(_in_turn(name, of_numbers, numbers, axis, keepdims), x.dtype)


def min(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The least, or NaN if there is one."""
    return _extreme("min", _core.min, x, axis, keepdims)


def max(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The greatest, or NaN if there is one."""
    return _extreme("max", _core.max, x, axis, keepdims)


amin, amax = min, max


def ptp(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The greatest less the least."""
    return max(x, axis, keepdims=keepdims) - min(x, axis, keepdims=keepdims)


def all(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """Whether none is zero."""
    return _in_turn("all", _core.all, x, axis, keepdims)


def any(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """Whether some are not zero."""
    return _in_turn("any", _core.any, x, axis, keepdims)


def count_nonzero(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """How many are not zero."""
    return sum(asarray(x, np.bool_), axis, keepdims=keepdims)


def argmin(x: ArrayLike, /, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Tensor:
    """The first place of the least, or of NaN. With no axis, places are counted in row-major order."""
    return _core.argmin(as_tensor(x), None if axis is None else operator.index(axis), bool(keepdims))


def argmax(x: ArrayLike, /, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Tensor:
    """The first place of the greatest, or of NaN. With no axis, places are counted in row-major order."""
    return _core.argmax(as_tensor(x), None if axis is None else operator.index(axis), bool(keepdims))


def var(
    x: ArrayLike, /, axis: Integers | None = None, *, correction: float = 0.0, ddof: float = 0, keepdims: bool = False
) -> Tensor:
    """The sum of |x - mean|² over the count less `correction`, which NumPy calls `ddof`."""
    if correction and ddof:
        raise TypeError("correction and ddof mean the same, so give only one")
    lost = float(correction or ddof)
    if axis is None:
        return _core.var(as_tensor(x), None, bool(keepdims), lost)
    return _at_once("var", lambda lines, each, keep: _core.var(lines, each, keep, lost), x, axis, keepdims)


def std(
    x: ArrayLike, /, axis: Integers | None = None, *, correction: float = 0.0, ddof: float = 0, keepdims: bool = False
) -> Tensor:
    """The root of `var`."""
    return _core.sqrt(var(x, axis, correction=correction, ddof=ddof, keepdims=keepdims))


def median(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The middle value, or the mean of the middle two. It is NaN if there is one."""

    def middle(lines: Tensor, each: int | None, keep: bool) -> Tensor:
        assert each is not None
        count = lines.shape[each]
        value = _core.mean(part(sort(lines, each), each, (count - 1) // 2, count // 2 + 1), each, keep)
        return _core.where(_core.any(_core.isnan(lines), each, keep), math.nan, value)

    return _at_once("median", middle, x, axis, keepdims)


def average(
    x: ArrayLike, /, axis: Integers | None = None, weights: ArrayLike | None = None, *, keepdims: bool = False
) -> Tensor:
    """The mean under weights, which have the shape of x or are a vector along the one axis."""
    if weights is None:
        return mean(x, axis, keepdims=keepdims)
    x, weights = as_tensor(x), as_tensor(weights)
    if weights.shape != x.shape:
        axes = axes_of("average", axis, x.ndim)
        if len(axes) != 1 or weights.shape != (x.shape[axes[0]],):
            raise ModelError(f"average: weights of shape {weights.shape} do not suit axis {axis} of shape {x.shape}")
        weights = along(weights, axes[0], x.ndim)
    return sum(x * weights, axis, keepdims=keepdims) / sum(weights, axis, keepdims=keepdims)


def nansum(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The sum of those that are not NaN."""
    x = as_tensor(x)
    return sum(_core.where(_core.isnan(x), 0, x), axis, keepdims=keepdims)


def nanmean(x: ArrayLike, /, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
    """The mean of those that are not NaN."""
    total = nansum(x, axis, keepdims=keepdims)
    return total / sum(~_core.isnan(as_tensor(x)), axis, total.real.dtype, keepdims=keepdims)


def cumsum(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Running sums along an axis, or through all the elements."""
    return asarray(_core.cumsum(*flat_unless("cumsum", asarray(x, dtype), axis)), dtype)


def cumprod(x: ArrayLike, /, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Running products along an axis, or through all the elements."""
    return asarray(_core.cumprod(*flat_unless("cumprod", asarray(x, dtype), axis)), dtype)


def _only_axis(name: str, x: ArrayLike, axis: int | None) -> int:
    if axis is None and as_tensor(x).ndim > 1:
        raise ModelError(f"{name}: an axis is needed for shape {as_tensor(x).shape}")
    return axis or 0


def _after(initial: int, totals: Tensor, axis: int) -> Tensor:
    first = _core.full(with_extent(totals.shape, axis, 1), _core.astype(initial, totals.dtype))
    return _core.concatenate([first, totals], axis)


def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Tensor:
    """Running sums along an axis, which only a vector may leave out. They may start with 0."""
    axis = _only_axis("cumulative_sum", x, axis)
    totals = cumsum(atleast_1d(x), axis, dtype)
    return _after(0, totals, axis) if include_initial else totals


def cumulative_prod(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Tensor:
    """Running products along an axis, which only a vector may leave out. They may start with 1."""
    axis = _only_axis("cumulative_prod", x, axis)
    totals = cumprod(atleast_1d(x), axis, dtype)
    return _after(1, totals, axis) if include_initial else totals
