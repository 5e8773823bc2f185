"""Products, factorisations and solves."""

import string
from collections.abc import Sequence

from .. import _core
from .._factors import lu
from .._tensor import Tensor
from . import _orthogonal
from ._derivatives import with_derivative_of_jax
from ._elementwise import converted
from ._evaluate import Scope, Site, rule


@rule("dot_general")
def _product(site: Site, a: Tensor, b: Tensor) -> Tensor:
    (summed_a, summed_b), (batch_a, batch_b) = site["dimension_numbers"]
    left, right = list(string.ascii_lowercase[: a.ndim]), list(string.ascii_uppercase[: b.ndim])
    for i, j in zip((*summed_a, *batch_a), (*summed_b, *batch_b), strict=True):
        right[j] = left[i]
    result = [left[i] for i in batch_a] + [x for x in left if x not in right] + [x for x in right if x not in left]
    factors = [converted(x, aval.dtype, site.outputs[0].dtype) for x, aval in zip((a, b), site.inputs, strict=True)]
    return _core.einsum(f"{''.join(left)},{''.join(right)}->{''.join(result)}", factors)


def _hermitian(a: Tensor, lower: bool) -> Tensor:
    """From one triangle."""
    strict = _core.tril(a, -1) if lower else _core.triu(a, 1)
    return strict + _core.conj(_core.matrix_transpose(strict)) + _core.triu(_core.tril(_core.real(a), 0), 0)


@rule("cholesky")
def _cholesky(site: Site, a: Tensor) -> Tensor:
    return _core.cholesky(_hermitian(a, True))


@rule("eigh")
def _eigh(site: Site, a: Tensor) -> list[Tensor]:
    if site["subset_by_index"] not in (None, (0, a.shape[-1])):
        site.refuse(" for a subset of the eigenvalues")
    return _core.eigh(_hermitian(a, site["lower"]))[::-1]


@rule("triangular_solve")
def _triangular_solve(site: Site, a: Tensor, b: Tensor) -> Tensor:
    a = _core.conj(a) if site["conjugate_a"] else a
    transposes = site["transpose_a"] == site["left_side"]
    b = b if site["left_side"] else _core.matrix_transpose(b)
    x = _core.solve_triangular(
        _core.matrix_transpose(a) if transposes else a, b, site["lower"] != transposes, site["unit_diagonal"]
    )
    return x if site["left_side"] else _core.matrix_transpose(x)


@rule("tridiagonal_solve")
def _tridiagonal_solve(site: Site, lower: Tensor, diagonal: Tensor, upper: Tensor, b: Tensor) -> Tensor:
    return _core.solve_banded([_core.expand_dims(x, -1) for x in (lower, diagonal, upper)], b, -2)


@rule("geqrf")
def _packed_qr(site: Site, a: Tensor) -> list[Tensor]:
    return _orthogonal.packed_qr(a)


@rule("householder_product")
def _unpacked_q(site: Site, packed: Tensor, weights: Tensor) -> Tensor:
    return _orthogonal.unpacked_q(packed, weights, packed.shape[-1])


@rule("svd")
def _svd(site: Site, a: Tensor) -> list[Tensor]:
    if site["subset_by_index"] not in (None, (0, min(a.shape[-2:]))):
        site.refuse(" for a subset of the singular values")

    def factors(operands: Sequence[Tensor], _: Scope) -> list[Tensor]:
        return _orthogonal.svd(operands[0], site["full_matrices"], site["compute_uv"])

    return with_derivative_of_jax(site, factors, [a])


@rule("lu")
def _lu(site: Site, a: Tensor) -> list[Tensor]:
    return list(lu(a))
