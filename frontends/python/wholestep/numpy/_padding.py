"""Ghost cells, as slices that are joined, so that a stencil over them stays one."""

import operator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arguments import as_tensor, is_number
from .._errors import InputError, ModelError
from .._lines import part, with_extent
from .._tensor import Tensor

_MODES = ("constant", "edge", "wrap", "reflect", "symmetric")


def _pairs(given: Any, rank: int, name: str) -> list[list[Any]]:
    """For each axis, what applies before it and after it."""

    def spread(x: Any, count: int) -> list[Any]:
        parts = list(x) if isinstance(x, (list, tuple)) or np.ndim(x) else [x]
        if len(parts) not in (1, count):
            raise ModelError(f"pad: {name} must be one value, a pair, or a pair for each of {rank} axes")
        return parts * count if len(parts) == 1 else parts

    rows = list(given) if isinstance(given, (list, tuple)) or np.ndim(given) else [given]
    is_nested = any(isinstance(row, (list, tuple)) or np.ndim(row) for row in rows)
    return [spread(row, 2) for row in spread(rows if is_nested else [rows], rank)]


def _continued(x: Tensor, axis: int, count: int, high: bool, mode: str, odd: bool) -> list[Tensor]:
    """So many entries beyond one end, in pieces that go outwards."""
    extent = x.shape[axis]

    def edge(image: Tensor) -> Tensor:
        return part(image, axis, -1, None) if high else part(image, axis, 0, 1)

    if mode == "edge" or (mode == "reflect" and extent == 1):
        return [_core.broadcast_to(edge(x), with_extent(x.shape, axis, count))]
    shared = int(mode == "reflect")
    pieces = []
    while count > 0:
        if mode != "wrap":
            x = 2 * edge(x) - _core.flip(x, [axis]) if odd else _core.flip(x, [axis])
        length = min(count, extent - shared)
        start = shared if high else extent - shared - length
        pieces.append(part(x, axis, start, start + length))
        count -= length
    return pieces


def _with_constants(x: Tensor, axis: int, widths: list[int], values: list[Any]) -> Tensor:
    if all(is_number(value) and value == 0 for value in values):
        return _core.pad(x, axis, *widths)
    low, high = (
        _core.full(with_extent(x.shape, axis, width), _core.astype(value, x.dtype))
        for width, value in zip(widths, values, strict=True)
    )
    return _core.concatenate([low, x, high], axis)


def pad(
    x: ArrayLike,
    pad_width: ArrayLike,
    mode: Literal["constant", "edge", "wrap", "reflect", "symmetric"] = "constant",
    *,
    constant_values: ArrayLike = 0,
    reflect_type: Literal["even", "odd"] = "even",
) -> Tensor:
    """With more entries at the ends of each axis, as in NumPy.

    `pad_width` and `constant_values` are each one value, a pair (before, after), or a pair for each axis.
    """
    if mode not in _MODES:
        raise InputError(f"pad: mode is {mode!r}, and must be one of {', '.join(map(repr, _MODES))}")
    if reflect_type not in ("even", "odd"):
        raise InputError(f"pad: reflect_type is {reflect_type!r}, and must be 'even' or 'odd'")
    x = as_tensor(x)
    values = _pairs(constant_values, x.ndim, "constant_values")
    for axis, pair in enumerate(_pairs(pad_width, x.ndim, "pad_width")):
        widths = [operator.index(width) for width in pair]
        if min(widths) < 0:
            raise ModelError(f"pad: a width must not be negative, as {min(widths)} is")
        if not any(widths):
            continue
        if mode == "constant":
            x = _with_constants(x, axis, widths, values[axis])
        elif x.shape[axis] == 0:
            raise ModelError(f"pad: axis {axis} has no entries to continue")
        else:
            low, high = (_continued(x, axis, widths[end], end == 1, mode, reflect_type == "odd") for end in (0, 1))
            x = _core.concatenate([*low[::-1], x, *high], axis)
    return x
