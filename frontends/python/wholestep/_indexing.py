"""NumPy's indexing, to read entries and to make a tensor in which some have changed.

An index first cuts a block out of the tensor, with a window on each axis. That records only slices, which the stencil
passes understand. Its arrays, if it has any, then choose within the block, along their axes merged into one.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._arguments import as_tensor, elements_for, is_number, known
from ._errors import ModelError
from ._lines import entries, part, positions, with_extent

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ._tensor import Tensor

_CHECK, _CLIP = _core.Indices.check, _core.Indices.clip
_COMBINATIONS: dict[str, Callable[[Any, Any], Tensor]] = {
    "set": lambda _, new: new,
    "add": operator.add,
    "multiply": operator.mul,
    "min": _core.minimum,
    "max": _core.maximum,
}


def _read_item(item: Any) -> Any:
    """None, Ellipsis, a slice, an integer, a NumPy array, or a tensor whose elements are not known."""
    if item is None or item is Ellipsis or type(item) in (int, slice):
        return item
    try:
        tensor = as_tensor(item)
    except TypeError:
        raise IndexError(f"an index is an integer, a slice, ..., None or an array, not {type(item).__name__}") from None
    if isinstance(item, (list, tuple, range)) and tensor.size == 0:
        return np.zeros(tensor.shape, np.int64)
    if tensor.dtype.kind not in "bi":
        raise IndexError(f"an index must hold integers or bools, not {tensor.dtype}")
    array = known(tensor)
    if array is None:
        return tensor
    return int(array) if array.ndim == 0 and array.dtype.kind == "i" else array


def _is_mask(item: Any) -> bool:
    return hasattr(item, "dtype") and item.dtype.kind == "b"


def _axes_used(item: Any) -> int:
    return 0 if item is None or item is Ellipsis else item.ndim if _is_mask(item) else 1


def _from_start(index: Any, extent: int) -> Any:
    """Checks an integer or an array of them, and counts the negative ones from the start."""
    if isinstance(index, _core.Held):
        return _core.take(_core.arange(extent, np.int64), index, 0, _CHECK)
    for furthest in (index,) if isinstance(index, int) else (index.min(), index.max()) if index.size else ():
        if not -extent <= furthest < extent:
            raise IndexError(f"index {furthest} is out of range for an axis of {extent} entries")
    return (index if isinstance(index, int) else index.astype(np.int64)) % max(extent, 1)


class _Index:
    """An index as it applies to a tensor of some shape."""

    def __init__(self, key: Any, shape: tuple[int, ...]) -> None:
        items = [_read_item(item) for item in (key if isinstance(key, tuple) else (key,))]
        ellipses, used = sum(item is Ellipsis for item in items), sum(map(_axes_used, items))
        if ellipses > 1:
            raise IndexError("an index can have only one ellipsis")
        if used > len(shape):
            raise IndexError(f"the index is for {used} axes, and the tensor has shape {shape}")
        # The shape with the axes that the index adds. The rest refers to the axes of this.
        self.shape: list[int] = []
        # A tensor is the place of one entry, which is known only as the program runs.
        self.windows: list[range | Tensor] = []
        self.kept: list[int] = []
        self.arrays: dict[int, Any] = {}
        self.masks: dict[int, Any] = {}
        extents = iter(shape)
        for item in items if ellipses else [*items, Ellipsis]:
            count = len(shape) - used if item is Ellipsis else _axes_used(item)
            self._add(item, [next(extents) for _ in range(count)])
        choosing = [i for i, item in enumerate(items) if not (item is None or item is Ellipsis or type(item) is slice)]
        self.adjacent = not choosing or choosing[-1] - choosing[0] < len(choosing)

    def _add(self, item: Any, extents: list[int]) -> None:
        axis = len(self.shape)
        if _is_mask(item) and tuple(extents) != item.shape:
            raise IndexError(f"a mask of shape {item.shape} does not match axes of shape {tuple(extents)}")
        if not extents and item is not Ellipsis:
            extents = [1]
        self.shape += extents
        self.windows += map(range, extents)
        if item is None or item is Ellipsis:
            self.kept += range(axis, len(self.shape))
        elif type(item) is slice:
            self.kept.append(axis)
            self.windows[axis] = range(extents[0])[item]
        elif type(item) is int:
            self.windows[axis] = range(extents[0])[_from_start(item, extents[0]) :][:1]
        elif _is_mask(item):
            self.masks[axis] = item if item.ndim else item.reshape(1)
        elif item.ndim == 0:
            self.windows[axis] = item
        else:
            self.arrays[axis] = _from_start(item, extents[0])

    def block(self, x: Tensor) -> Tensor:
        x = _reshaped(x, self.shape)
        for axis, window in enumerate(self.windows):
            x = _cut(x, axis, window)
        return x

    def with_block(self, x: Tensor, change: Callable[[Tensor], Tensor]) -> Tensor:
        def from_axis(axis: int, outer: Tensor) -> Tensor:
            if axis == len(self.windows):
                return change(outer)
            window = self.windows[axis]
            return _paste(outer, axis, window, from_axis(axis + 1, _cut(outer, axis, window)))

        return _reshaped(from_axis(0, _reshaped(x, self.shape)), list(x.shape))

    def all_arrays(self) -> dict[int, Any]:
        """By axis, with each mask as the places where it is true."""
        arrays = dict(self.arrays)
        for first, mask in self.masks.items():
            advice = "use where(mask, a, b), or x.at[mask].set(scalar), whose shapes do not depend on the mask"
            arrays.update(enumerate(np.nonzero(elements_for("indexing by a mask", mask, advice)), first))
        return dict(sorted(arrays.items()))


class _Lines:
    """A block with the axes of an index's arrays merged into one, and the places along that which they choose."""

    def __init__(self, index: _Index, block: Tensor) -> None:
        arrays = index.all_arrays()
        shapes = [array.shape for array in arrays.values()]
        try:
            common = np.broadcast_shapes(*shapes)
        except ValueError:
            raise IndexError(f"arrays of indices with shapes {shapes} do not broadcast together") from None
        self.places: Any = None
        for axis, array in arrays.items():
            self.places = array if self.places is None else self.places * block.shape[axis] + array
        others = [axis for axis in range(block.ndim) if axis not in arrays]
        self.axis = min(arrays) if index.adjacent else 0
        before, after = others[: self.axis], others[self.axis :]
        self._order = [*before, *arrays, *after]
        self._ordered = _core.transpose(block, self._order)

        def shape_with(middle: tuple[int, ...], wanted: list[int]) -> list[int]:
            first, last = ([block.shape[axis] for axis in axes if axis in wanted] for axes in (before, after))
            return [*first, *middle, *last]

        self.merged = _reshaped(self._ordered, shape_with((math.prod(block.shape[axis] for axis in arrays),), others))
        self.taken_shape = shape_with(common, others)
        self.result_shape = shape_with(common, index.kept)

    def taken(self) -> Tensor:
        if 0 in self.taken_shape:
            return _core.zeros(self.taken_shape, self.merged.dtype)
        return _core.take(self.merged, self.places, self.axis, _CLIP)

    def updated(self, how: str, values: Tensor) -> Tensor:
        """The block."""
        sent = _reshaped(_fitted(values, self.result_shape), self.taken_shape)
        if how != "multiply":
            merged = _core.scatter(self.merged, self.places, sent, self.axis, _core.Scatter[how], _CLIP)
        elif isinstance(self.places, np.ndarray):
            merged = self._multiplied_in_rounds(sent)
        else:
            merged = self._multiplied_in_turn(sent)
        return _core.transpose(_reshaped(merged, list(self._ordered.shape)), np.argsort(self._order).tolist())

    def _multiplied_in_rounds(self, sent: Tensor) -> Tensor:
        """No scatter multiplies, so each round sets entries that differ."""
        axis, merged, places = self.axis, self.merged, self.places.ravel()
        factors = _core.reshape(sent, with_extent(merged.shape, axis, places.size))
        waiting = np.arange(places.size)
        while waiting.size:
            firsts = np.unique(places[waiting], return_index=True)[1]
            chosen, waiting = waiting[firsts], np.delete(waiting, firsts)
            product = _core.take(merged, places[chosen], axis, _CLIP) * _core.take(factors, chosen, axis, _CLIP)
            merged = _core.scatter(merged, places[chosen], product, axis, _core.Scatter.set, _CLIP)
        return merged

    def _multiplied_in_turn(self, sent: Tensor) -> Tensor:
        """Which places are the same is not known."""
        axis, count = self.axis, self.places.size
        places = _core.reshape(self.places, [count])
        factors = _core.reshape(sent, with_extent(self.merged.shape, axis, count))

        def multiply(state: list[Tensor]) -> list[Tensor]:
            x, i = state
            place = _core.take(places, i, 0, _CLIP)
            product = _core.dynamic_slice(x, axis, place, 1, _CLIP) * _core.dynamic_slice(factors, axis, i, 1, _CLIP)
            return [_core.dynamic_update(x, axis, place, product, _CLIP)]

        return _core.scan(count, [self.merged], multiply)[0] if sent.size else self.merged


def _reshaped(x: Tensor, shape: list[int]) -> Tensor:
    return x if list(x.shape) == shape else _core.reshape(x, shape)


def _cut(x: Tensor, axis: int, window: range | Tensor) -> Tensor:
    return entries(x, axis, window) if isinstance(window, range) else _core.dynamic_slice(x, axis, window, 1, _CHECK)


def _paste(x: Tensor, axis: int, window: range | Tensor, new: Tensor) -> Tensor:
    if not isinstance(window, range):
        return _core.dynamic_update(x, axis, window, new, _CHECK)
    if new.size == 0:
        return x
    if window.step < 0:
        window, new = window[::-1], _core.flip(new, [axis])
    if len(window) == x.shape[axis]:
        return new
    if len(window) > 1 and window.step > 1:
        return _interleaved(x, axis, window, new)
    if not _core.is_recording():
        return _core.dynamic_update(x, axis, window[0], new, _CLIP)
    # The library chooses between joining slices and writing in place.
    return _core.scatter(x, _core.arange(len(window), np.int64) + window[0], new, axis, _core.Scatter.set, _CLIP)


def _interleaved(x: Tensor, axis: int, window: range, new: Tensor) -> Tensor:
    first, last, step = window[0], window[-1], window.step
    repeated = _core.broadcast_to(
        _core.expand_dims(new, axis + 1), [*new.shape[: axis + 1], step, *x.shape[axis + 1 :]]
    )
    span = part(_core.reshape(repeated, with_extent(x.shape, axis, len(window) * step)), axis, 0, last - first + 1)
    place = positions(x.shape, axis)
    chosen = (place >= first) & (place <= last) & (place % step == first % step)
    return _core.where(chosen, _core.pad(span, axis, first, x.shape[axis] - 1 - last), x)


def _fitted(values: Tensor, shape: list[int]) -> Tensor:
    """As in an assignment to an array, the values may have more axes in front, of one entry each."""
    own = list(values.shape)
    while len(own) > len(shape) and own[0] == 1:
        del own[0]
    if len(own) > len(shape) or any(a not in (1, b) for a, b in zip(own[::-1], shape[::-1], strict=False)):
        raise ModelError(f"values of shape {values.shape} do not fit the indexed entries, of shape {tuple(shape)}")
    return _core.broadcast_to(_reshaped(values, own), shape)


def indexed(x: Tensor, key: Any) -> Tensor:
    index = _Index(key, x.shape)
    block = index.block(x)
    if not index.arrays and not index.masks:
        return _reshaped(block, [block.shape[axis] for axis in index.kept])
    lines = _Lines(index, block)
    return _reshaped(lines.taken(), lines.result_shape)


def _updated(x: Tensor, key: Any, how: str, given: object) -> Tensor:
    source = as_tensor(given)
    if "fc".find(source.dtype.kind) > "fc".find(x.dtype.kind):
        raise ModelError(f"at[...].{how}: {source.dtype} values do not fit in a tensor of {x.dtype}; use astype on one")
    values = _core.astype(given if is_number(given) else source, x.dtype)
    index, combine = _Index(key, x.shape), _COMBINATIONS[how]

    def change(block: Tensor) -> Tensor:
        if not index.arrays and not index.masks:
            fitted = _fitted(values, [block.shape[axis] for axis in index.kept])
            return combine(block, _reshaped(fitted, list(block.shape)))
        if not index.arrays and len(index.masks) == 1 and values.size == 1:
            ((first, mask),) = index.masks.items()
            chosen = _core.reshape(mask, [*mask.shape, *[1] * (block.ndim - first - mask.ndim)])
            return _core.where(chosen, combine(block, _reshaped(values, [])), block)
        return _Lines(index, block).updated(how, values)

    return index.with_block(x, change)


class Entries:
    """`x.at[index]`. Each change gives a new tensor of x's type, and counts an entry as often as it is named."""

    def __init__(self, x: Tensor, key: Any) -> None:
        self._x, self._key = x, key

    def get(self) -> Tensor:
        """x[index]."""
        return indexed(self._x, self._key)

    def set(self, values: ArrayLike) -> Tensor:
        """x with these values in the entries. Of several for one entry, the last stays."""
        return _updated(self._x, self._key, "set", values)

    def add(self, values: ArrayLike) -> Tensor:
        """x with these values added to the entries."""
        return _updated(self._x, self._key, "add", values)

    def subtract(self, values: ArrayLike) -> Tensor:
        """x with these values taken from the entries."""
        return self.add(-as_tensor(values))

    def multiply(self, values: ArrayLike) -> Tensor:
        """x with the entries multiplied by these values."""
        return _updated(self._x, self._key, "multiply", values)

    def min(self, values: ArrayLike) -> Tensor:
        """x with the entries lowered to these values, where they are above them."""
        return _updated(self._x, self._key, "min", values)

    def max(self, values: ArrayLike) -> Tensor:
        """x with the entries raised to these values, where they are below them."""
        return _updated(self._x, self._key, "max", values)


class At:
    """`x.at`, which takes any index that x does."""

    def __init__(self, x: Tensor) -> None:
        self._x = x

    def __getitem__(self, key: Any) -> Entries:
        return Entries(self._x, key)
