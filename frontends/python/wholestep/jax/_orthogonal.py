"""QR in LAPACK's packed form, and singular values. Each is a loop over all the matrices of a batch at once."""

import math

import numpy as np

from .. import _core
from .._lines import positions
from .._tensor import Tensor

_CLIP = _core.Indices.clip
_MAX_SWEEPS = 40


def _column(a: Tensor, k: Tensor) -> Tensor:
    return _core.dynamic_slice(a, -1, k, 1, _CLIP)


def _rows(a: Tensor) -> Tensor:
    return positions(a.shape[-2:], 0)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    """Of each column with its fellow."""
    return _core.sum(_core.conj(a) * b, -2, True)


def _or_one(x: Tensor) -> Tensor:
    return _core.where(_core.equal(x, 0), 1, x)


def _identity(like: Tensor, height: int, width: int) -> Tensor:
    ones = _core.equal(positions((height, width), 0), positions((height, width), 1))
    return _core.broadcast_to(_core.astype(ones, like.dtype), (*like.shape[:-2], height, width))


def _annihilate(state: list[Tensor]) -> list[Tensor]:
    a, k = state
    rows, columns = _rows(a), _core.arange(a.shape[-1], np.int64)
    column = _core.where(rows < k, 0, _column(a, k))
    # Scaled, its squares neither overflow nor vanish.
    unit = _or_one(_core.max(abs(column), -2, True))
    column = column / unit
    corner, tail = _core.dynamic_slice(column, -2, k, 1, _CLIP), _core.where(rows > k, column, 0)
    # LAPACK leaves such a column alone, and the signs of Q and R follow from that.
    is_done = _core.equal(_dot(tail, tail), 0) & _core.equal(corner, corner.real)
    image = _core.where(is_done, corner, -_core.copysign(_core.sqrt(_dot(column, column).real), corner.real))
    weight = (image - corner) / _or_one(image)
    normal = _core.where(_core.equal(rows, k), 1, tail / _or_one(corner - image))
    packed = _core.where(_core.equal(rows, k), image * unit, normal)
    reflected = a - _core.conj(weight) * normal * _dot(normal, a)
    return [_core.where((rows < k) | (columns < k), a, _core.where(columns > k, reflected, packed)), weight[..., 0, 0]]


def packed_qr(a: Tensor) -> list[Tensor]:
    """R with the normals of Householder's mirrors below it, and their weights."""
    steps = min(a.shape[-2:])
    if a.size == 0:
        return [a, _core.zeros((*a.shape[:-2], steps), a.dtype)]
    packed, weights = _core.scan(steps, [a], _annihilate)
    return [packed, _core.moveaxis(weights, 0, -1)]


def unpacked_q(packed: Tensor, weights: Tensor, width: int) -> Tensor:
    """So many columns of it."""
    steps, rows = weights.shape[-1], _rows(packed)

    def reflect(state: list[Tensor]) -> list[Tensor]:
        q, k = state[0], steps - 1 - state[1]
        normal = _core.where(rows > k, _column(packed, k), _core.equal(rows, k))
        return [q - _column(weights, k)[..., None] * normal * _dot(normal, q)]

    start = _identity(packed, packed.shape[-2], width)
    return _core.scan(steps, [start], reflect)[0] if weights.size else start


def _rotate_pairs(state: list[Tensor], height: int) -> list[Tensor]:
    """Makes the top of each column of one half orthogonal to that of its fellow. Then all but one change seats."""
    left, right, has_moved, _ = state
    p, q = left[..., :height, :], right[..., :height, :]
    pp, qq, pq = _dot(p, p).real, _dot(q, q).real, _dot(p, q)
    eps = float(np.finfo(left.dtype).eps)
    # A column that is only rounding error would turn for ever.
    turns = (abs(pq) > eps * math.sqrt(height) * _core.sqrt(pp) * _core.sqrt(qq)) & (
        _core.minimum(pp, qq) > eps**2 / 64
    )
    cotangent = (qq - pp) / (2 * _or_one(abs(pq)))
    tangent = _core.where(turns, 1 / (cotangent + _core.copysign(_core.hypot(1.0, cotangent), cotangent)), 0)
    cosine = 1 / _core.sqrt(1 + tangent * tangent)
    sine = cosine * tangent * (pq / _or_one(abs(pq)))
    left, right = cosine * left - _core.conj(sine) * right, sine * left + cosine * right
    if left.shape[-1] > 1:
        left, right = (
            _core.concatenate([left[..., :1], right[..., :1], left[..., 1:-1]], -1),
            _core.concatenate([right[..., 1:], left[..., -1:]], -1),
        )
    return [left, right, has_moved | _core.any(turns, None)]


def _with_orthogonal_columns(a: Tensor, height: int) -> Tensor:
    """Jacobi's rotations, chosen for the first rows and applied to all. Entries must be at most 1."""
    half = (a.shape[-1] + 1) // 2
    even = _core.pad(a, -1, 0, a.shape[-1] % 2)

    def sweep(state: list[Tensor]) -> list[Tensor]:
        # After so many rounds every pair has met, and each column is back in its seat.
        start = [*state[:2], _core.astype(False, bool)]
        return [*_core.scan(2 * half - 1, start, lambda now: _rotate_pairs(now, height)), state[3] + 1]

    start = [even[..., :half], even[..., half:], _core.astype(True, bool), _core.astype(0, np.int64)]
    left, right, *_ = _core.while_loop(lambda state: [state[2] & (state[3] < _MAX_SWEEPS)], sweep, start)
    return _core.concatenate([left, right], -1)[..., : a.shape[-1]]


def svd(a: Tensor, is_full: bool, with_vectors: bool) -> list[Tensor]:
    """The singular values from the largest, then U and Vᴴ."""
    height, width = a.shape[-2:]
    if height < width:
        values, *vectors = svd(a.mT, is_full, with_vectors)
        return [values, *(x.mT for x in reversed(vectors))]
    count = height if is_full else width
    if a.size == 0:
        vectors = [_identity(a, height, count), _identity(a, width, width)]
        return [_core.zeros((*a.shape[:-2], width), a.real.dtype), *(vectors if with_vectors else [])]
    unit = _or_one(_core.max(_core.max(abs(a), -1, True), -2, True))
    both = _core.concatenate([a / unit, _identity(a, width if with_vectors else 0, width)], -2)
    both = _with_orthogonal_columns(both, height)
    lengths = _core.sqrt(_dot(both[..., :height, :], both[..., :height, :]).real)
    order = _core.argsort(lengths, -1, True)
    values = (unit * _core.take_along_axis(lengths, order, -1, _CLIP))[..., 0, :]
    if not with_vectors:
        return [values]
    both = _core.take_along_axis(both, order, -1, _CLIP)
    # To divide by the lengths would not give a basis where some are zero.
    packed, weights = packed_qr(both[..., :height, :])
    diagonal = _dot(_identity(a, height, width), packed).real
    right = _core.where(diagonal < 0, -both[..., height:, :], both[..., height:, :])
    return [values, unpacked_q(packed, weights, count), _core.conj(right.mT)]
