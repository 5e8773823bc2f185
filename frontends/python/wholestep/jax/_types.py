"""How JAX's values are held in tensors.

An unsigned integer is the signed one with the same bits, and a short integer is an int32 with the same value. A random
key is its two words in an int64, so that keys are rearranged as numbers are.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from .. import _core
from .._errors import ModelError
from .._tensor import Tensor

_HOLDERS = {"uint64": "int64", "key<fry>": "int64"} | dict.fromkeys(
    ("int8", "int16", "uint8", "uint16", "uint32"), "int32"
)
_OURS = ("bool", "int32", "int64", "float32", "float64", "complex64", "complex128")

# `device_put` shares an array's memory, but takes five times as long as a call of JAX's that copies a small one.
_MOST_COPIED_BYTES = 2**16
_copied = jax.jit(lambda array: array)


@functools.cache
def holder(dtype: Any) -> np.dtype[Any]:
    """The type of tensor that holds one of JAX's."""
    name = "bool" if dtype == jax.dtypes.float0 else _HOLDERS.get(str(dtype), str(dtype))
    if name not in _OURS:
        raise ModelError(f"JAX's type {dtype} is not supported")
    return np.dtype(name)


@functools.cache
def is_held_as_it_is(dtype: Any) -> bool:
    return str(dtype) in _OURS


@functools.cache
def has_gpu() -> bool:
    return bool(jax.default_backend() == "gpu")


def is_key(dtype: Any) -> bool:
    return not isinstance(dtype, np.dtype)


def is_unsigned(dtype: Any) -> bool:
    return not is_key(dtype) and dtype.kind == "u"


def is_inexact(dtype: Any) -> bool:
    return holder(dtype).kind in "fc"


def furthest(dtype: Any, is_greatest: bool) -> float:
    """The end of a real type's range, as it is held."""
    if dtype.kind not in "iu":
        return is_greatest if dtype.kind == "b" else math.inf if is_greatest else -math.inf
    return int(to_held(np.asarray(np.iinfo(dtype).max if is_greatest else np.iinfo(dtype).min, dtype)))


def to_held(array: Any) -> np.ndarray:
    """On the host."""
    if is_key(array.dtype):
        words = np.asarray(jax.random.key_data(array), np.uint64)
        return np.asarray(words[..., 0] << np.uint64(32) | words[..., 1]).astype(holder(array.dtype))
    if array.dtype == jax.dtypes.float0:
        return np.zeros(array.shape, bool)
    return np.asarray(array).astype(holder(array.dtype), copy=False)


def from_held(tensor: Tensor, dtype: Any) -> Any:
    if _core.is_on_gpu(tensor) and tensor.dtype == dtype and has_gpu():
        return jax.dlpack.from_dlpack(tensor)
    array = _core.to_numpy(tensor)
    if is_key(dtype):
        words = jax.device_put(np.stack([array >> 32, array], -1).astype(np.uint32))
        return jax.random.wrap_key_data(words, impl="threefry2x32")
    if dtype == jax.dtypes.float0:
        return np.zeros(array.shape, dtype)
    return (_copied if array.nbytes <= _MOST_COPIED_BYTES else jax.device_put)(array.astype(dtype, copy=False))


def fitted(x: Any, aval: Any) -> Tensor:
    """A rule's result in the shape and the type that JAX gives it. A short integer wraps around."""
    result = _core.astype(x, holder(aval.dtype))
    if not is_key(aval.dtype) and aval.dtype.kind in "iu" and aval.dtype.itemsize < 4:
        bits = 8 * aval.dtype.itemsize
        if aval.dtype.kind == "u":
            result = _core.bitwise_and(result, 2**bits - 1)
        else:
            result = _core.right_shift(_core.left_shift(result, 32 - bits), 32 - bits)
    return result if result.shape == aval.shape else _core.broadcast_to(result, aval.shape)


def narrowed(array: np.ndarray) -> np.ndarray:
    """With one entry along each axis on which the array does not depend."""
    for axis in range(array.ndim if array.size else 0):
        first = array.take([0], axis)
        if (
            array.take([-1], axis).tobytes() == first.tobytes()
            and np.broadcast_to(first, array.shape).tobytes() == array.tobytes()
        ):
            array = first
    return array


def _compact(array: np.ndarray) -> Tensor:
    array = narrowed(array)
    if array.size == 1:
        return _core.astype(array.item(), array.dtype)
    if array.dtype.kind == "c" and not (array.real.any() and array.imag.any()):
        return _compact(array.imag) * 1j if array.imag.any() else _core.astype(_compact(array.real), array.dtype)
    # The components of a wave vector each depend on one axis.
    if array.ndim > 2 and 1 < len(array) <= 4 and 2 * sum(narrowed(part).size for part in array) < array.size:
        return _core.stack([_core.broadcast_to(_compact(part), part.shape) for part in array], 0)
    for axis, extent in enumerate(array.shape):
        used = np.flatnonzero(array.any(tuple(other for other in range(array.ndim) if other != axis)))
        gaps = np.diff(used, append=extent) - 1
        # A mask of high modes is shown as such, so that the compiler can leave them out.
        if used.size and used[0] == 0 and gaps.max() >= max(2, extent / 8):
            head, zeros = int(used[gaps.argmax()]) + 1, int(gaps.max())
            band = np.delete(array, slice(head, head + zeros), axis)
            kept = _core.broadcast_to(_compact(band), band.shape)
            low, high = _core.slice(kept, axis, 0, head, 1), _core.slice(kept, axis, head, extent - zeros, 1)
            middle = _core.zeros((*band.shape[:axis], zeros, *band.shape[axis + 1 :]), array.dtype)
            return _core.concatenate([low, middle, high], axis)
    return _core.to_tensor(array)


def constant(value: Any, aval: Any) -> Tensor:
    """A number is built into the code. An array is kept without the axes and the complex part that it does not need."""
    return fitted(_compact(to_held(value if hasattr(value, "dtype") else np.asarray(value, aval.dtype))), aval)


def placeholder(aval: Any) -> Tensor:
    """To hang a requirement on. One that is not met gives zeros, so with those the compiler sees no need to check."""
    return _core.full(aval.shape, _core.astype(1, holder(aval.dtype)))


def shaped(shape: Sequence[int], dtype: Any, is_weak: bool = False) -> Any:
    """What stands for an array of JAX's while it traces."""
    dtype = jax.dtypes.canonicalize_dtype(dtype, allow_extended_dtype=True)
    return jax.ShapeDtypeStruct(shape, dtype, weak_type=is_weak)  # type: ignore[no-untyped-call]
