"""Factorisations that the library does not have, as loops over all the matrices of a batch at once."""

import math

import numpy as np

from . import _core
from ._lines import positions
from ._tensor import Tensor

_CLIP = _core.Indices.clip


def _eliminate(state: list[Tensor]) -> list[Tensor]:
    matrix, order, k = state
    rows, columns = positions(matrix.shape, 1), positions(matrix.shape, 2)
    column = _core.dynamic_slice(matrix, 2, k, 1, _CLIP)
    pivot = _core.argmax(_core.where(rows < k, -1.0, abs(column.real) + abs(column.imag)), 1, True)
    swapped = _core.where(rows == k, pivot, _core.where(rows == pivot, k, rows))
    matrix, order, column = (_core.take_along_axis(x, swapped, 1, _CLIP) for x in (matrix, order, column))
    corner = _core.dynamic_slice(column, 1, k, 1, _CLIP)
    factors = column / _core.where(corner == 0, 1.0, corner)
    below = _core.where(columns > k, matrix - factors * _core.dynamic_slice(matrix, 1, k, 1, _CLIP), factors)
    return [_core.where((rows > k) & (columns >= k), below, matrix), order, pivot[:, 0, 0]]


def _perturb_factors(leaves: list[Tensor]) -> list[Tensor]:
    """L⁻¹ dA U⁻¹ is the sum of the strictly lower L⁻¹ dL and the upper dU U⁻¹."""
    _, _, factors, change, _ = leaves
    left = _core.solve_triangular(factors, change, True, True)
    both = _core.solve_triangular(factors.mT, left.mT, True, False).mT
    lower = _core.tril(both, -1)
    return [lower + _core.tril(factors, -1) @ lower + _core.triu(both, 0) @ _core.triu(factors, 0)]


def lu(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Gaussian elimination with LAPACK's choice of pivots.

    It gives L below the diagonal with U on and above it; the row that each was swapped with; and the order of the rows.
    """
    *batch, height, width = a.shape
    count, steps = math.prod(batch), min(height, width)
    # Reverse mode would keep a matrix for every step of the loop.
    has_rule = height == width and _core.is_recording()
    matrices = _core.reshape(_core.stop_gradient(a) if has_rule else a, (count, height, width))
    start = [matrices, _core.broadcast_to(positions(matrices.shape, 1), (count, height, 1))]
    factors, order, swaps = _core.scan(steps, start, _eliminate)
    factors, order = _core.reshape(factors, a.shape), _core.reshape(order, [*batch, height, 1])
    if has_rule:
        permuted = _core.take_along_axis(a, order, -2, _CLIP)
        (factors,) = _core.with_rule(lambda x: x[1:], _core.Mode.forward, _perturb_factors, [permuted, factors])
    return factors, _core.reshape(swaps.mT, [*batch, steps]), order[..., 0]


def _reflected(x: Tensor, normal: Tensor) -> Tensor:
    return x - normal * _core.sum(normal.conj() * x, -2, True)


def _annihilate(state: list[Tensor]) -> list[Tensor]:
    """Reflects a column on to its entry on the diagonal. Also gives the mirror's normal, of length √2 or else 0."""
    matrix, k = state
    rows = positions(matrix.shape, -2)
    column = _core.where(rows < k, 0, _core.dynamic_slice(matrix, -1, k, 1, _CLIP))
    # Scaled, its squares neither overflow nor vanish.
    largest = _core.stop_gradient(_core.max(abs(column), -2, True))
    is_zero = largest == 0
    column = column / _core.where(is_zero, 1, largest)
    length = _core.sqrt(_core.where(is_zero, 1, _core.sum((column * column.conj()).real, -2, True)))
    corner = _core.dynamic_slice(column, -2, k, 1, _CLIP)
    phase = _core.sign(_core.where(corner == 0, 1, corner))
    normal = _core.where(rows == k, column + phase * length, column)
    normal = _core.where(is_zero, 0, normal / _core.sqrt(length * (length + (corner * phase.conj()).real)))
    return [_reflected(matrix, normal), normal]


def householder(a: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """So many columns of Q, and rows of R."""
    *batch, height, width = a.shape
    steps = min(height, width)
    unit = _core.expand_dims(_core.arange(height, np.int64), 1) == _core.arange(count, np.int64)
    q = _core.broadcast_to(_core.astype(unit, a.dtype), [*batch, height, count])
    if a.size:
        a, normals = _core.scan(steps, [a], _annihilate)
        (q,) = _core.scan(steps, [q], lambda x: [_reflected(x[0], _core.take(normals, steps - 1 - x[1], 0, _CLIP))])
    return q, _core.triu(a[..., :count, :], 0)
