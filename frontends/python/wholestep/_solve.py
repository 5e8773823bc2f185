"""Linear systems, solved inside the compiled program.

Their derivatives are implicit: a tangent or a cotangent is one more solve, and only the solution is kept for it.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._arguments import Integers, as_tensor, choice, integers
from ._eager import compiled_if_large
from ._errors import ModelError
from ._program import Program, always_compiled
from ._tensor import Tensor
from ._tree import flatten, leaves_like, unflatten

LinearMap: TypeAlias = Callable[[Any], Any]
Wall: TypeAlias = Literal["zero_value", "zero_slope"]


class Solution(NamedTuple):
    """What `linear_solve` found. The residual is |b - A x| / |b|, computed from x itself."""

    x: Any
    iterations: Tensor
    residual: Tensor


def on_list(function: LinearMap) -> Callable[[list[Tensor]], list[Any]]:
    return lambda leaves: [function(leaves[0])]


class _Packing:
    """Nests like one of real or complex tensors, as the one real tensor that the library solves for."""

    def __init__(self, like: Any) -> None:
        leaves, self._form = flatten(like)
        self._like = [x if x.dtype.kind in "fc" else x * 1.0 for x in map(as_tensor, leaves)]
        self._is_plain = len(leaves) == 1 and self._like[0].dtype.kind == "f"

    def _leaves(self, nest: Any, what: str) -> list[Tensor]:
        return [as_tensor(x) for x in leaves_like(nest, self._form, f"linear_solve: {what}")]

    def pack(self, nest: Any, what: str) -> Tensor:
        leaves = self._leaves(nest, what)
        if self._is_plain:
            return leaves[0]
        parts = []
        for x, like in zip(leaves, self._like, strict=True):
            if x.shape != like.shape or (x.dtype.kind == "c" and like.dtype.kind != "c"):
                raise ModelError(f"linear_solve: {what} has {x.dtype} {x.shape} where b has {like.dtype} {like.shape}")
            parts += [x.real, x.imag] if like.dtype.kind == "c" else [x]
        return _core.concatenate([part.ravel() for part in parts], 0)

    def pack_weights(self, nest: Any) -> Tensor:
        leaves = self._leaves(nest, "weights")
        if not self._is_plain:
            leaves = [
                _core.broadcast_to(w * (1 + 1j) if like.dtype.kind == "c" else w, like.shape)
                for w, like in zip(leaves, self._like, strict=True)
            ]
        return self.pack(unflatten(self._form, leaves), "weights")

    def unpack(self, packed: Tensor) -> Any:
        if self._is_plain:
            return unflatten(self._form, [packed])
        leaves, start = [], 0
        for like in self._like:
            count = 2 if like.dtype.kind == "c" else 1
            parts = packed[start : start + count * like.size].reshape(count, *like.shape)
            leaves.append(_core.astype(_core.complex(*parts) if count == 2 else parts[0], like.dtype))
            start += count * like.size
        return unflatten(self._form, leaves)

    def map(self, function: LinearMap | None, what: str) -> Callable[[list[Tensor]], list[Any]] | None:
        if function is None:
            return None
        if not callable(function):
            raise TypeError(f"linear_solve: {what} must be a function, such as lambda x: matrix @ x")
        return on_list(lambda x: self.pack(function(self.unpack(x)), f"the result of {what}"))


def linear_solve(
    a: LinearMap,
    b: Any,
    *,
    method: Literal["gmres", "conjugate_gradients"] = "gmres",
    tolerance: ArrayLike | None = None,
    max_iterations: int = 500,
    fixed_iterations: bool = False,
    restart: int = 20,
    guess: Any = None,
    preconditioner: LinearMap | None = None,
    transposed_preconditioner: LinearMap | None = None,
    weights: Any = None,
    project: LinearMap | None = None,
) -> Solution:
    """Solves a(x) = b, for a linear function of a nest like b. Real and imaginary parts are separate unknowns.

    It ends when |b - a(x)| <= tolerance |b|: by default 1e-10, or 1e-4 in float32. If it or any of its derivatives
    falls short of that, the program ends with a SolveError, unless `fixed_iterations` accepts the outcome.

    Conjugate gradients need a definite matrix and preconditioner, symmetric in the inner product sum(weights f h).
    GMRES keeps twice `restart` vectors. The preconditioner's transpose is derived unless it is given. For a singular
    matrix, `project` removes its null space.
    """
    krylov = choice(_core.Krylov, method, "linear_solve: method")

    def work() -> Solution:
        packing = _Packing(b)
        x, iterations, residual = _core.linear_solve(
            packing.map(a, "the matrix"),
            packing.pack(b, "b"),
            krylov,
            tolerance,
            max_iterations,
            fixed_iterations,
            restart,
            None if guess is None else packing.pack(guess, "the guess"),
            packing.map(preconditioner, "the preconditioner"),
            packing.map(transposed_preconditioner, "the transposed preconditioner"),
            None if weights is None else packing.pack_weights(weights),
            packing.map(project, "the projection"),
        )
        return Solution(packing.unpack(x), iterations, residual)

    solution: Solution = always_compiled(work)
    return solution


def multigrid(
    a: LinearMap,
    shape: Integers,
    *,
    reach: int = 2,
    independent: Integers = (),
    lines: int | None = None,
    coarsest_width: int = 16,
    precision: DTypeLike = np.float32,
) -> LinearMap:
    """A preconditioner: one V-cycle for a stencil on float64 arrays of this shape, which reads `reach` cells away.

    The matrix is read and factorised now, so call this outside the function that is compiled. Coupling along the
    `independent` axes is ignored. Along `lines`, an axis between walls, the smoother solves exactly. A level whose
    cross-section has at most `coarsest_width` cells is solved by LU. `precision` is that of the cycle's own arithmetic.
    """
    cycle = _core.multigrid(on_list(a), integers(shape), reach, integers(independent), lines, coarsest_width, precision)

    def v_cycle(b: Tensor) -> Tensor:
        return cycle.apply(b)

    return Program(v_cycle)


def _swept(b: ArrayLike, solve: Callable[[Tensor], Tensor]) -> Tensor:
    """The interpreter copies the array at each step of a sweep."""
    right_side = as_tensor(b)
    return compiled_if_large(5 * right_side.size**2, functools.partial(solve, right_side))


def solve_banded(diagonals: Sequence[ArrayLike], b: ArrayLike, axis: int = -1) -> Tensor:
    """Solves sum over d of diagonals[d][i] x[i + d - w] = b[i] along an axis, for 2 w + 1 real diagonals.

    They broadcast against b, and entries that would reach past an end are ignored. There is no pivoting: where that
    would lose half the digits, x is NaN.
    """
    return _swept(b, lambda right_side: _core.solve_banded(diagonals, right_side, axis))


def solve_tridiagonal(lower: ArrayLike, diagonal: ArrayLike, upper: ArrayLike, b: ArrayLike, axis: int = -1) -> Tensor:
    """`solve_banded` for lower[i] x[i - 1] + diagonal[i] x[i] + upper[i] x[i + 1] = b[i]."""
    return solve_banded([lower, diagonal, upper], b, axis)


def linear_recurrence(factors: ArrayLike, x: ArrayLike, axis: int, backwards: bool = False) -> Tensor:
    """y[i] = factors[i] y[i - 1] + x[i] along an axis, from y[0] = x[0], or from the other end. Both are real."""
    return _core.linear_recurrence(factors, x, axis, bool(backwards))


def solve_helmholtz(
    b: ArrayLike,
    *,
    dx: ArrayLike = 1.0,
    dz: ArrayLike = 1.0,
    xx: ArrayLike = 1.0,
    zz: ArrayLike = 1.0,
    constant: ArrayLike = 0.0,
    x_axis: int = 0,
    z_axis: int = -1,
    low: Wall = "zero_value",
    high: Wall = "zero_value",
) -> Tensor:
    """Inverts xx d²/dx² + zz d²/dz² + constant, on equal cells between walls in x and periodic in z.

    It takes a Fourier transform in z and a three-point difference in x. All is real, the numbers may vary along any
    axis but z, and other axes are a batch.
    """
    walls = choice(_core.Wall, low, "solve_helmholtz: low"), choice(_core.Wall, high, "solve_helmholtz: high")
    return _swept(b, lambda x: _core.solve_helmholtz(x, x_axis, z_axis, dx, dz, xx, zz, constant, *walls))
