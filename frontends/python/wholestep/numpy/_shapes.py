"""The same elements in other places. Apart from joining, none of this costs a copy in compiled code."""

import itertools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arguments import Integers, as_tensor, axes_of, axis_of, elements_for, integers, known, operand
from .._errors import ModelError
from .._lines import entries, part, positions, with_extent
from .._tensor import Tensor
from ._creation import asarray


def reshape(x: ArrayLike, /, shape: Integers, *, copy: bool | None = None) -> Tensor:
    """In another shape, in row-major order. One extent may be -1, for whatever is left."""
    return _core.reshape(operand(x), integers(shape))


def ravel(x: ArrayLike, /) -> Tensor:
    """As a vector, in row-major order."""
    x = as_tensor(x)
    return _core.reshape(x, [x.size])


def flat_unless(function: str, x: ArrayLike, axis: Any) -> tuple[Tensor, int]:
    """A tensor and an axis of it. With no axis, NumPy goes through all the elements."""
    x = as_tensor(x)
    return (ravel(x), 0) if axis is None else (x, axis_of(function, axis, x.ndim))


def expand_dims(x: ArrayLike, /, axis: Integers = 0) -> Tensor:
    """With new axes of one entry, at these places in the result."""
    x = as_tensor(x)
    shape = list(x.shape)
    for new in sorted(axes_of("expand_dims", axis, x.ndim + len(integers(axis)))):
        shape.insert(new, 1)
    return _core.reshape(x, shape)


def squeeze(x: ArrayLike, /, axis: Integers | None = None) -> Tensor:
    """Without these axes of one entry, or without all such."""
    x = as_tensor(x)
    axes = axes_of("squeeze", axis, x.ndim)
    if axis is not None and any(x.shape[i] != 1 for i in axes):
        raise ModelError(f"squeeze: axis {axis} of shape {x.shape} does not have just one entry")
    return _core.reshape(x, [extent for i, extent in enumerate(x.shape) if extent != 1 or i not in axes])


def atleast_1d(x: ArrayLike, /) -> Tensor:
    """A scalar as a vector, and anything else as it is."""
    x = as_tensor(x)
    return x if x.ndim else ravel(x)


def atleast_2d(x: ArrayLike, /) -> Tensor:
    """A scalar or a vector as a matrix of one row, and anything else as it is."""
    x = as_tensor(x)
    return x if x.ndim > 1 else _core.reshape(x, [1, x.size])


def permute_dims(x: ArrayLike, /, axes: Integers | None = None) -> Tensor:
    """Axis i of the result is axis `axes[i]` of x. By default the axes are reversed."""
    x = as_tensor(x)
    order = range(x.ndim)[::-1] if axes is None else axes_of("transpose", axes, x.ndim)
    if len(order) != x.ndim:
        raise ModelError(f"transpose: {axes} is not an order of {x.ndim} axes")
    return _core.transpose(x, list(order))


transpose = permute_dims


def matrix_transpose(x: ArrayLike, /) -> Tensor:
    """With the last two axes exchanged."""
    return _core.matrix_transpose(operand(x))


def moveaxis(x: ArrayLike, source: Integers, destination: Integers, /) -> Tensor:
    """With some axes in new places, and the others in their order."""
    x = as_tensor(x)
    moved, places = axes_of("moveaxis", source, x.ndim), axes_of("moveaxis", destination, x.ndim)
    if len(moved) != len(places):
        raise ModelError(f"moveaxis: {len(moved)} axes cannot go to {len(places)} places")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _core.transpose(x, order)


def swapaxes(x: ArrayLike, axis1: int, axis2: int) -> Tensor:
    """With two axes exchanged."""
    x = as_tensor(x)
    i, j = axis_of("swapaxes", axis1, x.ndim), axis_of("swapaxes", axis2, x.ndim)
    return _core.transpose(x, [{i: j, j: i}.get(axis, axis) for axis in range(x.ndim)])


def broadcast_to(x: ArrayLike, /, shape: Integers) -> Tensor:
    """Repeated along new axes in front, and along those of one entry."""
    return _core.broadcast_to(operand(x), integers(shape))


def broadcast_shapes(*shapes: Integers) -> tuple[int, ...]:
    """The shape to which all of these broadcast."""
    return np.broadcast_shapes(*map(integers, shapes))


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Tensor, ...]:
    """Each in the shape to which all broadcast."""
    tensors = [as_tensor(x) for x in arrays]
    shape = broadcast_shapes(*(x.shape for x in tensors))
    return tuple(_core.broadcast_to(x, shape) for x in tensors)


def flip(x: ArrayLike, /, axis: Integers | None = None) -> Tensor:
    """Reversed along some axes, or along all."""
    x = as_tensor(x)
    return _core.flip(x, axes_of("flip", axis, x.ndim))


def roll(x: ArrayLike, /, shift: ArrayLike, axis: Integers | None = None) -> Tensor:
    """result[i] = x[i - shift] along each axis, wrapping around; with no axis, through all the elements.

    A shift that is an argument of the program works too, but as a gather, which is slower.
    """
    x = as_tensor(x)
    if axis is None:
        return roll(x, shift, 0) if x.ndim == 1 else _core.reshape(roll(ravel(x), shift, 0), x.shape)
    shifts: list[Any] = list(shift) if isinstance(shift, (list, tuple)) or np.ndim(shift) else [shift]  # type: ignore[arg-type]
    axes = list(integers(axis))
    count = len(axes) if len(shifts) == 1 else len(shifts)
    if len(axes) not in (1, count):
        raise ModelError(f"roll: there are {len(shifts)} shifts for {len(axes)} axes")
    for each, along in itertools.islice(zip(itertools.cycle(shifts), itertools.cycle(axes)), count):
        x = _rolled(x, each, axis_of("roll", along, x.ndim))
    return x


def _rolled(x: Tensor, shift: Any, axis: int) -> Tensor:
    if not isinstance(shift, Tensor) or known(shift) is not None:
        return _core.roll(x, operator.index(shift), axis)
    return _core.take_along_axis(x, (positions(x.shape, axis) - shift) % x.shape[axis], axis, _core.Indices.clip)


def concat(arrays: Iterable[ArrayLike], /, axis: int | None = 0) -> Tensor:
    """Joined along an axis that they have; with None, as vectors."""
    return _core.concatenate([(ravel if axis is None else as_tensor)(x) for x in arrays], axis or 0)


concatenate = concat


def stack(arrays: Iterable[ArrayLike], /, axis: int = 0) -> Tensor:
    """Joined along a new axis."""
    return _core.stack([operand(x) for x in arrays], axis)


def hstack(arrays: Iterable[ArrayLike], /) -> Tensor:
    """Joined along the second axis, or end to end if they are vectors."""
    parts = [atleast_1d(x) for x in arrays]
    return concat(parts, 1 if parts and parts[0].ndim > 1 else 0)


def vstack(arrays: Iterable[ArrayLike], /) -> Tensor:
    """Joined along the first axis, with vectors as rows."""
    return concat(map(atleast_2d, arrays))


def column_stack(arrays: Iterable[ArrayLike], /) -> Tensor:
    """Joined along the second axis, with vectors as columns."""
    return concat([x if x.ndim > 1 else atleast_2d(x).T for x in map(as_tensor, arrays)], 1)


def append(x: ArrayLike, values: ArrayLike, axis: int | None = None) -> Tensor:
    """The two joined, by default as vectors."""
    return concat([x, values], axis)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """The entries along an axis, each without that axis."""
    return tuple(_core.moveaxis(operand(x), axis, 0))


def split(x: ArrayLike, indices_or_sections: Integers, axis: int = 0) -> list[Tensor]:
    """Cut into so many equal parts, or before each of some indices."""
    x = as_tensor(x)
    extent, cuts = x.shape[axis_of("split", axis, x.ndim)], integers(indices_or_sections)
    if np.ndim(indices_or_sections) == 0:  # type: ignore[arg-type]
        if cuts[0] < 1 or extent % cuts[0]:
            raise ModelError(f"split: {extent} entries do not make {cuts[0]} equal parts")
        cuts = tuple(i * extent // cuts[0] for i in range(1, cuts[0]))
    return [part(x, axis, start, stop) for start, stop in itertools.pairwise([0, *cuts, extent])]


def _with_copies(x: Tensor, axis: int, count: int, place: int) -> Tensor:
    """The copies lie along a new axis at `place`, which is then merged with its neighbour, `axis`."""
    wide = _core.expand_dims(x, place)
    copies = _core.broadcast_to(wide, with_extent(wide.shape, place, count))
    return _core.reshape(copies, with_extent(x.shape, axis, x.shape[axis] * count))


def repeat(x: ArrayLike, repeats: ArrayLike, /, axis: int | None = None) -> Tensor:
    """With each entry so many times in a row. The counts, one for all or one for each, must be known."""
    x, axis = flat_unless("repeat", x, axis)
    counts = elements_for("repeat", repeats, "its result's shape depends on them")
    if counts.size == 1:
        return _with_copies(x, axis, operator.index(counts.item()), axis + 1)
    return x[(slice(None),) * axis + (np.repeat(np.arange(x.shape[axis]), counts),)]


def tile(x: ArrayLike, repetitions: Integers, /) -> Tensor:
    """With the whole so many times along each of the last axes."""
    x, counts = as_tensor(x), integers(repetitions)
    x = _core.reshape(x, (1,) * (len(counts) - x.ndim) + x.shape)
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        x = _with_copies(x, axis, count, axis)
    return x


def diagonal(x: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The entries [i, i + offset] of two axes, along a new last one."""
    matrices = moveaxis(x, (axis1, axis2), (-2, -1))
    *batch, height, width = matrices.shape
    row, column = max(-offset, 0), max(offset, 0)
    chosen = range(row * width + column, height * width, width + 1)[: max(min(height - row, width - column), 0)]
    return entries(_core.reshape(matrices, [*batch, height * width]), -1, chosen)


def diag(x: ArrayLike, k: int = 0) -> Tensor:
    """The matrix that has a vector on diagonal k, or that diagonal of a matrix."""
    x = asarray(x)
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ModelError(f"diag: takes a vector or a matrix, not shape {x.shape}")
    columns = _core.pad(x, 0, max(k, 0), max(-k, 0))
    place = positions(columns.shape, 0)
    return _core.where(place[:, None] + k == place, columns, False)
