"""Types of elements, and what the standard lets a caller ask of a library."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._arguments import as_tensor, check_device, is_number
from .._tensor import Tensor

_NAMES = ("bool", "int32", "int64", "float32", "float64", "complex64", "complex128")


def _dtype_of(x: Any) -> Any:
    return x.dtype if isinstance(x, (Tensor, np.ndarray)) else x


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: object = None) -> Tensor:
    """With elements of another type. Reals are cut towards zero to make integers."""
    check_device(device)
    source = as_tensor(x)
    result = _core.astype(source, dtype)
    if result.dtype != source.dtype:
        return result
    # A type that is asked for is kept, even by a scalar that began as a Python number.
    if _core.is_weak(source):
        return _core.reshape(source, ())
    return _core.copy(source) if copy and not _core.is_recording() else source


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The type that an operation on all of these would have."""

    def example(x: Any) -> Any:
        return x.dtype.type().item() if isinstance(x, Tensor) and _core.is_weak(x) else _dtype_of(x)

    return np.result_type(*map(example, arrays_and_dtypes))


def can_cast(from_: Any, to: DTypeLike, /) -> bool:
    """Whether one type is promoted to the other."""
    return np.can_cast(_dtype_of(from_), to)


def finfo(type: Any, /) -> Any:
    """The limits of a real or complex type, as NumPy gives them."""
    return np.finfo(_dtype_of(type))


def iinfo(type: Any, /) -> Any:
    """The limits of an integer type, as NumPy gives them."""
    return np.iinfo(_dtype_of(type))


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether a type is of a kind such as "real floating", or of any in a tuple."""
    return np.isdtype(dtype, kind)


def iscomplexobj(x: ArrayLike) -> bool:
    """Whether the type is complex, whatever the values are."""
    return as_tensor(x).dtype.kind == "c"


def isrealobj(x: ArrayLike) -> bool:
    """Whether the type is not complex."""
    return not iscomplexobj(x)


def shape(x: ArrayLike) -> tuple[int, ...]:
    """The extent of each axis."""
    return () if is_number(x) else as_tensor(x).shape


def ndim(x: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(x))


def size(x: ArrayLike, axis: int | None = None) -> int:
    """The number of elements, or of entries along an axis."""
    return as_tensor(x).size if axis is None else shape(x)[axis]


class Info:
    """What this library offers."""

    def capabilities(self) -> dict[str, Any]:
        """Shapes cannot depend on the arguments of a compiled function, so neither is claimed."""
        return {"boolean indexing": False, "data-dependent shapes": False, "max dimensions": 16}

    def default_device(self) -> str:
        """Where tensors are made."""
        return "cpu"

    def devices(self) -> tuple[str, ...]:
        """Where tensors can be made. See `wholestep.devices` for where programs can run."""
        return ("cpu",)

    def default_dtypes(self, *, device: object = None) -> dict[str, np.dtype[Any]]:
        """The type of each kind that is used when none is given."""
        check_device(device)
        names = {"real floating": "float64", "complex floating": "complex128", "integral": "int64", "indexing": "int64"}
        return {kind: np.dtype(name) for kind, name in names.items()}

    def dtypes(self, *, device: object = None, kind: Any = None) -> dict[str, np.dtype[Any]]:
        """The types by name: all, or those of some kinds."""
        check_device(device)
        return {name: np.dtype(name) for name in _NAMES if kind is None or isdtype(np.dtype(name), kind)}


def __array_namespace_info__() -> Info:
    """The standard's way to ask what this library offers."""
    return Info()
