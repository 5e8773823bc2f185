"""Convolutions and pooling, as stencils over slices."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
from jax.extend import core

from .. import _core
from .._tensor import Tensor
from ._evaluate import Site, rule
from ._reductions import combined
from ._shapes import padded
from ._types import furthest

_WINDOW = "window_dimensions", "window_strides", "window_dilation"


def _shifted_copies(x: Tensor, axis: int, size: int, stride: int, dilation: int) -> list[Tensor]:
    """For each place in a window along one axis, that entry of all the windows."""
    count = max(0, (x.shape[axis] - (size - 1) * dilation - 1) // stride + 1)
    if count == 0:
        return [_core.slice(x, axis, 0, 0, 1)] * size
    return [_core.slice(x, axis, i * dilation, i * dilation + (count - 1) * stride + 1, stride) for i in range(size)]


def _all_copies(x: Tensor, sizes: Sequence[int], strides: Sequence[int], dilations: Sequence[int]) -> list[Tensor]:
    """The same along the last axes, in row-major order."""
    copies = [x]
    for axis, window in enumerate(zip(sizes, strides, dilations, strict=True), x.ndim - len(sizes)):
        copies = list(itertools.chain.from_iterable(_shifted_copies(y, axis, *window) for y in copies))
    return copies


def _surrounded(site: Site, x: Tensor, value: object, dilation: str) -> Tensor:
    gaps = site.equation.params.get(dilation) or [1] * len(site["padding"])
    for axis, ((before, after), gap) in enumerate(zip(site["padding"], gaps, strict=True), x.ndim - len(gaps)):
        x = padded(x, value, axis, int(before), int(after), gap - 1)
    return x


def _first_extreme(name: str, old: Tensor, new: Tensor) -> Tensor:
    """Of equal ones, JAX gives all of the derivative to the first."""
    return _core.where((new < old if name == "min" else new > old) | _core.isnan(new), new, old)


@rule("reduce_window_sum", "reduce_window_min", "reduce_window_max")
def _pool(site: Site, x: Tensor) -> Tensor:
    name = site.equation.primitive.name[-3:]
    if name != "sum" and site.inputs[0].dtype != x.dtype:
        site.refuse(f" for {site.inputs[0].dtype}")
    combine = _core.add if name == "sum" else functools.partial(_first_extreme, name)
    x = _surrounded(site, x, 0 if name == "sum" else furthest(x.dtype, name == "min"), "base_dilation")
    for axis in reversed(range(x.ndim)):
        x = functools.reduce(combine, _shifted_copies(x, axis, *(site[key][axis] for key in _WINDOW)))
    return x


@rule("reduce_window")
def _pool_by_function(site: Site, *operands: Tensor) -> list[Tensor]:
    arrays, starts = operands[: len(site.outputs)], operands[len(site.outputs) :]
    whole = [_surrounded(site, x, start, "base_dilation") for x, start in zip(arrays, starts, strict=True)]
    function = core.ClosedJaxpr(site["jaxpr"], site["consts"])
    totals = [_core.broadcast_to(start, site.shape) for start in starts]
    for entries in zip(*(_all_copies(x, *(site[key] for key in _WINDOW)) for x in whole), strict=True):
        totals = combined(site, function, [*totals, *entries])
    return totals


@rule("select_and_gather_add")
def _at_extremes(site: Site, values: Tensor, x: Tensor) -> Tensor:
    """In each window, the value at the first extreme of x."""
    sign = 1 if site["select_prim"].name == "ge" else -1
    windows = (
        site["window_dimensions"],
        site["window_strides"],
        site.equation.params.get("window_dilation", [1] * x.ndim),
    )
    keys = _all_copies(_surrounded(site, sign * x, -math.inf, "base_dilation"), *windows)
    choices = _all_copies(_surrounded(site, values, 0, "base_dilation"), *windows)
    best, chosen = keys[0], choices[0]
    for key, choice in zip(keys[1:], choices[1:], strict=True):
        best, chosen = _core.maximum(best, key), _core.where(key > best, choice, chosen)
    return chosen


@rule("select_and_scatter_add")
def _to_extremes(site: Site, values: Tensor, x: Tensor) -> list[Tensor]:
    return _core.vjp(lambda point: [_at_extremes(site, point[0], x)], [_core.zeros_like(x)])[1]([values])


@rule("conv_general_dilated")
def _convolve(site: Site, x: Tensor, kernel: Tensor) -> Tensor:
    of_input, of_kernel, of_result = site["dimension_numbers"]
    x = _surrounded(site, _core.transpose(x, of_input), 0, "lhs_dilation")
    kernel = _core.transpose(kernel, of_kernel)
    copies = _core.stack(_all_copies(x, kernel.shape[2:], site["window_strides"], site["rhs_dilation"]), 2)
    space, taps = copies.shape[3:], copies.shape[2]
    batches, features = site["batch_group_count"], site["feature_group_count"]
    cases, inputs = x.shape[0] // batches, kernel.shape[1] * taps
    copies = _core.reshape(copies, (batches, cases, features, inputs, math.prod(space)))
    weights = _core.reshape(kernel, (batches, features, kernel.shape[0] // (batches * features), inputs))
    result = _core.reshape(_core.einsum("bgoi,bngis->nbgos", [weights, copies]), (cases, kernel.shape[0], *space))
    return _core.transpose(result, np.argsort(of_result).tolist())
