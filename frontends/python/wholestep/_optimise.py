"""Local minimisers, over any nest of real or complex arrays, and a check of the derivatives that they rely on.

They run on the host in float64. Each compiles the function that it is given along with its derivatives, with that
function's options if it is a compiled one, and never calls it outside the bounds.
"""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np

from . import _core
from ._errors import ModelError
from ._program import Program, options_of, without_statics
from ._tensor import Tensor
from ._tree import OnLeaves, flatten, leaves_like, unflatten

Leaves = list[Tensor]


class Search(TypedDict, total=False):
    """What every minimiser takes by name. The tolerances are ratios, so units do not matter."""

    lower: Any
    """A number for all the unknowns, or a nest like them whose arrays broadcast. An infinity is no bound."""
    upper: Any
    max_iterations: int
    """By default 1000."""
    gradient_tolerance: float
    """Of each entry of the gradient that no bound holds to the largest that it has been; by default 1e-8."""
    loss_tolerance: float
    """Of the change in the loss to the loss, for three iterations in a row; by default 1e-12."""
    step_tolerance: float
    """Of the change in each unknown to that unknown, for three iterations in a row; by default 1e-10."""
    progress: Callable[[int, float], bool | None]
    """Called with the iteration, from 0, and the loss. It may return False to stop."""


@dataclasses.dataclass(frozen=True)
class Optimum:
    """The point with the least loss of all the iterations."""

    x: Any
    loss: float
    losses: np.ndarray = dataclasses.field(repr=False)
    """At the start and after each iteration."""
    evaluations: int
    reason: str
    """Small gradient, stalled loss, stalled step, iteration limit, line search failed, not finite, or cancelled."""
    converged: bool
    """Whether the reason is one of the first three, as it is at a minimum."""


class _Problem:
    def __init__(self, name: str, function: Callable[[Any], Any], start: Any, search: Search) -> None:
        if unknown := search.keys() - Search.__annotations__.keys():
            raise TypeError(f"{name} takes no argument {unknown.pop()!r}")
        if _core.is_recording():
            raise ModelError(f"{name} runs its function, so it cannot be used inside a compiled one")
        self._name, self._function = name, function
        self._start, self._form = flatten(start)
        progress = search.get("progress")

        def goes_on(iteration: int, loss: float) -> bool:
            answer = None if progress is None else progress(iteration, loss)
            return answer is None or bool(answer)

        self.task = _core.Task(
            self._start,
            self._bound(search.get("lower"), "lower"),
            self._bound(search.get("upper"), "upper"),
            operator.index(search.get("max_iterations", 1000)),
            search.get("gradient_tolerance", 1e-8),
            search.get("loss_tolerance", 1e-12),
            search.get("step_tolerance", 1e-10),
            goes_on,
        )

    def _bound(self, given: Any, side: str) -> list[Any]:
        if given is None:
            return []
        is_one = flatten(given)[1] is None
        return [given] * len(self._start) if is_one else leaves_like(given, self._form, f"{self._name}: {side}")

    def _compiled(self, function: Callable[[Leaves], Any]) -> Program:
        return Program(function, **without_statics(options_of(self._function)))

    def _results(self, x: Leaves) -> list[Any]:
        return flatten(self._function(unflatten(self._form, x)))[0]

    def objective(self, has_gradient: bool) -> Callable[[Leaves], list[Any]]:
        """It gives the loss, and then the gradient."""

        def as_given(x: Leaves) -> list[Any]:
            pair = self._function(unflatten(self._form, x))
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise ModelError(f"{self._name}: with has_gradient=True the function must return (loss, gradient)")
            return [pair[0], *leaves_like(pair[1], self._form, f"{self._name}: the gradient")]

        def loss(x: Leaves) -> list[Any]:
            if len(results := self._results(x)) != 1:
                raise ModelError(
                    f"{self._name}: the function must return the loss alone, or with has_gradient=True (loss, gradient)"
                )
            return results

        return as_given if has_gradient else self._compiled(lambda x: operator.add(*_core.value_and_grad(loss, x)))

    def residuals(self) -> Program:
        return self._compiled(self._results)

    def derivatives(self, matrix_free: bool) -> list[Program]:
        """The Jacobian; or its product with a vector and that of its adjoint, of the point and then the vector."""
        n = len(self._start)
        if not matrix_free:
            return [self._compiled(lambda x: flatten(_core.jacobian(self._results, x, None))[0])]
        return [
            self._compiled(lambda both: _core.jvp(self._results, both[:n], both[n:])[1]),
            self._compiled(lambda both: _core.vjp(self._results, both[:n])[1](both[n:])),
        ]

    def optimum(self, found: tuple[Leaves, float, list[float], int, str, bool]) -> Optimum:
        return Optimum(unflatten(self._form, found[0]), found[1], np.array(found[2]), *found[3:])


def adam(
    loss: Callable[[Any], Any],
    start: Any,
    *,
    learning_rate: float = 1e-3,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    has_gradient: bool = False,
    **search: Unpack[Search],
) -> Optimum:
    """Adam, by Kingma and Ba, with each iterate projected on to the bounds. `epsilon` has the units of the gradient.

    See `lbfgs` for `has_gradient`, and `Search` for the bounds and when to stop.
    """
    problem = _Problem("adam", loss, start, search)
    objective = problem.objective(has_gradient)
    return problem.optimum(_core.adam(objective, problem.task, learning_rate, beta1, beta2, epsilon))


def adamw(
    loss: Callable[[Any], Any],
    start: Any,
    *,
    learning_rate: float = 1e-3,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    weight_decay: float = 1e-2,
    has_gradient: bool = False,
    **search: Unpack[Search],
) -> Optimum:
    """`adam`, with the unknowns first multiplied by 1 - learning_rate * weight_decay in each iteration."""
    problem = _Problem("adamw", loss, start, search)
    objective = problem.objective(has_gradient)
    return problem.optimum(_core.adamw(objective, problem.task, learning_rate, beta1, beta2, epsilon, weight_decay))


def lbfgs(
    loss: Callable[[Any], Any], start: Any, *, memory: int = 10, has_gradient: bool = False, **search: Unpack[Search]
) -> Optimum:
    """Limited-memory BFGS, for a smooth real scalar function. The curvature is estimated from `memory` steps.

    With `has_gradient` the function returns (loss, gradient), and is called as it is, so it may be any Python. See
    `Search` for the bounds and when to stop.
    """
    problem = _Problem("lbfgs", loss, start, search)
    return problem.optimum(_core.lbfgs(problem.objective(has_gradient), problem.task, memory))


def levenberg_marquardt(
    residuals: Callable[[Any], Any],
    start: Any,
    *,
    initial_damping: float = 1e-3,
    matrix_free: bool = False,
    max_inner_iterations: int = 100,
    **search: Unpack[Search],
) -> Optimum:
    """Minimises half the sum of the squares of residuals(x), which may be any nest.

    Raise `initial_damping` for a start that is far from the answer. With `matrix_free` the Jacobian is not formed, and
    each step takes up to `max_inner_iterations` products with it; complex values need that. See also `Search`.
    """
    problem = _Problem("levenberg_marquardt", residuals, start, search)
    functions = problem.residuals(), problem.derivatives(matrix_free)
    return problem.optimum(_core.levenberg_marquardt(*functions, problem.task, initial_damping, max_inner_iterations))


class GradientCheck(NamedTuple):
    """How a function's derivatives compare, in one random direction. Errors are relative."""

    forward_error: float | None
    """Against central differences. It is None if the function uses `custom_vjp`."""
    reverse_error: float
    """Against forward mode, or failing that the differences."""
    passed: bool

    def __bool__(self) -> bool:
        return self.passed


def check_gradient(function: Callable[[Any], Any], x: Any, seed: int = 1) -> GradientCheck:
    """Compiles a function of one nest with its derivatives, and tests them at x, which should not be at a kink."""
    call = OnLeaves(function, x)
    return GradientCheck(*_core.check_gradient(call, call.leaves, seed))
