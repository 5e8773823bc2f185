"""Fourier transforms of any length, with NumPy's conventions: forward is exp(-2 pi i jk / n), and unscaled.

`n`, or `s` for several axes, cuts the data short or adds zeros. Single precision stays single.
"""

import operator
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._arguments import Integers, as_tensor, axes_of, axis_of, check_device, choice, integers
from .._eager import compiled_if_large
from .._errors import ModelError
from .._lines import part
from .._tensor import Tensor
from ._creation import asarray

# fmt: off
__all__ = [
    "fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fft2", "ifft2", "rfft2", "irfft2", "fftn", "ifftn", "rfftn",
    "irfftn", "fftfreq", "rfftfreq", "fftshift", "ifftshift",
]
# fmt: on

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
Lengths: TypeAlias = Sequence[int] | None


def _resized(x: Tensor, axis: int, extent: int) -> Tensor:
    return part(x, axis, 0, extent) if extent <= x.shape[axis] else _core.pad(x, axis, 0, extent - x.shape[axis])


def _transform(name: str, x: ArrayLike, n: int | None, axis: int, norm: Norm, swapped: bool = False) -> Tensor:
    """With `swapped`, it is scaled as the transform in the other direction would be."""
    data = as_tensor(x)
    axis = axis_of(name, axis, data.ndim)
    extent = data.shape[axis]
    length = operator.index(n) if n is not None else 2 * (extent - 1) if name == "irfft" else extent
    if length < 1:
        raise ModelError(f"{name}: a transform needs at least 1 point, not {length}")
    if name == "rfft" and data.dtype.kind == "c":
        raise ModelError(f"rfft: takes real data, not {data.dtype}; use fft, or take the real part")
    share = {"backward": 0, "ortho": 0.5, "forward": 1}[choice(_core.Norm, norm or "backward", f"{name}: norm").name]
    power = (1 - share if swapped else share) * (1 if name.startswith("i") else -1)

    def work() -> Tensor:
        if name == "irfft":
            result = _core.irfft(part(data, axis, 0, length // 2 + 1), length, axis)
        else:
            result = getattr(_core, name)(_resized(data, axis, length), axis)
        return result * float(length**power) if power else result

    return compiled_if_large(data.size * length, work)


def fft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The transform along one axis."""
    return _transform("fft", x, n, axis, norm)


def ifft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The inverse of `fft`."""
    return _transform("ifft", x, n, axis, norm)


def rfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The modes 0 to n // 2 of real data."""
    return _transform("rfft", x, n, axis, norm)


def irfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The inverse of `rfft`: n real values, by default an even number."""
    return _transform("irfft", x, n, axis, norm)


def hfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The real transform of Hermitian data, of which x is the first half."""
    return _transform("irfft", as_tensor(x).conj(), n, axis, norm, swapped=True)


def ihfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The inverse of `hfft`."""
    return _transform("rfft", x, n, axis, norm, swapped=True).conj()


def _over_axes(name: str, x: ArrayLike, s: Lengths, axes: Lengths, norm: Norm) -> Tensor:
    """The last of the axes takes the transform that is named, and the others the complex one in its direction."""
    data = as_tensor(x)
    given = None if s is None else integers(s)
    chosen = axes_of(f"{name}n", range(-len(given), 0) if axes is None and given is not None else axes, data.ndim)
    if given is not None and len(given) != len(chosen):
        raise ModelError(f"{name}n: there are {len(given)} lengths for {len(chosen)} axes")
    lengths: Sequence[int | None] = [None] * len(chosen) if given is None else given
    steps = [
        (name if axis == chosen[-1] else name.replace("r", ""), data.shape[axis] if n == -1 else n, axis)
        for n, axis in zip(lengths, chosen, strict=True)
    ]

    def work() -> Tensor:
        result = data
        for kind, n, axis in steps if name == "irfft" else steps[::-1]:
            result = _transform(kind, result, n, axis, norm)
        return result

    return compiled_if_large(data.size * sum(data.shape[axis] for axis in chosen), work)


def fftn(x: ArrayLike, /, s: Lengths = None, axes: Lengths = None, norm: Norm = "backward") -> Tensor:
    """The transform along several axes, by default all."""
    return _over_axes("fft", x, s, axes, norm)


def ifftn(x: ArrayLike, /, s: Lengths = None, axes: Lengths = None, norm: Norm = "backward") -> Tensor:
    """The inverse of `fftn`."""
    return _over_axes("ifft", x, s, axes, norm)


def rfftn(x: ArrayLike, /, s: Lengths = None, axes: Lengths = None, norm: Norm = "backward") -> Tensor:
    """The transform of real data along several axes, with half the modes of the last of them."""
    return _over_axes("rfft", x, s, axes, norm)


def irfftn(x: ArrayLike, /, s: Lengths = None, axes: Lengths = None, norm: Norm = "backward") -> Tensor:
    """The inverse of `rfftn`."""
    return _over_axes("irfft", x, s, axes, norm)


def fft2(x: ArrayLike, /, s: Lengths = None, axes: Lengths = (-2, -1), norm: Norm = "backward") -> Tensor:
    """`fftn` along the last two axes."""
    return fftn(x, s, axes, norm)


def ifft2(x: ArrayLike, /, s: Lengths = None, axes: Lengths = (-2, -1), norm: Norm = "backward") -> Tensor:
    """`ifftn` along the last two axes."""
    return ifftn(x, s, axes, norm)


def rfft2(x: ArrayLike, /, s: Lengths = None, axes: Lengths = (-2, -1), norm: Norm = "backward") -> Tensor:
    """`rfftn` along the last two axes."""
    return rfftn(x, s, axes, norm)


def irfft2(x: ArrayLike, /, s: Lengths = None, axes: Lengths = (-2, -1), norm: Norm = "backward") -> Tensor:
    """`irfftn` along the last two axes."""
    return irfftn(x, s, axes, norm)


def _frequencies(n: int, count: int, d: ArrayLike, signed: bool, dtype: DTypeLike | None) -> Tensor:
    if n < 1:
        raise ModelError(f"a transform needs at least 1 point, not {n}")
    modes = _core.arange(count, np.float64)
    return asarray((_core.where(2 * modes < n, modes, modes - n) if signed else modes) / _core.multiply(d, n), dtype)


def fftfreq(n: int, /, d: ArrayLike = 1.0, *, dtype: DTypeLike | None = None, device: object = None) -> Tensor:
    """The frequency of each mode of `fft`, in cycles for each unit of the spacing d."""
    check_device(device)
    return _frequencies(n, operator.index(n), d, True, dtype)


def rfftfreq(n: int, /, d: ArrayLike = 1.0, *, dtype: DTypeLike | None = None, device: object = None) -> Tensor:
    """The frequency of each mode of `rfft`, in cycles for each unit of the spacing d."""
    check_device(device)
    return _frequencies(n, operator.index(n) // 2 + 1, d, False, dtype)


def _half_rolled(name: str, x: ArrayLike, axes: Integers | None, sign: int) -> Tensor:
    x = as_tensor(x)
    for axis in axes_of(name, axes, x.ndim):
        x = _core.roll(x, sign * (x.shape[axis] // 2), axis)
    return x


def fftshift(x: ArrayLike, /, axes: Integers | None = None) -> Tensor:
    """With frequency zero in the middle of some axes, by default all."""
    return _half_rolled("fftshift", x, axes, 1)


def ifftshift(x: ArrayLike, /, axes: Integers | None = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _half_rolled("ifftshift", x, axes, -1)
