"""Steps that are longer than the fastest decay, and steady states, of any nest of real or complex arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from . import _core
from ._arguments import as_tensor
from ._control import scan
from ._integrate import on_leaves, timed_rate
from ._program import always_compiled
from ._tensor import Tensor
from ._tree import flatten, leaves_like, unflatten


def etdrk4(linear: Any, rest: Callable[[Any], Any], state: Any, dt: ArrayLike) -> Any:
    """One exponential step of order 4 for d(state)/dt = linear * state + rest(state).

    `linear` is a nest like the state, of coefficients that broadcast against its arrays. That term is exact.
    """
    leaves, form = flatten(state)
    coefficients = leaves_like(linear, form, "etdrk4: the linear coefficients")
    rate = on_leaves(rest, form, "etdrk4")
    return unflatten(form, always_compiled(lambda: _core.etdrk4(coefficients, rate, leaves, dt)))


def imex(
    linear: Callable[..., Any],
    rest: Callable[..., Any],
    state: Any,
    dt: ArrayLike,
    time: ArrayLike = 0.0,
    *,
    reach: int | None = None,
) -> Any:
    """One step of order 3 for d(state)/dt = linear(state) + rest(state), with the first term implicit.

    Either function may also take the time. `linear` must be linear in the state, but for a constant. If the arrays are
    real and of one shape, and it reads no more than `reach` cells away, a banded solve speeds up GMRES.
    """
    leaves, form = flatten(state)
    implicit, explicit = timed_rate(linear, form, "imex"), timed_rate(rest, form, "imex")
    return unflatten(form, always_compiled(lambda: _core.imex(implicit, explicit, leaves, dt, time, reach)))


class ImplicitStep(NamedTuple):
    """How far an implicit integration has come."""

    state: Any
    time: Tensor
    next_step: Tensor
    accepted: Tensor
    rejected: Tensor


class Esdirk:
    """An L-stable method of order 4 for stiff d(state)/dt = rhs(state) or rhs(state, time), by Newton's method.

    The tolerances and derivatives are as those of `DormandPrince`, and `reach` is as for `imex`.
    """

    def __init__(
        self,
        rhs: Callable[..., Any],
        *,
        relative_tolerance: ArrayLike = 1e-6,
        absolute_tolerance: ArrayLike = 1e-8,
        max_attempts: ArrayLike = 20_000,
        reach: int | None = None,
    ) -> None:
        self._rhs, self._reach = rhs, reach
        self._options = [relative_tolerance, absolute_tolerance, max_attempts]

    def begin(self, state: Any, time: ArrayLike = 0.0) -> ImplicitStep:
        """Chooses the length of the first step, and takes none."""
        leaves, form = flatten(state)
        rate = timed_rate(self._rhs, form, "Esdirk")
        found = always_compiled(lambda: _core.begin_implicit(rate, leaves, time, self._options))
        return ImplicitStep(unflatten(form, found), *found[len(leaves) :])

    def advance(self, step: ImplicitStep, until: ArrayLike) -> ImplicitStep:
        """Steps forwards to this time exactly."""
        if not isinstance(step, ImplicitStep):
            raise TypeError(f"Esdirk: a step comes from begin or advance, and this is a {type(step).__name__}")
        leaves, form = flatten(step.state)
        rate, before = timed_rate(self._rhs, form, "Esdirk"), [*leaves, *step[1:]]
        found = always_compiled(lambda: _core.advance_implicit(rate, before, until, self._options, self._reach))
        return ImplicitStep(unflatten(form, found), *found[len(leaves) :])

    def __call__(self, state: Any, start: ArrayLike, end: ArrayLike) -> Any:
        """The state at the time `end`, from that at `start`. For a vector of times in order, the states are stacked."""

        def work() -> Any:
            first, times = self.begin(state, start), as_tensor(end)
            if times.ndim == 0:
                return self.advance(first, times).state

            def to_next(step: ImplicitStep, i: Tensor) -> tuple[ImplicitStep, Any]:
                step = self.advance(step, times[i])
                return step, step.state

            return scan(len(times), first, to_next)[1]

        return always_compiled(work)


class Steady(NamedTuple):
    """A steady state, and what it took."""

    state: Any
    iterations: Tensor
    residual: Tensor
    """The largest magnitude of any rate there."""


def steady_state(
    rhs: Callable[[Any], Any],
    start: Any,
    *,
    tolerance: ArrayLike | None = None,
    max_iterations: ArrayLike = 400,
    reach: int | None = None,
) -> Steady:
    """A state at which rhs(state) is zero, by Newton's method, with steps in a pseudo-time while it is far from one.

    If it does not converge, the program ends with a SolveError. Derivatives are implicit. `reach` is as for `imex`.
    """
    leaves, form = flatten(start)
    rate, limits = on_leaves(rhs, form, "steady_state"), [max_iterations, *([] if tolerance is None else [tolerance])]
    found = always_compiled(lambda: _core.steady_state(rate, leaves, limits, reach))
    return Steady(unflatten(form, found), *found[len(leaves) :])
