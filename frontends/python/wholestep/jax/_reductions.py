"""Reductions, running totals, sorting and Fourier transforms."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax

from .. import _core
from .._lines import positions
from .._tensor import Tensor
from ._elementwise import in_order
from ._evaluate import Site, evaluate, rule
from ._shapes import padded
from ._types import furthest

_CLIP = _core.Indices.clip


@rule("reduce_sum", "reduce_prod")
def _total(site: Site, x: Tensor) -> Tensor:
    total = _core.sum if site.equation.primitive.name == "reduce_sum" else _core.prod
    return functools.reduce(total, sorted(site["axes"], reverse=True), x)


@rule("reduce_min", "reduce_max")
def _extreme(site: Site, x: Tensor) -> Tensor:
    extreme, dtype = _core.min if site.equation.primitive.name == "reduce_min" else _core.max, site.inputs[0].dtype
    axes = sorted(site["axes"])
    if site.scope.orders and len(axes) > 1:
        # Equal extremes share the derivative evenly, which they would not from one axis to the next.
        count = math.prod(x.shape[axis] for axis in axes)
        x = _core.transpose(x, [axis for axis in range(x.ndim) if axis not in axes] + axes)
        x, axes = _core.reshape(x, (*site.shape, count)), [len(site.shape)]
    if x.size == 0:
        return _core.full(
            site.shape, _core.astype(furthest(dtype, site.equation.primitive.name == "reduce_min"), x.dtype)
        )
    return in_order(functools.reduce(extreme, reversed(axes), in_order(x, dtype)), dtype)


@rule("argmin", "argmax")
def _place_of_extreme(site: Site, x: Tensor) -> Tensor:
    find = _core.argmin if site.equation.primitive.name == "argmin" else _core.argmax
    return find(in_order(x, site.inputs[0].dtype), site["axes"][0])


def _in_halves(
    site: Site, arrays: list[Tensor], identities: Any, combine: Callable[[list[Tensor]], list[Tensor]]
) -> list[Tensor]:
    """A reduction by any associative function, which takes the first halves and then the second."""
    for axis in site["axes" if "axes" in site.equation.params else "dimensions"]:
        while (extent := arrays[0].shape[axis]) != 1:
            even = [
                padded(x, one, axis, 0, extent % 2 if extent else 2) for x, one in zip(arrays, identities, strict=True)
            ]
            arrays = combine([_core.slice(x, axis, start, x.shape[axis], 2) for start in (0, 1) for x in even])
    return [_core.reshape(x, site.shape) for x in arrays]


@rule("reduce_and", "reduce_or", "reduce_xor")
def _of_bits(site: Site, x: Tensor) -> Tensor | list[Tensor]:
    name = site.equation.primitive.name.removeprefix("reduce_")
    if x.dtype == bool and name != "xor":
        return functools.reduce(_core.all if name == "and" else _core.any, sorted(site["axes"], reverse=True), x)
    return _in_halves(site, [x], [-1 if name == "and" else 0], lambda pair: [getattr(_core, f"bitwise_{name}")(*pair)])


def combined(site: Site, jaxpr: Any, arrays: list[Tensor]) -> list[Tensor]:
    """A function of scalars, applied at each place of arrays that have one shape."""
    flat = [_core.reshape(x, [x.size]) for x in arrays]
    results = _core.vmap(lambda entries: evaluate(jaxpr, entries, site.scope.enter()), flat)
    return [_core.reshape(x, arrays[0].shape) for x in results]


@rule("reduce")
def _reduce(site: Site, *operands: Tensor) -> list[Tensor]:
    count = len(site.outputs)
    return _in_halves(site, list(operands[:count]), operands[count:], functools.partial(combined, site, site["jaxpr"]))


def _by_doubling(combine: Callable[[Tensor, Tensor], Tensor], x: Tensor, axis: int) -> Tensor:
    distance = 1
    while distance < x.shape[axis]:
        x = _core.where(positions(x.shape, axis) < distance, x, combine(x, _core.roll(x, distance, axis)))
        distance *= 2
    return x


_RUNNING: dict[str, Callable[[Tensor, int], Tensor]] = {
    "cumsum": _core.cumsum,
    "cumprod": _core.cumprod,
    "cummin": functools.partial(_by_doubling, _core.minimum),
    "cummax": functools.partial(_by_doubling, _core.maximum),
    "cumlogsumexp": functools.partial(_by_doubling, _core.logaddexp),
}


@rule(*_RUNNING)
def _running(site: Site, x: Tensor) -> Tensor:
    name, backwards = site.equation.primitive.name, [site["axis"]] if site["reverse"] else []
    dtype = site.inputs[0].dtype if name in ("cummin", "cummax") else x.dtype
    return in_order(
        _core.flip(_RUNNING[name](_core.flip(in_order(x, dtype), backwards), site["axis"]), backwards), dtype
    )


@rule("sort")
def _sort(site: Site, *arrays: Tensor) -> list[Tensor]:
    axis = site["dimension"]
    for key in reversed(range(site["num_keys"])):
        for part in (_core.imag, _core.real) if arrays[key].dtype.kind == "c" else (_core.to_tensor,):
            order = _core.argsort(in_order(part(arrays[key]), site.inputs[key].dtype), axis, False)
            arrays = tuple(_core.take_along_axis(x, order, axis, _CLIP) for x in arrays)
    return list(arrays)


@rule("top_k")
def _top(site: Site, x: Tensor) -> list[Tensor]:
    axis = site.equation.params.get("axis", -1)
    order = _core.slice(_core.argsort(in_order(x, site.inputs[0].dtype), axis, True), axis, 0, site["k"], 1)
    return [_core.take_along_axis(x, order, axis, _CLIP), order]


@rule("fft")
def _fourier(site: Site, x: Tensor) -> Tensor:
    kinds, lengths = jax.lax.FftType, site["fft_lengths"]
    others = range(-len(lengths), -1)
    if site["fft_type"] in (kinds.FFT, kinds.RFFT):
        along_rows = _core.fft(x, -1) if site["fft_type"] == kinds.FFT else _core.rfft(x, -1)
        return functools.reduce(_core.fft, reversed(others), along_rows)
    x = functools.reduce(_core.ifft, others, x)
    return _core.ifft(x, -1) if site["fft_type"] == kinds.IFFT else _core.irfft(x, lengths[-1], -1)
