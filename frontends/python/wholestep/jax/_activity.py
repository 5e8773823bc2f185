"""Which operands a derivative by the arguments can reach.

A custom rule may refuse to be differentiated by the others, as Diffrax's do by their times and tolerances.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
from jax.extend import core

Activity: TypeAlias = dict[int, list[bool]]
"""For each operand of an equation, by its identity. Of an equation that is not there, any may be active."""


def _either(first: Sequence[bool], second: Sequence[bool]) -> list[bool]:
    return [a or b for a, b in zip(first, second, strict=True)]


def _through_loop(body: Any, inputs: list[bool], start: int, count: int, found: Activity) -> list[bool]:
    while True:
        results = survey(body, inputs, found)
        state = _either(inputs[start : start + count], results[:count])
        if state == inputs[start : start + count]:
            return state + results[count:]
        inputs = inputs[:start] + state + inputs[start + count :]


def _through(equation: core.JaxprEqn, inputs: list[bool], found: Activity) -> list[bool]:
    name, parameters, count = equation.primitive.name, equation.params, len(equation.outvars)
    if name in ("jit", "remat2"):
        return survey(parameters["jaxpr"], inputs, found)
    if name == "cond":
        branches = [survey(branch, inputs[1:], found) for branch in parameters["branches"]]
        return [any(each) for each in zip(*branches, strict=True)]
    if name == "scan":
        return _through_loop(parameters["jaxpr"], inputs, parameters["num_consts"], parameters["num_carry"], found)
    if name == "while":
        return _through_loop(
            parameters["body_jaxpr"], inputs[parameters["cond_nconsts"] :], parameters["body_nconsts"], count, found
        )
    # These may hold a jaxpr that is also met elsewhere, with fewer active inputs. A custom rule replaces its own.
    for inner in () if name.startswith("custom_") else core.jaxprs_in_params(parameters):
        survey(inner, [any(inputs)] * len(inner.invars), found)
    return [name != "stop_gradient" and any(inputs)] * count


def survey(jaxpr: Any, inputs: Sequence[bool], found: Activity) -> list[bool]:
    """Which results are active. A jaxpr that is met again keeps what was found before."""
    body = getattr(jaxpr, "jaxpr", jaxpr)
    active: set[core.Var] = set()

    def mark(variables: Sequence[Any], flags: Sequence[bool]) -> None:
        pairs = zip(variables, flags, strict=True)
        active.update(x for x, flag in pairs if flag and jax.numpy.issubdtype(x.aval.dtype, jax.numpy.inexact))

    def read(atoms: Sequence[Any]) -> list[bool]:
        return [isinstance(x, core.Var) and x in active for x in atoms]

    mark(body.invars, inputs)
    for equation in body.eqns:
        operands = read(equation.invars)
        found[id(equation)] = _either(found.get(id(equation), operands), operands)
        mark(equation.outvars, _through(equation, operands, found))
    return read(body.outvars)
