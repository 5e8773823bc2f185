"""The tensor as Python sees it, and how other arrays become one."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, SupportsIndex

import numpy as np

# Methods find wholestep.numpy when they are called, since that imports this file.
import wholestep

from . import _core
from ._arguments import Integers, check_device, elements_for
from ._dispatch import call_function, call_ufunc
from ._errors import InputError, ModelError
from ._indexing import At, indexed

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

_WIDER = {
    np.dtype(narrow): np.dtype(wide)
    for wide, narrows in (("int32", "int8 int16 uint8 uint16"), ("int64", "uint32 uint64"), ("float32", "float16"))
    for narrow in narrows.split()
}
_HELD = frozenset(map(np.dtype, ("bool", "int32", "int64", "float32", "float64", "complex64", "complex128")))
_REVISIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def _may_be_array(x: object) -> bool:
    """Anything else has the chance to do the operation itself."""
    return (
        isinstance(x, (int, float, complex, list, tuple, range)) or hasattr(x, "__array__") or hasattr(x, "__dlpack__")
    )


def _operator(name: str, reflected: bool = False) -> Callable[[Tensor, object], Tensor]:
    def method(self: Tensor, other: object) -> Any:
        if not _may_be_array(other):
            return NotImplemented
        function = getattr(wholestep.numpy, name)
        return function(other, self) if reflected else function(self, other)

    return method


class Tensor(_core.Held):
    """An array that never changes.

    Inside a function that is being compiled, it has a shape and a type but no elements yet. One that is made of another
    library's array shares its memory, and keeps it alive.
    """

    __slots__ = ()
    __array_priority__ = 1000

    def __init__(self) -> NoReturn:
        raise TypeError("a tensor is made by wholestep.numpy.asarray")

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
        return tuple(self._shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        """What the elements take."""
        return self.size * self._dtype.itemsize

    @property
    def device(self) -> str:
        """Where the elements are: "cuda" for an array from a GPU, and otherwise "cpu"."""
        return "cuda" if _core.is_on_gpu(self) else "cpu"

    @property
    def T(self) -> Tensor:
        """With the axes reversed."""
        return wholestep.numpy.transpose(self)

    @property
    def mT(self) -> Tensor:
        """With the last two axes exchanged."""
        return _core.matrix_transpose(self)

    @property
    def real(self) -> Tensor:
        """The real parts."""
        return _core.real(self)

    @property
    def imag(self) -> Tensor:
        """The imaginary parts."""
        return _core.imag(self)

    @property
    def at(self) -> At:
        """`x.at[index].set(values)` is x with those entries new; also add, subtract, multiply, min, max and get."""
        return At(self)

    def __getitem__(self, key: Any) -> Tensor:
        return indexed(self, key)

    def __setitem__(self, key: Any, values: object) -> NoReturn:
        raise TypeError("a tensor never changes; for x[index] = values, write x = x.at[index].set(values)")

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a scalar tensor has no length, and no entries to go through")
        return self._shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: object) -> bool:
        return _may_be_array(value) and bool((self == value).any())

    def _only_element(self, what: str, advice: str = "keep it as a tensor, or return it") -> Any:
        if self.size != 1:
            error = ValueError if what in ("a truth value", "item()") else TypeError
            raise error(f"{what} needs a tensor with one element, not one of shape {self.shape}")
        return elements_for(what, self, advice).item()

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self._only_element("item()")

    def tolist(self) -> Any:
        """The elements, as nested lists of Python numbers."""
        return elements_for("tolist()", self, "return it").tolist()

    def __bool__(self) -> bool:
        return bool(self._only_element("a truth value", "choose with where or cond, and loop with while_loop"))

    def __int__(self) -> int:
        return int(self._only_element("int()", "use astype, or name the argument in static_argnames"))

    def __float__(self) -> float:
        return float(self._only_element("float()", "keep it as a tensor, and use wholestep.numpy in place of math"))

    def __complex__(self) -> complex:
        return complex(self._only_element("complex()"))

    def __index__(self) -> int:
        if self._shape or self._dtype.kind != "i":
            raise TypeError(f"an integer is needed, not a tensor of {self._dtype} with shape {self.shape}")
        advice = "name the argument in static_argnames, loop with scan, or cut with dynamic_slice"
        return int(self._only_element("a size, an axis or a bound of a slice or range", advice))

    def _elements_at_hand(self) -> np.ndarray | None:
        try:
            return _core.to_numpy(self)
        except ModelError:
            return None

    def __repr__(self) -> str:
        elements = self._elements_at_hand()
        if elements is None:
            return f"Tensor(<recorded>, shape={self.shape}, dtype={self._dtype})"
        is_whole = 0 < self.size <= np.get_printoptions()["threshold"]
        text = np.array2string(elements, separator=", ", prefix="Tensor(")
        return f"Tensor({text}, {'' if is_whole else f'shape={self.shape}, '}dtype={self._dtype})"

    def __str__(self) -> str:
        return format(self)

    def __format__(self, specification: str) -> str:
        elements = self._elements_at_hand()
        return repr(self) if elements is None else format(elements[()], specification)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        advice = "use wholestep.numpy, and to index a NumPy array, make it a tensor first with wholestep.numpy.asarray"
        return np.asarray(elements_for("a NumPy array", self, advice), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Callable[..., Any], types: Any, positional: Any, named: Any) -> Any:
        return call_function(function, positional, named)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *_REVISIONS):
            raise InputError(f"api_version is {api_version!r}, and must be one of {', '.join(_REVISIONS)}")
        return wholestep.numpy

    def __dlpack__(self, **options: Any) -> Any:
        return _core.to_dlpack(self).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _core.to_dlpack(self).__dlpack_device__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (_core.to_numpy(self),)

    def __copy__(self) -> Tensor:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Tensor:
        return self.copy()

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", True)
    __lshift__, __rlshift__ = _operator("left_shift"), _operator("left_shift", True)
    __rshift__, __rrshift__ = _operator("right_shift"), _operator("right_shift", True)
    __xor__, __rxor__ = _operator("bitwise_xor"), _operator("bitwise_xor", True)
    __and__, __rand__ = _operator("bitwise_and"), _operator("bitwise_and", True)
    __or__, __ror__ = _operator("bitwise_or"), _operator("bitwise_or", True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __divmod__(self, other: ArrayLike) -> tuple[Tensor, Tensor]:
        return wholestep.numpy.divmod(self, other)

    def __rdivmod__(self, other: ArrayLike) -> tuple[Tensor, Tensor]:
        return wholestep.numpy.divmod(other, self)

    def __neg__(self) -> Tensor:
        return _core.negative(self)

    def __pos__(self) -> Tensor:
        return self

    def __invert__(self) -> Tensor:
        return _core.invert(self)

    def __abs__(self) -> Tensor:
        return wholestep.numpy.abs(self)

    def __round__(self, ndigits: int | None = None) -> Tensor:
        return self.round(ndigits or 0)

    def to_device(self, device: object, /, *, stream: None = None) -> Tensor:
        """The same tensor. A program moves its arguments to its own device."""
        check_device(device)
        return self

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Tensor:
        """With elements of another type."""
        return wholestep.numpy.astype(self, dtype, copy=copy)

    def copy(self) -> Tensor:
        """The same values, in memory that no other array shares."""
        return wholestep.numpy.copy(self)

    def reshape(self, *shape: Any) -> Tensor:
        """In another shape, given as a tuple or as its extents."""
        return wholestep.numpy.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Tensor:
        """With the axes in another order, by default reversed."""
        return wholestep.numpy.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1: int, axis2: int) -> Tensor:
        """With two axes exchanged."""
        return wholestep.numpy.swapaxes(self, axis1, axis2)

    def ravel(self) -> Tensor:
        """As a vector, in row-major order."""
        return wholestep.numpy.ravel(self)

    flatten = ravel

    def squeeze(self, axis: Integers | None = None) -> Tensor:
        """Without axes of one entry."""
        return wholestep.numpy.squeeze(self, axis)

    def repeat(self, repeats: ArrayLike, axis: int | None = None) -> Tensor:
        """With each entry repeated."""
        return wholestep.numpy.repeat(self, repeats, axis)

    def take(self, indices: ArrayLike, axis: int | None = None) -> Tensor:
        """The entries that some indices name."""
        return wholestep.numpy.take(self, indices, axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
        """A diagonal, along a new last axis."""
        return wholestep.numpy.diagonal(self, offset, axis1, axis2)

    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
        """The sum of a diagonal."""
        return wholestep.numpy.trace(self, offset, axis1, axis2)

    def conj(self) -> Tensor:
        """The complex conjugates."""
        return _core.conj(self)

    conjugate = conj

    def clip(self, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Tensor:
        """Held within bounds."""
        return wholestep.numpy.clip(self, min, max)

    def round(self, decimals: int = 0) -> Tensor:
        """Rounded, with halves to even."""
        return wholestep.numpy.round(self, decimals)

    def dot(self, other: ArrayLike) -> Tensor:
        """NumPy's dot product."""
        return wholestep.numpy.dot(self, other)

    def sum(self, axis: Integers | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The sum over some axes, or over all."""
        return wholestep.numpy.sum(self, axis, dtype, keepdims=keepdims)

    def prod(self, axis: Integers | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The product."""
        return wholestep.numpy.prod(self, axis, dtype, keepdims=keepdims)

    def mean(self, axis: Integers | None = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The mean."""
        return wholestep.numpy.mean(self, axis, dtype, keepdims=keepdims)

    def var(self, axis: Integers | None = None, *, ddof: float = 0, keepdims: bool = False) -> Tensor:
        """The variance."""
        return wholestep.numpy.var(self, axis, ddof=ddof, keepdims=keepdims)

    def std(self, axis: Integers | None = None, *, ddof: float = 0, keepdims: bool = False) -> Tensor:
        """The standard deviation."""
        return wholestep.numpy.std(self, axis, ddof=ddof, keepdims=keepdims)

    def min(self, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
        """The least."""
        return wholestep.numpy.min(self, axis, keepdims=keepdims)

    def max(self, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
        """The greatest."""
        return wholestep.numpy.max(self, axis, keepdims=keepdims)

    def all(self, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
        """Whether none is zero."""
        return wholestep.numpy.all(self, axis, keepdims=keepdims)

    def any(self, axis: Integers | None = None, *, keepdims: bool = False) -> Tensor:
        """Whether some are not zero."""
        return wholestep.numpy.any(self, axis, keepdims=keepdims)

    def argmin(self, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Tensor:
        """The first place of the least."""
        return wholestep.numpy.argmin(self, axis, keepdims=keepdims)

    def argmax(self, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Tensor:
        """The first place of the greatest."""
        return wholestep.numpy.argmax(self, axis, keepdims=keepdims)

    def argsort(self, axis: int | None = -1) -> Tensor:
        """The indices that would sort it."""
        return wholestep.numpy.argsort(self, axis)

    def nonzero(self) -> tuple[Tensor, ...]:
        """The indices of the elements that are not zero. They must be known."""
        return wholestep.numpy.nonzero(self)

    def cumsum(self, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
        """The running sums."""
        return wholestep.numpy.cumsum(self, axis, dtype)

    def cumprod(self, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
        """The running products."""
        return wholestep.numpy.cumprod(self, axis, dtype)


def _rebuilt(elements: np.ndarray) -> Tensor:
    return _core.copy(elements)


def _as_plain_array(source: Any) -> np.ndarray:
    """A row-major NumPy array of a type that a tensor holds. It is a copy only if it must be."""
    if isinstance(source, np.ma.MaskedArray) and np.ma.is_masked(source):
        raise TypeError("a tensor has no mask; choose values for the masked entries with .filled()")
    array = (
        np.asarray(source)
        if hasattr(source, "__array__") or not hasattr(source, "__dlpack__")
        else np.from_dlpack(source)
    )
    native = array.dtype.newbyteorder("=")
    dtype = _WIDER.get(native, native)
    if dtype not in _HELD:
        raise TypeError(f"a tensor cannot be made of {type(source).__name__} with elements of type {array.dtype}")
    if native == np.uint64 and array.max(initial=0) >= 2**63:
        raise OverflowError("a tensor holds signed integers, and this uint64 array exceeds int64")
    plain = np.require(array, dtype, ["C", "A", "E"])
    return plain if plain.ctypes.data % min(plain.itemsize, 8) == 0 else plain.copy()


_core.introduce(Tensor, _as_plain_array, os.path.dirname(__file__) + os.sep)
