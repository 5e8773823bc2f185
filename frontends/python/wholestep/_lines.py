"""Small pieces that functions along one axis share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import _core

if TYPE_CHECKING:
    from ._tensor import Tensor


def with_extent(shape: Sequence[int], axis: int, *extents: int) -> list[int]:
    """Several extents take the place of one."""
    axis %= len(shape)
    return [*shape[:axis], *extents, *shape[axis + 1 :]]


def along(entries: Tensor, axis: int, rank: int) -> Tensor:
    """A vector, shaped to broadcast along one of so many axes."""
    return _core.reshape(entries, with_extent([1] * rank, axis, entries.size))


def positions(shape: Sequence[int], axis: int) -> Tensor:
    """The index of each entry along an axis."""
    return along(_core.arange(shape[axis], "int64"), axis, len(shape))


def entries(x: Tensor, axis: int, chosen: range) -> Tensor:
    """Those that a range of valid indices names."""
    extent = x.shape[axis]
    if chosen == range(extent):
        return x
    if len(chosen) < 2:
        return _core.slice(x, axis, chosen[0], chosen[0] + 1, 1) if chosen else _core.slice(x, axis, 0, 0, 1)
    stop = chosen[-1] + (1 if chosen.step > 0 else -1)
    return _core.slice(x, axis, chosen[0], stop if stop >= 0 else -extent - 1, chosen.step)


def part(x: Tensor, axis: int, start: int | None, stop: int | None) -> Tensor:
    """x[start:stop] along an axis."""
    return entries(x, axis, range(x.shape[axis])[start:stop])
