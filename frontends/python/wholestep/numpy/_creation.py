"""New tensors."""

import math
import operator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._arguments import Integers, as_tensor, check_device, elements_for, integers, is_number, operand
from .._errors import InputError, ModelError
from .._lines import along, positions
from .._tensor import Tensor
from ._types import astype


def asarray(obj: Any, /, dtype: DTypeLike | None = None, *, device: object = None, copy: bool | None = None) -> Tensor:
    """A tensor of an array, a number, or nested lists of those or of tensors.

    It shares the memory of a row-major array, unless `copy` is true, and so sees later changes to that.
    """
    check_device(device)
    source = as_tensor(obj)
    if dtype is None and isinstance(obj, Tensor) and (not copy or _core.is_weak(obj)):
        return source
    if copy is False and ((dtype is not None and source.dtype != dtype) or not _is_shared(obj, source)):
        raise InputError("asarray: copy is False, and this type or layout needs a copy")
    return astype(source, source.dtype if dtype is None else dtype, copy=bool(copy))


def _is_shared(source: Any, x: Tensor) -> bool:
    if isinstance(source, Tensor) or x.size == 0:
        return True
    if is_number(source) or isinstance(source, (list, tuple)):
        return False
    return np.may_share_memory(np.from_dlpack(source) if hasattr(source, "__dlpack__") else source, _core.to_numpy(x))


def array(obj: Any, dtype: DTypeLike | None = None, *, copy: bool | None = True, ndmin: int = 0) -> Tensor:
    """As `asarray`, but by default a copy. Axes are added in front to make `ndmin`."""
    x = asarray(obj, dtype, copy=copy)
    return x if x.ndim >= ndmin else _core.reshape(x, (1,) * (ndmin - x.ndim) + x.shape)


def copy(x: ArrayLike) -> Tensor:
    """The same values, in memory that no other array shares."""
    return array(x)


def from_dlpack(x: Any, /, *, device: object = None, copy: bool | None = None) -> Tensor:
    """A tensor of another library's array, whose memory it shares if it can."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: {type(x).__name__} has no __dlpack__; use asarray")
    return asarray(x, device=device, copy=copy)


def full(shape: Integers, fill_value: ArrayLike, dtype: DTypeLike | None = None, *, device: object = None) -> Tensor:
    """One value throughout, or an array broadcast to the shape."""
    check_device(device)
    value = operand(fill_value)
    return _core.full(integers(shape), value if dtype is None else _core.astype(value, dtype))


def zeros(shape: Integers, dtype: DTypeLike | None = None, *, device: object = None) -> Tensor:
    """Zeros, by default of float64."""
    return full(shape, 0.0, dtype, device=device)


def ones(shape: Integers, dtype: DTypeLike | None = None, *, device: object = None) -> Tensor:
    """Ones, by default of float64."""
    return full(shape, 1.0, dtype, device=device)


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    *,
    shape: Integers | None = None,
    device: object = None,
) -> Tensor:
    """`full`, by default with the shape and type of x."""
    like = as_tensor(x)
    return full(
        like.shape if shape is None else shape, fill_value, like.dtype if dtype is None else dtype, device=device
    )


def zeros_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, shape: Integers | None = None, device: object = None
) -> Tensor:
    """Zeros, by default with the shape and type of x."""
    return full_like(x, 0, dtype, shape=shape, device=device)


def ones_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, *, shape: Integers | None = None, device: object = None
) -> Tensor:
    """Ones, by default with the shape and type of x."""
    return full_like(x, 1, dtype, shape=shape, device=device)


empty, empty_like = zeros, zeros_like


def arange(
    start: ArrayLike,
    /,
    stop: ArrayLike | None = None,
    step: ArrayLike = 1,
    dtype: DTypeLike | None = None,
    *,
    device: object = None,
) -> Tensor:
    """start, start + step, ... short of `stop`; with one argument, from 0 to that. All three must be known."""
    check_device(device)
    first, end, stride = (
        x if is_number(x) else elements_for("arange", x, "use linspace, or scale arange(count)").item()
        for x in ((0, start, step) if stop is None else (start, stop, step))
    )
    return _spaced(first, end, stride, dtype)


def _spaced(first: Any, end: Any, step: Any, dtype: DTypeLike | None) -> Tensor:
    if step == 0 or not math.isfinite((end - first) / step):
        raise InputError(f"arange: steps of {step} do not lead from {first} to {end}")
    is_whole = all(isinstance(x, int) for x in (first, end, step))
    count = len(range(first, end, step)) if is_whole else max(math.ceil((end - first) / step), 0)
    values = _core.arange(count, np.int64 if is_whole else np.float64)
    values = values if step == 1 else values * step
    values = values if first == 0 else values + first
    return values if dtype is None else _core.astype(values, dtype)


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    *,
    device: object = None,
) -> Any:
    """`num` evenly spaced values, along a new first axis. With `retstep`, the pair of those and their spacing."""
    check_device(device)
    count = operator.index(num)
    if count < 0:
        raise InputError(f"linspace: num must not be negative, as {count} is")
    intervals = count - 1 if endpoint else count
    first, last = operand(start), operand(stop)
    step = _core.subtract(_core.multiply(last, 1.0), first) / max(intervals, 1)
    place = along(_core.arange(count, np.finfo(step.dtype).dtype), 0, step.ndim + 1)
    values = place * step + first
    if endpoint and count > 1:
        values = _core.where(place == intervals, last, values)
    if dtype is not None:
        values = _core.astype(_core.floor(values) if np.dtype(dtype).kind == "i" else values, dtype)
    return (values, step if intervals > 0 else step * math.nan) if retstep else values


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """`base` to the powers that `linspace` gives."""
    return asarray(_core.pow(base, linspace(start, stop, num, endpoint)), dtype)


def eye(
    n_rows: int, n_cols: int | None = None, /, k: int = 0, dtype: DTypeLike | None = None, *, device: object = None
) -> Tensor:
    """Ones on diagonal k, counted upwards from the main one, and zeros elsewhere."""
    like = zeros((n_rows, n_rows if n_cols is None else n_cols), dtype, device=device)
    return _core.astype(positions(like.shape, 0) + k == positions(like.shape, 1), like.dtype)


def identity(n: int, dtype: DTypeLike | None = None) -> Tensor:
    """The unit matrix."""
    return eye(n, dtype=dtype)


def tril(x: ArrayLike, /, k: int = 0) -> Tensor:
    """Matrices with zeros above diagonal k."""
    return _core.tril(operand(x), k)


def triu(x: ArrayLike, /, k: int = 0) -> Tensor:
    """Matrices with zeros below diagonal k."""
    return _core.triu(operand(x), k)


def meshgrid(*arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy", sparse: bool = False) -> tuple[Tensor, ...]:
    """Each vector spread over the grid of them all. With "xy" the first two axes are exchanged."""
    if indexing not in ("xy", "ij"):
        raise ModelError(f"meshgrid: indexing is {indexing!r}, and must be 'xy' or 'ij'")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    lines = tuple(along(as_tensor(x), axis, len(axes)) for x, axis in zip(arrays, axes, strict=True))
    shape = np.broadcast_shapes(*(line.shape for line in lines))
    return lines if sparse else tuple(_core.broadcast_to(line, shape) for line in lines)
