"""Loops and branches that stay inside the compiled program. Each body is called once, to be recorded."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._errors import ModelError, number_of_requirement
from ._program import always_compiled
from ._tensor import Tensor
from ._tree import Form, describe, flatten, leaves_like, match, unflatten


def takes_two(function: Callable[..., Any]) -> bool:
    """Whether a function needs a second argument, such as an index or a time."""
    parameters = inspect.signature(function).parameters.values()
    return sum(p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters) > 1


def _like(results: list[Any], state: list[Tensor]) -> list[Any]:
    """A plain number takes the type of the state that it replaces."""
    return [
        _core.astype(new, old.dtype) if type(new) in (int, float) and old.dtype.kind in "fc" else new
        for new, old in zip(results, state, strict=False)
    ]


def scan(steps: Any, state: Any, step: Callable[..., Any]) -> Any:
    """Applies `step` to a nest of arrays so many times, and returns the last. `steps` may be an argument of a program.

    `step` takes the state, and optionally the index of the step. If it returns (state, output), so does `scan`, with
    the outputs stacked along a new first axis; `steps` must then be a plain or static integer, since it sets a shape.
    """
    leaves, form = flatten(state)
    output_forms: list[Form] = []

    def body(now: list[Tensor]) -> list[Any]:
        current = unflatten(form, now)
        result = step(current, now[-1]) if takes_two(step) else step(current)
        if (following := match(result, form)) is not None:
            return _like(following, now)
        if not isinstance(result, tuple) or len(result) != 2 or (following := match(result[0], form)) is None:
            raise ModelError(
                f"scan: the step returns {describe(flatten(result)[1])}, "
                f"which is neither the state, {describe(form)}, nor a pair of that and an output"
            )
        outputs, output_form = flatten(result[1])
        output_forms.append(output_form)
        return _like(following, now) + outputs

    last = always_compiled(lambda: _core.scan(int(steps) if isinstance(steps, np.integer) else steps, leaves, body))
    if not output_forms:
        return unflatten(form, last)
    return unflatten(form, last), unflatten(output_forms[0], last[len(leaves) :])


def while_loop(condition: Callable[[Any], Any], body: Callable[[Any], Any], state: Any) -> Any:
    """Applies `body` to a nest of arrays for as long as `condition` of it, a scalar bool, is true."""
    leaves, form = flatten(state)

    def step(now: list[Tensor]) -> list[Any]:
        return _like(leaves_like(body(unflatten(form, now)), form, "while_loop: the result of the body"), now)

    return unflatten(
        form, always_compiled(lambda: _core.while_loop(lambda now: [condition(unflatten(form, now))], step, leaves))
    )


def cond(predicate: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """The result of one of two functions without arguments, chosen by a scalar bool. Only that one runs."""
    forms: list[Form] = []

    def branch(function: Callable[[], Any]) -> list[Any]:
        if forms:
            return leaves_like(function(), forms[0], "cond: the result of one branch")
        leaves, form = flatten(function())
        forms.append(form)
        return leaves

    results = always_compiled(lambda: _core.cond(predicate, lambda _: branch(if_true), lambda _: branch(if_false)))
    return unflatten(forms[0], results)


def require(holds: Any, x: Any, message: str) -> Tensor:
    """x, if the scalar bool `holds`; otherwise the program ends with a ModelError. It is checked only if x is used."""
    return _core.require(holds, x, number_of_requirement(message))
