"""Dense linear algebra. A matrix is the last two axes of a tensor, and any axes before them are a batch.

A matrix that is singular, or not positive definite, gives a result that is not finite, and no exception.
"""

import math
import operator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._arguments import Integers, as_tensor, axes_of
from .._eager import compiled_if_large
from .._errors import InputError, ModelError
from .._factors import householder, lu
from .._tensor import Tensor
from . import _products, _reductions, _shapes
from ._products import cross, matmul, tensordot, vecdot
from ._shapes import matrix_transpose

# fmt: off
__all__ = [
    "cholesky", "cond", "cross", "det", "diagonal", "eigh", "eigvalsh", "inv", "matmul", "matrix_norm", "matrix_power",
    "matrix_rank", "matrix_transpose", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svdvals", "tensordot",
    "trace", "vecdot", "vector_norm",
]
# fmt: on


class EighResult(NamedTuple):
    """Eigenvalues in ascending order, and orthonormal columns whose signs or phases are arbitrary."""

    eigenvalues: Tensor
    eigenvectors: Tensor


class QRResult(NamedTuple):
    """Orthonormal columns, and an upper triangle."""

    Q: Tensor
    R: Tensor


class SlogdetResult(NamedTuple):
    """The determinant is sign * exp(logabsdet)."""

    sign: Tensor
    logabsdet: Tensor


def _inexact(x: ArrayLike) -> Tensor:
    x = as_tensor(x)
    return x if x.dtype.kind in "fc" else _core.astype(x, np.float64)


def _matrices(function: str, x: ArrayLike, square: bool = True) -> Tensor:
    a = _inexact(x)
    if a.ndim < 2 or (square and a.shape[-1] != a.shape[-2]):
        raise ModelError(f"{function}: takes {'square ' * square}matrices, not shape {a.shape}")
    return a


def _cost(a: Tensor) -> int:
    return 10 * a.size * max(a.shape[-2:])


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> Tensor:
    """The lower triangular L for which L Lᴴ is the Hermitian part of x, or with `upper` its adjoint."""
    a = _matrices("cholesky", x)
    lower = compiled_if_large(_cost(a), lambda: _core.cholesky(a))
    return lower.mT.conj() if upper else lower


def eigh(x: ArrayLike, /) -> EighResult:
    """The eigenvalues and vectors of the Hermitian part. The vectors have no derivative where two values are equal."""
    a = _matrices("eigh", x)
    if a.size == 0:
        return EighResult(_core.zeros(a.shape[:-1], a.real.dtype), a)
    return EighResult(*compiled_if_large(_cost(a), lambda: _core.eigh(a)))


def eigvalsh(x: ArrayLike, /) -> Tensor:
    """The eigenvalues of the Hermitian part, in ascending order."""
    return eigh(x).eigenvalues


def qr(x: ArrayLike, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """x = Q R, by Householder's reflections. With "complete", Q is square."""
    if mode not in ("reduced", "complete"):
        raise InputError(f"qr: mode is {mode!r}, and must be 'reduced' or 'complete'")
    a = _matrices("qr", x, square=False)
    count = a.shape[-2] if mode == "complete" else min(a.shape[-2:])
    return QRResult(*compiled_if_large(_cost(a), lambda: householder(a, count)))


def solve(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
    """The x for which x1 @ x = x2, by LU with partial pivoting. x2 is one vector, or else matrices."""
    a, b = _matrices("solve", x1), as_tensor(x2)
    if b.ndim == 0 or b.shape[-min(b.ndim, 2)] != a.shape[-1]:
        raise ModelError(f"solve: a right-hand side of shape {b.shape} does not suit matrices of shape {a.shape}")
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0]
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:])
    dtype = np.result_type(a.dtype, b.dtype)
    if 0 in shape:
        return _core.zeros(shape, dtype)

    def work() -> Tensor:
        factors, _, order = lu(_core.astype(a, dtype))
        rows = _core.broadcast_to(order[..., None], (*shape[:-1], 1))
        permuted = _core.take_along_axis(_core.broadcast_to(b, shape), rows, -2, _core.Indices.clip)
        return _core.solve_triangular(factors, _core.solve_triangular(factors, permuted, True, True), False, False)

    return compiled_if_large(_cost(a) + math.prod(shape) * a.shape[-1], work)


def inv(x: ArrayLike, /) -> Tensor:
    """The inverse."""
    a = _matrices("inv", x)
    return solve(a, _core.eye(a.shape[-1], a.dtype))


def _signed_pivots(a: Tensor) -> Tensor:
    """Numbers whose product is the determinant."""
    if a.size == 0:
        return _core.zeros(a.shape[:-1], a.dtype)

    def work() -> Tensor:
        factors, swaps, _ = lu(a)
        pivots = diagonal(factors)
        return _core.where(swaps == _core.arange(a.shape[-1], np.int64), pivots, -pivots)

    return compiled_if_large(_cost(a), work)


def det(x: ArrayLike, /) -> Tensor:
    """The determinant. Up to three rows it is by cofactors, and so has a derivative even where it is zero."""
    a = _matrices("det", x)
    if a.shape[-1] == 2:
        return a[..., 0, 0] * a[..., 1, 1] - a[..., 0, 1] * a[..., 1, 0]
    if a.shape[-1] == 3:
        return _core.sum(a[..., 0, :] * cross(a[..., 1, :], a[..., 2, :]), -1)
    return a[..., 0, 0] if a.shape[-1] == 1 else _core.prod(_signed_pivots(a), -1)


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """The sign or phase of the determinant, and the logarithm of its size."""
    pivots = _signed_pivots(_matrices("slogdet", x))
    return SlogdetResult(_core.prod(_core.sign(pivots), -1), _core.sum(_core.log(abs(pivots)), -1))


def matrix_power(x: ArrayLike, n: int, /) -> Tensor:
    """The product of n copies of x, or of its inverse if n is negative."""
    size, n = _matrices("matrix_power", x).shape[-1], operator.index(n)
    a = inv(x) if n < 0 else as_tensor(x)
    if n == 0:
        return _core.broadcast_to(_core.eye(size, a.dtype), a.shape)
    result = a
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ a if bit == "1" else result @ result
    return result


def _doubled(a: Tensor) -> Tensor:
    """[[0, a], [aᴴ, 0]], whose eigenvalues are zeros and ± the singular values. aᴴ a would lose the small ones."""
    height, width = a.shape[-2:]
    return _core.concatenate([_core.pad(a, -1, height, 0), _core.pad(a.mT.conj(), -1, 0, width)], -2)


def svdvals(x: ArrayLike, /) -> Tensor:
    """The singular values, in descending order."""
    a = _matrices("svdvals", x, square=False)
    return _core.maximum(eigvalsh(_doubled(a))[..., ::-1][..., : min(a.shape[-2:])], 0)


def _negligible(a: Tensor, values: Tensor, rtol: ArrayLike | None) -> Tensor:
    """The singular value at and below which one counts as zero."""
    # The doubled matrix has this many rows, and rounding errors in proportion.
    fraction = sum(a.shape[-2:]) * float(np.finfo(a.dtype).eps) if rtol is None else as_tensor(rtol)[..., None]
    return _core.astype(values[..., :1] * fraction, values.dtype)


def matrix_rank(x: ArrayLike, /, *, rtol: ArrayLike | None = None) -> Tensor:
    """How many singular values exceed `rtol` times the largest: by default, (rows + columns) times epsilon."""
    a = _matrices("matrix_rank", x, square=False)
    values = svdvals(a)
    return _core.sum(values > _negligible(a, values, rtol), -1)


def pinv(x: ArrayLike, /, *, rtol: ArrayLike | None = None) -> Tensor:
    """The pseudo-inverse, with the singular values that `matrix_rank` counts."""
    a = _matrices("pinv", x, square=False)
    if a.size == 0:
        return a.mT
    height = a.shape[-2]

    def work() -> Tensor:
        least = _core.stop_gradient(_negligible(a, svdvals(a), rtol))

        def inverted(values: list[Tensor]) -> list[Tensor]:
            counts = abs(values[0]) > least
            return [_core.where(counts, 1 / _core.where(counts, values[0], 1), 0)]

        first_columns = _core.eye(sum(a.shape[-2:]), a.dtype)[:, :height]
        return _core.matrix_function_times(_doubled(a), inverted, first_columns)[..., height:, :]

    return compiled_if_large(8 * _cost(a), work)


def cond(x: ArrayLike, /) -> Tensor:
    """The greatest singular value over the least."""
    values = svdvals(x)
    return values[..., 0] / values[..., -1]


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Tensor:
    """A diagonal of each matrix, counted upwards from the main one."""
    return _shapes.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """The sum of a diagonal of each matrix."""
    return _products.trace(x, offset, -2, -1, dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Tensor:
    """result[i, j] = x1[i] x2[j], for two vectors."""
    a, b = as_tensor(x1), as_tensor(x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ModelError(f"outer: takes vectors, not shapes {a.shape} and {b.shape}")
    return _products.outer(a, b)


def vector_norm(x: ArrayLike, /, *, axis: Integers | None = None, keepdims: bool = False, ord: float = 2) -> Tensor:
    """(sum of |x| ** ord) ** (1 / ord) over some axes, by default all; with ord 0, how many are not zero."""
    x = _inexact(x)
    if isinstance(ord, str):
        raise InputError(f"norm: ord is {ord!r}, and for vectors must be a number")
    if ord == 2:
        return _core.sqrt(_reductions.sum((x * x.conj()).real, axis, keepdims=keepdims))
    if math.isinf(ord):
        return (_reductions.max if ord > 0 else _reductions.min)(abs(x), axis, keepdims=keepdims)
    if ord in (0, 1):
        return _reductions.sum(abs(x) if ord else x != 0, axis, x.real.dtype, keepdims=keepdims)
    return _reductions.sum(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] = "fro") -> Tensor:
    """The norm of each matrix: "fro", "nuc", or ±1, ±2 or ±inf as in NumPy."""
    a = _matrices("matrix_norm", x, square=False)
    if ord == "fro":
        result = vector_norm(a, axis=(-2, -1))
    elif ord == "nuc":
        result = _core.sum(svdvals(a), -1)
    elif ord in (1, -1, 2, -2, math.inf, -math.inf):
        sizes = svdvals(a) if abs(ord) == 2 else _core.sum(abs(a), -2 if abs(ord) == 1 else -1)
        result = _core.max(sizes, -1) if ord > 0 else _core.min(sizes, -1)
    else:
        raise InputError(f"norm: ord is {ord!r}, and for matrices must be 'fro', 'nuc', ±1, ±2 or ±inf")
    return result[..., None, None] if keepdims else result


def norm(x: ArrayLike, ord: Any = None, axis: Integers | None = None, keepdims: bool = False) -> Tensor:
    """`vector_norm` over one axis, or `matrix_norm` over two. By default it is the root of the sum of all squares."""
    x = as_tensor(x)
    axes = axes_of("norm", axis, x.ndim)
    if ord is None or len(axes) == 1:
        return vector_norm(x, axis=axis, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ModelError(f"norm: with an ord it is over one axis or two, not {len(axes)}")
    result = matrix_norm(_shapes.moveaxis(x, axes, (-2, -1)), ord=ord)
    return _shapes.expand_dims(result, axes) if keepdims else result
