"""Triangular systems, and functions of matrices. A matrix is the last two axes of a tensor; others are a batch."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_tensor, operand
from ._eager import compiled_if_large
from ._program import always_compiled
from ._solve import LinearMap, on_list
from ._tensor import Tensor


class NumericalRange(NamedTuple):
    """A rectangle of the complex plane that holds <x, A x> for every unit vector x.

    Its sides bound the eigenvalues of the Hermitian and skew-Hermitian parts of A.
    """

    least_real: ArrayLike = 0.0
    greatest_real: ArrayLike = 0.0
    least_imag: ArrayLike = 0.0
    greatest_imag: ArrayLike = 0.0


def _cost(*tensors: Tensor) -> int:
    return 10 * max(x.size for x in tensors) * max(tensors[0].shape[-1:], default=1)


def solve_triangular(a: ArrayLike, b: ArrayLike, *, lower: bool = False, unit_diagonal: bool = False) -> Tensor:
    """Solves a x = b for a matrix or vector b, reading one triangle. With a zero on the diagonal, x is not finite."""
    a, b = as_tensor(a), as_tensor(b)
    return compiled_if_large(_cost(a, b), lambda: _core.solve_triangular(a, b, bool(lower), bool(unit_diagonal)))


def cho_solve(lower: ArrayLike, b: ArrayLike) -> Tensor:
    """Solves L Lᴴ x = b for a matrix or vector b, with L from `wholestep.numpy.linalg.cholesky`."""
    lower, b = as_tensor(lower), as_tensor(b)
    return compiled_if_large(_cost(lower, b), lambda: _core.cho_solve(lower, b))


def matrix_function(a: ArrayLike, f: Callable[[Tensor], ArrayLike], b: ArrayLike | None = None) -> Tensor:
    """f of the Hermitian part of `a`, through its eigenvalues; or that times b, without forming it.

    f acts on each real element. The derivative is by its divided differences, and exists at equal eigenvalues too.
    """
    matrix = as_tensor(a)
    if b is None:
        return compiled_if_large(_cost(matrix), lambda: _core.matrix_function(matrix, on_list(f)))
    return compiled_if_large(_cost(matrix), lambda: _core.matrix_function_times(matrix, on_list(f), operand(b)))


def expm(a: ArrayLike) -> Tensor:
    """The matrix exponential."""
    matrix = as_tensor(a)
    return compiled_if_large(10 * _cost(matrix), lambda: _core.expm(matrix))


def expm_multiply(
    a: ArrayLike | LinearMap,
    v: ArrayLike,
    t: ArrayLike = 1.0,
    *,
    numerical_range: NumericalRange | None = None,
    tolerance: float = 0.0,
    max_terms: int = 512,
    max_steps: int = 100_000,
    check_range: bool = True,
) -> Tensor:
    """exp(t A) v, by products with A alone. A vector of times shares them, and gives the result a first axis.

    `a` is a matrix, or a function that applies it, whose `numerical_range` must then be given. `tolerance` is a
    fraction of the norm of v, with 0 for rounding error. Where `max_terms` are too few, t is covered in several steps.
    The result is NaN if that takes more than `max_steps`, or with `check_range` if the range proves too small.
    """
    if callable(a) == (numerical_range is None):
        raise TypeError("expm_multiply: give either a matrix, or a function with its numerical_range")
    options = _core.ExponentialOptions(tolerance, max_terms, max_steps, check_range)

    def work() -> Tensor:
        if not callable(a):
            return _core.expm_multiply(operand(a), operand(v), operand(t), options)
        sides = NumericalRange(*numerical_range or ())
        return _core.expm_multiply_by_action(on_list(a), sides, operand(v), operand(t), options)

    result: Tensor = always_compiled(work)
    return result
