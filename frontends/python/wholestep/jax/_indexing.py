"""Gathers, scatters and slices at places that may be known only at run time.

XLA states these over many axes at once, and the library along one. Axes are therefore followed by labels: ("batch", i)
is axis i of the indices, and ("window", d) runs through the window along axis d of the operand.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import jax
import numpy as np

from .. import _core
from .._arguments import known
from .._lines import positions
from .._tensor import Tensor
from ._elementwise import converted
from ._evaluate import Site, rule
from ._types import narrowed, to_held

Label: TypeAlias = tuple[str, int]
_CLIP = _core.Indices.clip


def _arranged(x: Tensor, labels: Sequence[Label], wanted: Sequence[Label]) -> Tensor:
    """In another order of axes. Those that only one list has are of one entry."""
    order = [labels.index(label) for label in wanted if label in labels]
    order += [axis for axis in range(x.ndim) if axis not in order]
    shape = [x.shape[labels.index(label)] if label in labels else 1 for label in wanted]
    moves = [axis for axis in order if x.shape[axis] != 1]
    return _core.reshape(x if moves == sorted(moves) else _core.transpose(x, order), shape)


def _as_index(x: Tensor, dtype: Any) -> Tensor:
    return converted(x, dtype, np.dtype(np.int64)) if dtype == np.uint32 else x


def _window(x: Tensor, starts: dict[int, Tensor], sizes: Sequence[int]) -> Tensor:
    for axis, size in enumerate(sizes):
        if size < x.shape[axis]:
            x = _core.dynamic_slice(x, axis, starts.get(axis, 0), size, _CLIP)
    return x


def _with_window(
    x: Tensor, starts: dict[int, Tensor], sizes: Sequence[int], change: Callable[[Tensor], Tensor]
) -> Tensor:
    axis = next((axis for axis, size in enumerate(sizes) if size < x.shape[axis]), None)
    if axis is None:
        return _core.broadcast_to(change(x), x.shape)
    start = starts.get(axis, _core.astype(0, np.int64))
    part = _with_window(_core.dynamic_slice(x, axis, start, sizes[axis], _CLIP), starts, sizes, change)
    if (number := known(start)) is None:
        return _core.dynamic_update(x, axis, start, part, _CLIP)
    first = min(max(int(number), 0), x.shape[axis] - sizes[axis])
    return _core.scatter(x, _core.arange(sizes[axis], np.int64) + first, part, axis, _core.Scatter.set, _CLIP)


@rule("dynamic_slice")
def _dynamic_slice(site: Site, x: Tensor, *starts: Tensor) -> Tensor:
    return _window(x, dict(enumerate(_as_index(i, site.inputs[-1].dtype) for i in starts)), site.shape)


@rule("dynamic_update_slice")
def _dynamic_update(site: Site, x: Tensor, part: Tensor, *starts: Tensor) -> Tensor:
    places = dict(enumerate(_as_index(i, site.inputs[-1].dtype) for i in starts))
    return _with_window(x, places, part.shape, lambda _: part)


@dataclasses.dataclass
class _Windows:
    """Where a gather reads or a scatter writes."""

    operand: tuple[int, ...]
    sizes: tuple[int, ...]
    batch: tuple[int, ...]
    starts: dict[int, Tensor]
    """By the operand's axis. They broadcast against the batch."""
    labels: list[Label]
    """Of the gather's result, or of the scatter's values."""

    @classmethod
    def of(cls, site: Site, x: Tensor, indices: Tensor, sizes: Sequence[int]) -> "_Windows":
        window_axes, collapsed, indexed, operand_batch, index_batch = site["dimension_numbers"]
        indices, batch = _as_index(indices, site.inputs[1].dtype), indices.shape[:-1]
        starts = {axis: _core.reshape(_core.slice(indices, -1, i, i + 1, 1), batch) for i, axis in enumerate(indexed)}
        for axis, along in zip(operand_batch, index_batch, strict=True):
            starts[axis] = positions(batch, along)
        kept = (axis for axis in range(x.ndim) if axis not in (*collapsed, *operand_batch))
        batches = iter(range(len(batch)))
        labels = [
            ("window", next(kept)) if axis in window_axes else ("batch", next(batches))
            for axis in range(len(batch) + len(window_axes))
        ]
        return cls(x.shape, tuple(sizes), batch, dict(sorted(starts.items())), labels)

    @property
    def batch_labels(self) -> list[Label]:
        return [("batch", axis) for axis in range(len(self.batch))]

    def inside(self, site: Site) -> Tensor | None:
        """Which windows lie within the operand, if the mode asks and some may not."""
        result = None
        for axis, start in self.starts.items() if site["mode"] == jax.lax.GatherScatterMode.FILL_OR_DROP else ():
            fits = (start >= 0) & (start <= self.operand[axis] - self.sizes[axis])
            if (answer := known(fits)) is None or not answer.all():
                result = fits if result is None else result & fits
        return result

    def places(self, axes: Sequence[int]) -> tuple[Tensor, list[Label]]:
        """The index into some axes, merged in row-major order, for each window and each entry of it along them."""
        labels = self.batch_labels + [("window", axis) for axis in axes if self.sizes[axis] > 1]
        flat: Any = 0
        for axis in axes:
            start = self.starts.get(axis, _core.zeros([1] * len(self.batch), np.int64))
            index = _arranged(_core.clip(start, 0, self.operand[axis] - self.sizes[axis]), self.batch_labels, labels)
            if self.sizes[axis] > 1:
                index = index + positions([self.sizes[axis]] * len(labels), labels.index(("window", axis)))
            flat = index if axis == axes[0] else _core.astype(flat, np.int64) * self.operand[axis] + index
        return flat, labels

    def separate(self) -> bool:
        """Whether each axis has known indices of its own, as those of a grid do. They are then narrowed to that."""
        numbers = {axis: known(start) for axis, start in self.starts.items()}
        narrow = {axis: narrowed(values) for axis, values in numbers.items() if values is not None}
        along = [i for values in narrow.values() for i, extent in enumerate(values.shape) if extent > 1]
        if len(narrow) < len(numbers) or len(along) > len(set(along)):
            return False
        self.starts = {axis: _core.to_tensor(values) for axis, values in narrow.items()}
        return True


def _merged(x: Tensor, labels: list[Label], axes: Sequence[int]) -> tuple[Tensor, list[Label], list[Label]]:
    """With some axes as one, where the first of them was; and the labels before and after it."""
    chosen: list[Label] = [("operand", axis) for axis in axes]
    at = labels.index(chosen[0])
    before, after = labels[:at], [label for label in labels[at:] if label not in chosen]
    x = _arranged(x, labels, before + chosen + after)
    end = at + len(axes)
    return _core.reshape(x, (*x.shape[:at], math.prod(x.shape[at:end]), *x.shape[end:])), before, after


def _gathered(x: Tensor, windows: _Windows) -> Tensor:
    if math.prod(windows.batch) == 1:
        starts = {axis: _core.reshape(start, ()) for axis, start in windows.starts.items()}
        return _arranged(_window(x, starts, windows.sizes), [("window", d) for d in range(x.ndim)], windows.labels)
    x = _window(x, {}, [x.shape[d] if d in windows.starts else size for d, size in enumerate(windows.sizes)])
    labels: list[Label] = [("operand" if axis in windows.starts else "window", axis) for axis in range(x.ndim)]
    for axes in [[axis] for axis in windows.starts] if windows.separate() else [list(windows.starts)]:
        places, own = windows.places(axes)
        wide = [label for label, extent in zip(own, places.shape, strict=True) if extent != 1]
        x, before, after = _merged(x, labels, axes)
        x, labels = _core.take(x, _arranged(places, own, wide), len(before), _CLIP), before + wide + after
    return _arranged(x, labels, windows.labels)


def _fill_value(site: Site) -> object:
    dtype = site.outputs[0].dtype
    value = site["fill_value"]
    if value is None:
        value = (
            math.nan
            if dtype.kind in "fc"
            else True
            if dtype.kind == "b"
            else np.iinfo(dtype).min
            if dtype.kind == "i"
            else np.iinfo(dtype).max
        )
    return to_held(np.asarray(value, dtype)).item()


@rule("gather")
def _gather(site: Site, x: Tensor, indices: Tensor) -> Tensor:
    if math.prod(site.shape) == 0:
        return _core.zeros(site.shape, x.dtype)
    windows = _Windows.of(site, x, indices, site["slice_sizes"])
    inside = windows.inside(site)
    result = _gathered(x, windows)
    if inside is None:
        return result
    return _core.where(_arranged(inside, windows.batch_labels, windows.labels), result, _fill_value(site))


_COMBINATIONS: dict[str, tuple[Callable[[Tensor, Tensor], Tensor], _core.Scatter]] = {
    "scatter": (lambda _, new: new, _core.Scatter.set),
    "scatter-add": (_core.add, _core.Scatter.add),
    "scatter-sub": (_core.add, _core.Scatter.add),
    "scatter-mul": (_core.multiply, _core.Scatter.set),
    "scatter-min": (_core.minimum, _core.Scatter.min),
    "scatter-max": (_core.maximum, _core.Scatter.max),
}


def _scattered(x: Tensor, windows: _Windows, values: Tensor, inside: Tensor | None, how: _core.Scatter) -> Tensor:
    axes = [axis for axis, size in enumerate(windows.sizes) if axis in windows.starts or size < x.shape[axis]]
    labels: list[Label] = [("operand" if axis in axes else "window", axis) for axis in range(x.ndim)]
    places, own = windows.places(axes)
    lines, before, after = _merged(x, labels, axes)
    at, count = len(before), lines.shape[len(before)]
    values = _arranged(values, windows.labels, before + own + after)
    if inside is not None:
        # What is dropped goes to one more entry.
        places, lines = (
            _core.where(_arranged(inside, windows.batch_labels, own), places, count),
            _core.pad(lines, at, 0, 1),
        )
    places = _core.broadcast_to(places, values.shape[at : at + len(own)])
    lines = _core.slice(_core.scatter(lines, places, values, at, how, _CLIP), at, 0, count, 1)
    shape = (*lines.shape[:at], *(x.shape[axis] for axis in axes), *lines.shape[at + 1 :])
    return _arranged(_core.reshape(lines, shape), before + [("operand", axis) for axis in axes] + after, labels)


@rule(*_COMBINATIONS)
def _scatter(site: Site, x: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    name = site.equation.primitive.name
    if name == "scatter" and site["update_jaxpr"] is not None:
        site.refuse(" with a function to apply")
    if name in ("scatter-min", "scatter-max") and site.inputs[0].dtype in (np.uint32, np.uint64):
        site.refuse(" for unsigned integers")
    if 0 in values.shape or 0 in x.shape:
        return x
    window_axes, inserted, _, operand_batch, _ = site["dimension_numbers"]
    extents = (values.shape[axis] for axis in window_axes)
    sizes = [1 if axis in (*inserted, *operand_batch) else next(extents) for axis in range(x.ndim)]
    windows = _Windows.of(site, x, indices, sizes)
    inside = windows.inside(site)
    combine, how = _COMBINATIONS[name]
    values = -values if name == "scatter-sub" else values

    if math.prod(windows.batch) == 1:
        part = _arranged(values, windows.labels, [("window", axis) for axis in range(x.ndim)])

        def change(old: Tensor) -> Tensor:
            new = _core.astype(combine(old, part), x.dtype)
            return new if inside is None else _core.where(_core.reshape(inside, ()), new, old)

        return _with_window(
            x, {axis: _core.reshape(start, ()) for axis, start in windows.starts.items()}, sizes, change
        )
    if name != "scatter-mul":
        return _scattered(x, windows, values, inside, how)
    if not site["unique_indices"]:
        site.refuse(" without unique_indices=True")
    return x * _scattered(_core.full(x.shape, _core.astype(1, x.dtype)), windows, values, inside, how)
