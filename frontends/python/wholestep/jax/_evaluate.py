"""Records a jaxpr as tensor operations, one primitive at a time, by the rules that the other modules register."""

import dataclasses
import os
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias, TypeVar

from jax.extend import core, source_info_util

from .._errors import ModelError
from .._tensor import Tensor
from ._activity import Activity, survey
from ._types import constant, fitted, is_inexact

# So that an error names the user's line when the function is one of JAX's own.
source_info_util.register_exclusion(os.path.dirname(os.path.dirname(__file__)) + os.sep)


class UnsupportedPrimitive(ModelError, NotImplementedError):
    """JAX code that has no counterpart here. The message names the primitive and its line."""


@dataclasses.dataclass(frozen=True)
class Scope:
    """What holds around a jaxpr."""

    orders: int = 0
    """How many more times it may be differentiated here, so that custom rules must be recorded."""
    in_loop: bool = False
    callers: tuple[core.JaxprEqn, ...] = ()
    """The equations that hold it, from the innermost."""
    activity: Activity = dataclasses.field(default_factory=dict)
    constants: dict[int, tuple[Any, Tensor]] = dataclasses.field(default_factory=dict)
    """By their identity, for one recording."""

    def enter(self, *, orders: int | None = None, in_loop: bool = False) -> "Scope":
        """For a body that is recorded apart."""
        return Scope(self.orders if orders is None else orders, in_loop or self.in_loop, self.callers, self.activity)

    def surveying(self, jaxpr: core.ClosedJaxpr, active: Sequence[bool]) -> "Scope":
        """For a jaxpr that has just been traced, of which some inputs may be differentiated."""
        activity: Activity = {}
        if self.orders:
            survey(jaxpr, active, activity)
        return dataclasses.replace(self, activity=activity)


class Site:
    """One use of a primitive. Its parameters are its items."""

    def __init__(self, equation: core.JaxprEqn, scope: Scope) -> None:
        self.equation = equation
        self._around = scope

    @property
    def scope(self) -> Scope:
        """For a jaxpr among its parameters."""
        return dataclasses.replace(self._around, callers=(self.equation, *self._around.callers))

    def __getitem__(self, name: str) -> Any:
        return self.equation.params[name]

    @property
    def inputs(self) -> list[Any]:
        return [variable.aval for variable in self.equation.invars]

    @property
    def active(self) -> list[bool]:
        """Which inputs a derivative may reach."""
        variables = [
            isinstance(x, core.Var) and is_inexact(aval.dtype)
            for x, aval in zip(self.equation.invars, self.inputs, strict=True)
        ]
        return self._around.activity.get(id(self.equation), variables)

    @property
    def outputs(self) -> list[Any]:
        return [variable.aval for variable in self.equation.outvars]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the first result."""
        return tuple(self.outputs[0].shape)

    @property
    def line(self) -> str:
        """The innermost that is not JAX's own."""
        lines = (source_info_util.summarize(each.source_info) for each in self.scope.callers)
        return next(filter(None, lines), "JAX code")

    def refuse(self, detail: str = "") -> NoReturn:
        raise UnsupportedPrimitive(
            f"{self.line}: the JAX primitive '{self.equation.primitive.name}' is not supported{detail}"
        )


Rule: TypeAlias = Callable[..., Any]
"""Takes a site and the operands to one result or a list. They need only broadcast and convert to JAX's."""
_AnyRule = TypeVar("_AnyRule", bound=Rule)
_rules: dict[str, Rule] = {}
ANY_OTHER = "*"


def rule(*primitives: str) -> Callable[[_AnyRule], _AnyRule]:
    def register(function: _AnyRule) -> _AnyRule:
        _rules.update(dict.fromkeys(primitives, function))
        return function

    return register


def supported_primitives() -> list[str]:
    """Their names. A library's own primitive is supported too, if its implementation is written in these."""
    return sorted(_rules.keys() - {ANY_OTHER})


def has_foreign_primitive(jaxpr: core.Jaxpr) -> bool:
    inner = (each for equation in jaxpr.eqns for each in core.jaxprs_in_params(equation.params))
    return any(equation.primitive.name not in _rules for equation in jaxpr.eqns) or any(
        map(has_foreign_primitive, inner)
    )


def apply(site: Site, operands: Sequence[Tensor]) -> list[Tensor]:
    name = site.equation.primitive.name
    try:
        results = _rules.get(name, _rules[ANY_OTHER])(site, *operands)
        results = results if isinstance(results, list) else [results]
        return [fitted(result, aval) for result, aval in zip(results, site.outputs, strict=True)]
    except UnsupportedPrimitive:
        raise
    except ModelError as error:
        site.refuse(f" for {', '.join(aval.str_short() for aval in site.inputs)}: {error}")


def evaluate(jaxpr: core.ClosedJaxpr | core.Jaxpr, arguments: Sequence[Tensor], scope: Scope) -> list[Tensor]:
    body, constants = (jaxpr.jaxpr, jaxpr.consts) if isinstance(jaxpr, core.ClosedJaxpr) else (jaxpr, [])
    values = dict(zip(body.invars, arguments, strict=True))
    for variable, value in zip(body.constvars, constants, strict=True):
        if id(value) not in scope.constants:
            scope.constants[id(value)] = value, constant(value, variable.aval)
        values[variable] = scope.constants[id(value)][1]

    def read(atom: Any) -> Tensor:
        return constant(atom.val, atom.aval) if isinstance(atom, core.Literal) else values[atom]

    for equation in body.eqns:
        results = apply(Site(equation, scope), [read(atom) for atom in equation.invars])
        values.update(zip(equation.outvars, results, strict=True))
    return [read(atom) for atom in body.outvars]
