"""Primitives that make or rearrange arrays."""

import itertools
import math

import numpy as np

from .. import _core
from .._arguments import known
from .._lines import positions, with_extent
from .._tensor import Tensor
from ._evaluate import Site, rule
from ._types import holder


@rule("iota")
def _iota(site: Site) -> Tensor:
    return positions(site.shape, site["dimension"])


@rule("empty", "empty2")
def _empty(site: Site) -> Tensor:
    return _core.zeros(site.shape, holder(site.outputs[0].dtype))


@rule("broadcast_in_dim")
def _broadcast(site: Site, x: Tensor) -> Tensor:
    extents = dict(zip(site["broadcast_dimensions"], x.shape, strict=True))
    in_order = _core.transpose(x, np.argsort(site["broadcast_dimensions"]).tolist())
    return _core.reshape(in_order, [extents.get(axis, 1) for axis in range(len(site.shape))])


@rule("reshape", "squeeze")
def _reshape(site: Site, x: Tensor) -> Tensor:
    order = site["dimensions"] if site.equation.primitive.name == "reshape" else None
    return _core.reshape(x if order is None else _core.transpose(x, order), site.shape)


@rule("transpose")
def _transpose(site: Site, x: Tensor) -> Tensor:
    return _core.transpose(x, site["permutation"])


@rule("rev")
def _reverse(site: Site, x: Tensor) -> Tensor:
    return _core.flip(x, site["dimensions"])


@rule("slice")
def _slice(site: Site, x: Tensor) -> Tensor:
    steps = site["strides"] or [1] * x.ndim
    for axis, (start, stop, step) in enumerate(zip(site["start_indices"], site["limit_indices"], steps, strict=True)):
        if (start, stop, step) != (0, x.shape[axis], 1):
            x = _core.slice(x, axis, start, stop, step)
    return x


@rule("concatenate")
def _concatenate(site: Site, *parts: Tensor) -> Tensor:
    return _core.concatenate(parts, site["dimension"])


@rule("stack")
def _stack(site: Site, *parts: Tensor) -> Tensor:
    return _core.stack(parts, site["axis"])


@rule("split")
def _split(site: Site, x: Tensor) -> list[Tensor]:
    ends = itertools.accumulate(map(int, site["sizes"]), initial=0)
    return [_core.slice(x, site["axis"], start, stop, 1) for start, stop in itertools.pairwise(ends)]


@rule("unstack")
def _unstack(site: Site, x: Tensor) -> list[Tensor]:
    return [_core.reshape(_core.slice(x, site["axis"], i, i + 1, 1), site.shape) for i in range(len(site.outputs))]


@rule("tile")
def _tile(site: Site, x: Tensor) -> Tensor:
    spread = _core.reshape(x, [size for extent in x.shape for size in (1, extent)]) if x.ndim <= 4 else None
    if spread is None:
        for axis, count in enumerate(site["reps"]):
            x = _core.concatenate([x] * count, axis) if count else _core.slice(x, axis, 0, 0, 1)
        return x
    pairs = zip(site["reps"], x.shape, strict=True)
    return _core.reshape(_core.broadcast_to(spread, [size for pair in pairs for size in pair]), site.shape)


def padded(x: Tensor, value: object, axis: int, before: int, after: int, between: int = 0) -> Tensor:
    """A negative width cuts."""
    filler = _core.astype(value, x.dtype)
    number = known(filler)

    def extended(y: Tensor, along: int, low: int, high: int) -> Tensor:
        if number is not None and not any(number.tobytes()):
            return _core.pad(y, along, low, high)
        ends = [_core.broadcast_to(filler, with_extent(y.shape, along, width)) for width in (low, high)]
        return _core.concatenate([ends[0], y, ends[1]], along)

    if between and x.shape[axis] > 1:
        spread = extended(_core.expand_dims(x, axis + 1), axis + 1, 0, between)
        x = _core.reshape(spread, with_extent(x.shape, axis, math.prod(spread.shape[axis : axis + 2])))
        after -= between
    length = x.shape[axis] + before + after
    start, stop = max(0, -before), x.shape[axis] - max(0, -after)
    if start >= stop:
        return _core.broadcast_to(filler, with_extent(x.shape, axis, length))
    x = _core.slice(x, axis, start, stop, 1) if stop - start < x.shape[axis] else x
    return extended(x, axis, max(0, before), max(0, after)) if x.shape[axis] < length else x


@rule("pad")
def _pad(site: Site, x: Tensor, value: Tensor) -> Tensor:
    for axis, widths in enumerate(site["padding_config"]):
        x = padded(x, value, axis, *map(int, widths))
    return x
