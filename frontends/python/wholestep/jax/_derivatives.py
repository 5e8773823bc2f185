"""Custom rules, and other derivatives that are JAX's to state."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import jax
import numpy as np
from jax.extend import core

from .. import _core
from .._control import require
from .._tensor import Tensor
from ._evaluate import Scope, Site, evaluate, has_foreign_primitive, rule
from ._types import fitted, holder, is_inexact, placeholder

Body: TypeAlias = Callable[[Sequence[Tensor], Scope], list[Tensor]]


def _replaced(items: Sequence[Any], places: Sequence[int], others: Sequence[Any]) -> list[Any]:
    new = dict(zip(places, others, strict=True))
    return [new.get(i, x) for i, x in enumerate(items)]


def _failing(types: Sequence[Any], change: Sequence[Tensor], point: Tensor, message: str) -> list[Tensor]:
    """Values that end the program if they are computed, and are linear in the change."""
    # It depends on the point so that it stays in its loop or branch.
    never = _core.any(_core.not_equal(point, point), None) & _core.all(_core.equal(point, point), None)
    total = functools.reduce(_core.add, (_core.sum(x, None) for x in change))
    return [require(never, placeholder(aval), message) * _core.astype(total, holder(aval.dtype)) for aval in types]


@dataclasses.dataclass
class _Derivative:
    """Of one equation by some of its operands. JAX is asked for it, so its rules apply however they are stated."""

    site: Site
    places: list[int]
    mode: _core.Mode

    @property
    def wanted(self) -> list[int]:
        return [i for i, aval in enumerate(self.site.outputs) if is_inexact(aval.dtype)]

    @property
    def types(self) -> tuple[list[Any], list[Any]]:
        """Of the change that is given, and of that which is derived."""
        inputs, outputs = [self.site.inputs[i] for i in self.places], [self.site.outputs[i] for i in self.wanted]
        return (inputs, outputs) if self.mode is _core.Mode.forward else (outputs, inputs)

    def _in_jax(self, operands: list[Any], change: list[Any]) -> Any:
        inputs, outputs = ([core.Var(aval) for aval in avals] for avals in (self.site.inputs, self.site.outputs))
        equation = self.site.equation.replace(invars=[*inputs], outvars=outputs)
        names = core.DebugInfo("wholestep", self.site.line, None, None)
        alone = core.ClosedJaxpr(core.Jaxpr([], inputs, outputs, [equation], equation.effects, names), [])

        def function(*point: Any) -> list[Any]:
            results = core.jaxpr_as_fun(alone)(*_replaced(operands, self.places, point))
            return [results[i] for i in self.wanted]

        point = [operands[i] for i in self.places]
        if self.mode is _core.Mode.forward:
            return jax.jvp(function, point, change)[1]
        # JAX's cotangents are the conjugates of ours.
        return [x.conj() for x in jax.vjp(function, *point)[1]([x.conj() for x in change])]

    @functools.cached_property
    def jaxpr(self) -> core.ClosedJaxpr:
        return jax.make_jaxpr(self._in_jax)(self.site.inputs, self.types[0])

    def record(self, operands: list[Tensor], change: list[Tensor]) -> list[Tensor]:
        scope = self.site.scope.enter(orders=self.site.scope.orders - 1)
        try:
            return evaluate(
                self.jaxpr, operands + change, scope.surveying(self.jaxpr, self.site.active + [True] * len(change))
            )
        except Exception as error:
            message = f"{self.site.line}: this has no derivative: {error}"
        if len(self.places) == 1:
            # That matters only if the derivative is needed.
            return _failing(self.types[1], change, operands[self.places[0]], message)
        # It may have one by the others, as polygamma has by all but its order.
        singles = [_Derivative(self.site, [place], self.mode) for place in self.places]
        if self.mode is _core.Mode.reverse:
            return [single.record(operands, change)[0] for single in singles]
        parts = [single.record(operands, [x]) for single, x in zip(singles, change, strict=True)]
        return [functools.reduce(_core.add, terms) for terms in zip(*parts, strict=True)]


def with_derivative_of_jax(
    site: Site, body: Body, operands: Sequence[Tensor], mode: _core.Mode = _core.Mode.forward
) -> list[Tensor]:
    if site.scope.orders == 0:
        return body(operands, site.scope)
    fixed = site.equation.params.get("num_consts", 0)
    places = [i for i, is_active in enumerate(site.active) if is_active and i >= fixed]
    derivative = _Derivative(site, places, mode)
    wanted = derivative.wanted
    if not places or not wanted:
        return body(operands, site.scope.enter(orders=0))
    # Only JAX can transpose a library's own primitive, such as Lineax's solve. A rule that fails is left to `record`.
    with contextlib.suppress(Exception):
        if mode is _core.Mode.forward and has_foreign_primitive(derivative.jaxpr.jaxpr):
            derivative = _Derivative(site, places, _core.Mode.reverse)

    def value(point: list[Tensor]) -> list[Tensor]:
        results = body(_replaced(operands, places, point), site.scope.enter(orders=0))
        return [fitted(x, aval) for x, aval in zip(results, site.outputs, strict=True)]

    def slope(leaves: list[Tensor]) -> list[Tensor]:
        end = len(places) + len(site.outputs)
        at, results, change = (
            _replaced(operands, places, leaves[: len(places)]),
            leaves[len(places) : end],
            leaves[end:],
        )
        if derivative.mode is _core.Mode.reverse:
            return derivative.record(at, [change[i] for i in wanted])
        return _replaced(results, wanted, derivative.record(at, change))

    return _core.with_rule(value, derivative.mode, slope, [operands[i] for i in places])


@rule("custom_jvp_call", "custom_vjp_call")
def _custom(site: Site, *operands: Tensor) -> list[Tensor]:
    mode = _core.Mode.forward if site.equation.primitive.name == "custom_jvp_call" else _core.Mode.reverse
    return with_derivative_of_jax(site, functools.partial(evaluate, site["call_jaxpr"]), operands, mode)


@rule("custom_linear_solve")
def _linear_solve(site: Site, *operands: Tensor) -> list[Tensor]:
    ends = np.cumsum(list(site["const_lengths"]))

    def solve(arguments: Sequence[Tensor], scope: Scope) -> list[Tensor]:
        return evaluate(site["jaxprs"].solve, [*arguments[ends[1] : ends[2]], *arguments[ends[3] :]], scope)

    return with_derivative_of_jax(site, solve, operands, _core.Mode.reverse)
