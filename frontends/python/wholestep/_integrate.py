"""Steps in time, of any nest of real or complex arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_tensor
from ._control import scan, takes_two
from ._errors import ModelError
from ._program import always_compiled
from ._solve import Solution
from ._tensor import Tensor
from ._tree import Form, flatten, leaves_like, unflatten


def on_leaves(rhs: Callable[..., Any], form: Form, method: str, *arguments: Any) -> Callable[[list[Tensor]], list[Any]]:
    """A rate of states of this form, as the library takes it."""
    return lambda at: leaves_like(rhs(unflatten(form, at), *arguments), form, f"{method}: the rate")


def timed_rate(rhs: Callable[..., Any], form: Form, method: str) -> Callable[[list[Tensor]], list[Any]]:
    """The same for one that may take the time, which follows the leaves."""
    return lambda at: on_leaves(rhs, form, method, *(at[-1:] if takes_two(rhs) else ()))(at)


def rk4(rhs: Callable[..., Any], state: Any, dt: ArrayLike, *arguments: Any) -> Any:
    """One step of the classical Runge-Kutta method for d(state)/dt = rhs(state, *arguments).

    A system that depends on time carries it in the state, with a rate of 1.
    """
    leaves, form = flatten(state)
    return unflatten(form, _core.rk4(on_leaves(rhs, form, "rk4", *arguments), leaves, dt))


def ssprk3(rhs: Callable[..., Any], state: Any, dt: ArrayLike, *arguments: Any) -> Any:
    """One step of order 3, with the arguments of `rk4`, that keeps any bound which an Euler step of dt keeps."""
    leaves, form = flatten(state)
    return unflatten(form, _core.ssprk3(on_leaves(rhs, form, "ssprk3", *arguments), leaves, dt))


class SolvedStep(NamedTuple):
    """A state, and what the solves of the step that led to it left, which has no derivative."""

    state: Any
    solution: Tensor
    """Of the last stage. The next step's first solve should start from it."""
    iterations: Tensor
    """Their sum."""
    residual: Tensor
    """Their largest."""


def rk4_with_solve(
    solve: Callable[[Any, Tensor], Solution], rhs: Callable[[Any, Tensor], Any], state: Any, guess: Any, dt: ArrayLike
) -> SolvedStep:
    """`rk4` for d(state)/dt = rhs(state, x), where solve(state, guess) is the Solution for the tensor x.

    Each solve starts from those before it.
    """
    leaves, form = flatten(state)

    def solution(at: list[Tensor]) -> Solution:
        found = solve(unflatten(form, at[:-1]), at[-1])
        if not isinstance(found, Solution) or flatten(found.x)[1] is not None:
            raise ModelError("rk4_with_solve: the solve must return a Solution for one tensor")
        return found

    def rate(at: list[Tensor]) -> list[Any]:
        return leaves_like(rhs(unflatten(form, at[:-1]), at[-1]), form, "rk4_with_solve: the rate")

    results = always_compiled(lambda: _core.rk4_with_solve(solution, rate, leaves, guess, dt))
    return SolvedStep(unflatten(form, results), *results[len(leaves) :])


class AdaptiveClock(NamedTuple):
    """How far an adaptive integration has come."""

    time: Tensor
    """The end of the last step that was accepted."""
    step: Tensor
    """Its length, which is negative if it went backwards."""
    next_step: Tensor
    accepted: Tensor
    rejected: Tensor


class AdaptiveStep(NamedTuple):
    """All that an adaptive integration carries: its last step, as the five states and rates that fix a quartic."""

    clock: AdaptiveClock
    start: Any
    middle: Any
    end: Any
    start_rate: Any
    end_rate: Any


def _form_of_step(state: Any) -> Form:
    return flatten(AdaptiveStep(AdaptiveClock(*[as_tensor(0)] * 5), *[state] * 5))[1]


def _leaves_of_step(step: AdaptiveStep) -> list[Any]:
    if not isinstance(step, AdaptiveStep):
        raise TypeError(f"DormandPrince: a step comes from begin or advance, and this is a {type(step).__name__}")
    return leaves_like(step, _form_of_step(step.end), "DormandPrince: the step")


class DormandPrince:
    """The Dormand-Prince 5(4) method with dense output, for d(state)/dt = rhs(state) or rhs(state, time).

    A step is accepted if the rms of error / (absolute_tolerance + relative_tolerance |state|) is at most 1. If one
    `advance` needs more than `max_attempts`, or the steps shrink to nothing, the program ends with a SolveError.
    Derivatives in either mode are those of the steps that were accepted.
    """

    def __init__(
        self,
        rhs: Callable[..., Any],
        *,
        relative_tolerance: ArrayLike = 1e-6,
        absolute_tolerance: ArrayLike = 1e-8,
        max_attempts: ArrayLike = 20_000,
    ) -> None:
        self._rhs = rhs
        self._options = [relative_tolerance, absolute_tolerance, max_attempts]

    def _rate(self, state: Any) -> Callable[[list[Tensor]], list[Any]]:
        return timed_rate(self._rhs, flatten(state)[1], "DormandPrince")

    def begin(self, state: Any, time: ArrayLike = 0.0) -> AdaptiveStep:
        """Chooses the length of the first step, and takes none."""
        leaves = always_compiled(
            lambda: _core.begin_adaptive(self._rate(state), flatten(state)[0], time, self._options)
        )
        return AdaptiveStep(*unflatten(_form_of_step(state), leaves))

    def advance(self, step: AdaptiveStep, until: ArrayLike) -> AdaptiveStep:
        """Steps until the last step covers this time, forwards or backwards. No step is cut short for it."""
        before = _leaves_of_step(step)
        leaves = always_compiled(lambda: _core.advance_adaptive(self._rate(step.end), before, until, self._options))
        return AdaptiveStep(*unflatten(_form_of_step(step.end), leaves))

    def state_at(self, step: AdaptiveStep, time: ArrayLike) -> Any:
        """The state at a time within the step. Any other time is a ModelError."""
        leaves = _core.interpolate_adaptive(_leaves_of_step(step), time)
        return unflatten(flatten(step.end)[1], leaves)

    def __call__(self, state: Any, start: ArrayLike, end: ArrayLike) -> Any:
        """The state at the time `end`, from that at `start`. For a vector of times in order, the states are stacked."""

        def work() -> Any:
            first, times = self.begin(state, start), as_tensor(end)
            if times.ndim == 0:
                return self.state_at(self.advance(first, times), times)

            def to_next(step: AdaptiveStep, i: Tensor) -> tuple[AdaptiveStep, Any]:
                step = self.advance(step, times[i])
                return step, self.state_at(step, times[i])

            return scan(len(times), first, to_next)[1]

        return always_compiled(work)
