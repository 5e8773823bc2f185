"""Sums of products. Those of integers stay exact."""

import math
import operator
import string
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._arguments import as_tensor, axes_of
from .._eager import compiled_if_large
from .._errors import ModelError
from .._tensor import Tensor
from ._reductions import sum
from ._shapes import diagonal, ravel, unstack


def einsum(subscripts: str, /, *operands: ArrayLike, optimize: object = None) -> Tensor:
    """A sum of products in NumPy's notation, such as "...ij,jk->...ik". The order of the products is always chosen."""
    if not isinstance(subscripts, str):
        raise TypeError("einsum: the subscripts must come first, as text")
    tensors = [as_tensor(x) for x in operands]
    largest = max((x.size for x in tensors), default=0)
    return compiled_if_large(largest**1.5, lambda: _core.einsum(subscripts, tensors))


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
    """x1 @ x2: the last two axes are matrices and the others broadcast, and an operand with one axis is a vector."""
    a, b = as_tensor(x1), as_tensor(x2)
    if a.dtype.kind in "bi" and b.dtype.kind in "bi" and a.ndim and b.ndim:
        rows, columns = "i" * (a.ndim > 1), "k" * (b.ndim > 1)
        if a.shape[-1] != b.shape[-1 - len(columns)]:
            raise ModelError(f"matmul: shapes {a.shape} and {b.shape} do not match")
        return einsum(f"...{rows}j,...j{columns}->...{rows}{columns}", a, b)
    inner = a.shape[-1] if a.ndim else 1
    return compiled_if_large(a.size * b.size / max(inner, 1), lambda: _core.matmul(a, b))


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | Sequence[Any] = 2) -> Tensor:
    """Summed over so many last axes of x1 and first axes of x2, or over a pair of lists of axes."""
    a, b = as_tensor(x1), as_tensor(x2)
    given = axes if isinstance(axes, Sequence) else (range(-operator.index(axes), 0), range(axes))
    first, second = (axes_of("tensordot", each, x.ndim) for each, x in zip(given, (a, b), strict=True))
    if [a.shape[i] for i in first] != [b.shape[j] for j in second]:
        raise ModelError(f"tensordot: axes {first} of shape {a.shape} do not match axes {second} of shape {b.shape}")
    left, right = list(string.ascii_lowercase[: a.ndim]), list(string.ascii_uppercase[: b.ndim])
    for i, j in zip(first, second, strict=True):
        right[j] = left[i]
    result = [letter for letter in left + right if (letter in left) != (letter in right)]
    return einsum(f"{''.join(left)},{''.join(right)}->{''.join(result)}", a, b)


def dot(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """Summed over the last axis of a, and the last but one of b or its only one. A scalar just multiplies."""
    a, b = as_tensor(a), as_tensor(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return matmul(a, b) if b.ndim <= 2 else tensordot(a, b, (-1, -2))


def inner(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """Summed over the last axis of each."""
    a, b = as_tensor(a), as_tensor(b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Tensor:
    """The sum of conj(x1) x2 along an axis. The others broadcast."""
    a, b = (_core.moveaxis(as_tensor(x), axis, -1) for x in (x1, x2))
    if a.shape[-1] != b.shape[-1]:
        raise ModelError(f"vecdot: vectors of {a.shape[-1]} and {b.shape[-1]} entries do not match")
    terms = a.conj() * b
    return _core.astype(_core.sum(terms, -1), terms.dtype)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """The sum of conj(a) b through all the elements."""
    return vecdot(ravel(a), ravel(b))


def outer(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """result[i, j] = a[i] b[j], with each taken as a vector."""
    return ravel(a)[:, None] * ravel(b)


def kron(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """The Kronecker product: a block like b for each element of a."""
    a, b = as_tensor(a), as_tensor(b)
    rank = max(a.ndim, b.ndim)
    pairs = list(zip(*((1,) * (rank - x.ndim) + x.shape for x in (a, b)), strict=True))
    blocks = _core.reshape(a, [n for m, _ in pairs for n in (m, 1)]) * _core.reshape(
        b, [n for _, m in pairs for n in (1, m)]
    )
    return _core.reshape(blocks, [math.prod(pair) for pair in pairs])


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Tensor:
    """The cross product of vectors of three entries along an axis. The others broadcast."""
    a, b = unstack(x1, axis=axis), unstack(x2, axis=axis)
    if len(a) != 3 or len(b) != 3:
        raise ModelError(f"cross: takes vectors of 3 entries, not of {len(a)} and {len(b)}")
    return _core.stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)], axis)


def trace(x: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None) -> Tensor:
    """The sum of the entries [i, i + offset] of two axes."""
    return sum(diagonal(x, offset, axis1, axis2), -1, dtype)
