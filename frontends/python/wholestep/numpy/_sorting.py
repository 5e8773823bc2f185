"""Ordering, searching, and choosing by indices."""

from typing import Literal

from numpy.typing import ArrayLike

from .. import _core
from .._arguments import as_tensor, choice, operand
from .._eager import compiled_if_large
from .._errors import InputError
from .._tensor import Tensor
from ._shapes import flat_unless, ravel


def _cost_of_sorting(x: Tensor, axis: int) -> int:
    return 2 * x.size * x.shape[axis].bit_length() ** 2


def sort(x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True) -> Tensor:
    """Real values in order along an axis. NaN is the greatest, and equal entries always keep their order."""
    lines, along = flat_unless("sort", x, axis)
    return compiled_if_large(_cost_of_sorting(lines, along), lambda: _core.sort(lines, along, bool(descending)))


def argsort(x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True) -> Tensor:
    """The indices of the entries as `sort` orders them."""
    lines, along = flat_unless("argsort", x, axis)
    return compiled_if_large(_cost_of_sorting(lines, along), lambda: _core.argsort(lines, along, bool(descending)))


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, side: Literal["left", "right"] = "left", sorter: ArrayLike | None = None
) -> Tensor:
    """For each value of x2, how many entries of the ascending x1 come before it; from the right, equal ones too."""
    ascending = operand(x1) if sorter is None else take(x1, sorter)
    return _core.searchsorted(ascending, operand(x2), choice(_core.Side, side, "searchsorted: side"))


def isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> Tensor:
    """Whether each element of x1 is among those of x2."""
    x, members = as_tensor(x1), ravel(x2)
    found = compiled_if_large(x.size * members.size, lambda: _core.any(x[..., None] == members, -1))
    return ~found if invert else found


def take(
    x: ArrayLike, indices: ArrayLike, /, axis: int | None = None, *, mode: Literal["raise", "clip", "wrap"] = "raise"
) -> Tensor:
    """x[..., indices, ...]. An index outside the axis is an error, or with another mode is not checked at all."""
    x, axis = flat_unless("take", x, axis)
    if mode not in ("raise", "clip", "wrap"):
        raise InputError(f"take: mode is {mode!r}, and must be one of 'raise', 'clip', 'wrap'")
    places = as_tensor(indices)
    if mode == "raise" and places.dtype.kind != "b":
        return x[(slice(None),) * axis + (indices,)]
    return _core.take(x, places % x.shape[axis] if mode == "wrap" else places, axis, _core.Indices.clip)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int | None = -1) -> Tensor:
    """result[i, j] = x[i, indices[i, j]] for the last axis, and so on. The other axes broadcast."""
    x, axis = flat_unless("take_along_axis", x, axis)
    return _core.take_along_axis(x, operand(indices), axis, _core.Indices.check)
