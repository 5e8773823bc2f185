"""The library's operations that NumPy does not have, under their C++ names."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_tensor, choice, operand
from ._eager import compiled_if_large
from ._tensor import Tensor

Indices: TypeAlias = Literal["check", "clip"]
"""With "check" they are as in NumPy. With "clip" one outside the axis stands for the nearest within, at no cost."""
Scatter: TypeAlias = Literal["set", "add", "min", "max"]
Norm: TypeAlias = Literal["backward", "ortho", "forward"]
Convolution: TypeAlias = Literal["full", "same", "valid", "wrap"]


def _indices(mode: Indices) -> _core.Indices:
    return choice(_core.Indices, mode, "mode")


def erf(x: ArrayLike) -> Tensor:
    """The error function of real values."""
    return _core.erf(operand(x))


def erfc(x: ArrayLike) -> Tensor:
    """1 - erf(x), which stays accurate for large x."""
    return _core.erfc(operand(x))


def shift(x: ArrayLike, offset: int, axis: int) -> Tensor:
    """result[i] = x[i + offset], and zero beyond either end."""
    return _core.shift(operand(x), offset, axis)


def dynamic_slice(x: ArrayLike, axis: int, start: ArrayLike, length: int, mode: Indices = "check") -> Tensor:
    """`length` entries from `start` on, which may be known only as the program runs."""
    return _core.dynamic_slice(operand(x), axis, start, length, _indices(mode))


def dynamic_update(x: ArrayLike, axis: int, start: ArrayLike, part: ArrayLike, mode: Indices = "check") -> Tensor:
    """x with `part` in place of the entries from `start` on."""
    return _core.dynamic_update(operand(x), axis, start, operand(part), _indices(mode))


def segment_sum(x: ArrayLike, indices: ArrayLike, count: int, axis: int = 0, mode: Indices = "check") -> Tensor:
    """`count` sums along an axis, with x[i, j] added to result[indices[i, j], j]. One vector may serve every j."""
    return _core.segment_sum(operand(x), operand(indices), count, axis, _indices(mode))


def segment_min(x: ArrayLike, indices: ArrayLike, count: int, axis: int = 0, mode: Indices = "check") -> Tensor:
    """As `segment_sum`, with the least of each. That of no entries is infinity, or the greatest integer."""
    return _core.segment_min(operand(x), operand(indices), count, axis, _indices(mode))


def segment_max(x: ArrayLike, indices: ArrayLike, count: int, axis: int = 0, mode: Indices = "check") -> Tensor:
    """As `segment_sum`, with the greatest of each. That of no entries is minus infinity, or the least integer."""
    return _core.segment_max(operand(x), operand(indices), count, axis, _indices(mode))


def scatter(
    x: ArrayLike, indices: ArrayLike, values: ArrayLike, axis: int = 0, how: Scatter = "set", mode: Indices = "check"
) -> Tensor:
    """x with `values` sent to the entries that `take` would read. Of several that are set, the last stays."""
    combine = choice(_core.Scatter, how, "scatter: how")
    return _core.scatter(operand(x), operand(indices), operand(values), axis, combine, _indices(mode))


def scatter_along_axis(
    x: ArrayLike, indices: ArrayLike, values: ArrayLike, axis: int, how: Scatter = "set", mode: Indices = "check"
) -> Tensor:
    """x with `values` sent to the entries that `take_along_axis` would read."""
    combine = choice(_core.Scatter, how, "scatter_along_axis: how")
    return _core.scatter_along_axis(operand(x), operand(indices), operand(values), axis, combine, _indices(mode))


def _trigonometric(transform: Callable[..., Tensor], x: ArrayLike, type: int, axis: int, norm: Norm) -> Tensor:
    data, scaling = as_tensor(x), choice(_core.Norm, norm, "norm")
    return compiled_if_large(4 * data.size * max(data.shape, default=1), lambda: transform(data, type, axis, scaling))


def dct(x: ArrayLike, type: int = 2, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The cosine transform of type 1 to 4, as SciPy defines it."""
    return _trigonometric(_core.dct, x, type, axis, norm)


def idct(x: ArrayLike, type: int = 2, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The inverse of `dct`."""
    return _trigonometric(_core.idct, x, type, axis, norm)


def dst(x: ArrayLike, type: int = 2, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The sine transform of type 1 to 4, as SciPy defines it."""
    return _trigonometric(_core.dst, x, type, axis, norm)


def idst(x: ArrayLike, type: int = 2, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The inverse of `dst`."""
    return _trigonometric(_core.idst, x, type, axis, norm)


def _sliding(product: Callable[..., Tensor], x: ArrayLike, kernel: ArrayLike, mode: Convolution) -> Tensor:
    data, weights, extent = as_tensor(x), as_tensor(kernel), choice(_core.Convolution, mode, "mode")
    return compiled_if_large(4 * data.size * weights.size, lambda: product(data, weights, extent))


def convolve(x: ArrayLike, kernel: ArrayLike, mode: Convolution = "full") -> Tensor:
    """Over the last axes of x, as many as the kernel has. "wrap" is as "same", with x periodic.

    A kernel of more than 64 elements goes through the FFT, and errors are then relative to the largest entries.
    """
    return _sliding(_core.convolve, x, kernel, mode)


def correlate(x: ArrayLike, kernel: ArrayLike, mode: Convolution = "full") -> Tensor:
    """`convolve` with the kernel reversed and conjugated."""
    return _sliding(_core.correlate, x, kernel, mode)
