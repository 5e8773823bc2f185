"""Derivatives and batches of functions over nests of arrays. They nest in any order.

Of a compiled function, each gives a compiled one. Integers and bools have zero derivatives. The gradient by
z = x + iy is d/dx + i d/dy, as in PyTorch.
"""

import functools
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

from . import _core
from ._errors import ModelError
from ._program import Program, always_compiled, without_statics
from ._tensor import Tensor
from ._tree import OnLeaves, flatten, leaves_like, tree_map, unflatten

Function: TypeAlias = Callable[..., Any]
Positions: TypeAlias = int | Sequence[int]


def _finished(
    function: Function, transformed: Function, transform: Function, /, *settings: Any, **named: Any
) -> Function:
    """`transformed` is what transform(function, *settings, **named) computes."""
    functools.update_wrapper(transformed, function, updated=())
    if isinstance(function, Program):
        key = transform, *(x if callable(x) else repr(x) for x in (*settings, named))
        return function.transformed(key, transformed, functools.partial(transform, function, *settings, **named))

    @functools.wraps(transformed)
    def compiled(*positional: Any, **named: Any) -> Any:
        return always_compiled(lambda: transformed(*positional, **named))

    return compiled


def _of_some(function: Function, argnums: Positions, positional: Sequence[Any], named: dict[str, Any]) -> OnLeaves:
    """The function of one argument or of a tuple of some, with the others fixed."""
    numbers = (argnums,) if isinstance(argnums, int) else tuple(argnums)
    if not all(-len(positional) <= number < len(positional) for number in numbers):
        raise ModelError(f"argnums is {argnums}, and the call has {len(positional)} positional arguments")

    def call(chosen: Any) -> Any:
        arguments = list(positional)
        for number, value in zip(numbers, (chosen,) if isinstance(argnums, int) else chosen, strict=True):
            arguments[number] = value
        return function(*arguments, **named)

    return OnLeaves(call, positional[argnums] if isinstance(argnums, int) else tuple(positional[i] for i in numbers))


def _value_and_grad(call: OnLeaves, has_aux: bool) -> tuple[Any, Any]:
    def objective(leaves: list[Tensor]) -> list[Any]:
        results = call(leaves)
        form = call.result_form
        if form is not None and not (has_aux and form[1] is None and len(form[2]) == 2 and form[2][0] is None):
            raise ModelError(
                "grad: the function must return a real scalar, or with has_aux=True a pair that starts with one"
            )
        if form is None and has_aux:
            raise ModelError("grad: with has_aux=True the function must return a pair, (scalar, anything)")
        return results

    results, gradient = _core.value_and_grad(objective, call.leaves)
    return call.result(results), call.argument(gradient)


def value_and_grad(function: Function, argnums: Positions = 0, *, has_aux: bool = False) -> Function:
    """For a function that returns a real scalar: the one that returns (that, its gradient by some arguments).

    With `has_aux` the function returns (scalar, anything), and that pair takes the place of the scalar.
    """

    def both(*positional: Any, **named: Any) -> Any:
        return _value_and_grad(_of_some(function, argnums, positional, named), has_aux)

    return _finished(function, both, value_and_grad, argnums, has_aux=has_aux)


def grad(function: Function, argnums: Positions = 0, *, has_aux: bool = False) -> Function:
    """The function that returns the gradient alone, or with `has_aux` (gradient, anything)."""

    def gradient(*positional: Any, **named: Any) -> Any:
        value, slopes = _value_and_grad(_of_some(function, argnums, positional, named), has_aux)
        return (slopes, value[1]) if has_aux else slopes

    return _finished(function, gradient, grad, argnums, has_aux=has_aux)


def _within(function: Function, work: Callable[[], Any]) -> Any:
    """As `always_compiled`, with the options of the function if it has any."""
    if _core.is_recording() or not isinstance(function, Program):
        return always_compiled(work)
    return Program(work, **without_statics(function.options))()


def jvp(function: Function, x: Any, direction: Any) -> tuple[Any, Any]:
    """Forward mode: (f(x), the derivative of f at x along `direction`)."""
    call = OnLeaves(function, x)
    tangents = leaves_like(direction, call.form, "jvp: the direction")
    results, changes = _within(function, lambda: _core.jvp(call, call.leaves, tangents))
    return call.result(results), call.result(changes)


def vjp(function: Function, x: Any) -> tuple[Any, Function]:
    """Reverse mode: (f(x), pullback). The pullback takes a nest like f(x) to one like x."""
    call = OnLeaves(function, x)
    if _core.is_recording():
        results, recorded = _core.vjp(call, call.leaves)
    else:
        point = [leaf if isinstance(leaf, (int, float, complex)) else _core.copy(leaf) for leaf in call.leaves]
        results = _within(function, lambda: call([_core.to_tensor(leaf) for leaf in point]))

        def recorded(seeds: list[Any], /) -> Any:
            return _within(function, lambda: _core.vjp(call, point)[1](seeds))

    def pullback(cotangent: Any) -> Any:
        return call.argument(recorded(leaves_like(cotangent, call.result_form, "vjp: the cotangent")))

    return call.result(results), pullback


def hvp(function: Function, x: Any, direction: Any) -> Any:
    """The Hessian of a scalar function at x times `direction`."""
    return jvp(grad(function), x, direction)[1]


def _jacobian(function: Function, argnums: Positions, mode: _core.Mode | None) -> Function:
    def matrix(*positional: Any, **named: Any) -> Any:
        call = _of_some(function, argnums, positional, named)
        rows = _core.jacobian(call, call.leaves, mode)
        return call.result([call.argument(row) for row in rows])

    return _finished(function, matrix, _jacobian, argnums, mode)


def jacobian(function: Function, argnums: Positions = 0) -> Function:
    """The Jacobian of a real function, in the cheaper mode.

    It is a nest like the result, of nests like the argument. Each tensor has the axes of the first and then the second.
    """
    return _jacobian(function, argnums, None)


def jacfwd(function: Function, argnums: Positions = 0) -> Function:
    """`jacobian` in forward mode."""
    return _jacobian(function, argnums, _core.Mode.forward)


def jacrev(function: Function, argnums: Positions = 0) -> Function:
    """`jacobian` in reverse mode."""
    return _jacobian(function, argnums, _core.Mode.reverse)


def hessian(function: Function, argnums: Positions = 0) -> Function:
    """The matrix of second derivatives."""
    return jacfwd(jacrev(function, argnums), argnums)


def vmap(function: Function, in_axes: int | Sequence[int | None] = 0, out_axes: int = 0) -> Function:
    """The function that applies this one to each entry of an axis of its arguments, as one computation.

    `in_axes` may give an axis for each positional argument, or None for one that all cases share, as named ones do.
    """
    each = in_axes if isinstance(in_axes, Sequence) else [in_axes]
    if (
        not all(isinstance(axis, Integral) for axis in (out_axes, *(x for x in each if x is not None)))
        or in_axes is None
    ):
        raise ModelError(
            "vmap: in_axes must be an integer, or have an integer or None for each whole argument, "
            f"and out_axes must be an integer; they are {in_axes} and {out_axes}"
        )

    def batched(*positional: Any, **named: Any) -> Any:
        axes = [in_axes] * len(positional) if isinstance(in_axes, int) else list(in_axes)
        if len(axes) != len(positional):
            raise ModelError(f"vmap: in_axes has {len(axes)} entries, and the call has {len(positional)} arguments")
        cases = [
            tree_map(functools.partial(_moved, axis, 0), x) if axis else x
            for x, axis in zip(positional, axes, strict=True)
        ]
        call = _of_some(function, [i for i, axis in enumerate(axes) if axis is not None], cases, named)
        results = _core.vmap(call, call.leaves)
        return call.result([_moved(0, out_axes, result) for result in results])

    return _finished(function, batched, vmap, in_axes, out_axes)


def _moved(source: int, destination: int, x: Tensor) -> Tensor:
    return _core.moveaxis(x, source, destination)


def stop_gradient(x: Any) -> Any:
    """The same values, taken as constants by every derivative."""
    return tree_map(_core.stop_gradient, x)


def checkpoint(function: Function) -> Function:
    """The same function, of which reverse mode keeps only the arguments. Loops do not need this: see `memory`."""

    def marked(*positional: Any, **named: Any) -> Any:
        call = OnLeaves(lambda _: function(*positional, **named), ())
        return call.result(_core.checkpoint(call, []))

    return _finished(function, marked, checkpoint)


def _with_rule(function: Function, mode: _core.Mode, rule: Function) -> Function:
    def ruled(x: Any) -> Any:
        call = OnLeaves(function, x)

        def on_leaves(leaves: list[Tensor]) -> list[Any]:
            rest = iter(leaves)
            point, result = call.argument(rest), call.result(rest)
            given, wanted = (
                (call.form, call.result_form) if mode is _core.Mode.forward else (call.result_form, call.form)
            )
            return leaves_like(rule(point, result, unflatten(given, rest)), wanted, "the result of a custom rule")

        return call.result(_core.with_rule(call, mode, on_leaves, flatten(x)[0]))

    return _finished(function, ruled, _with_rule, mode, rule)


def custom_jvp(function: Function, rule: Function) -> Function:
    """The same function of one nest, with rule(x, f(x), dx) as its derivative. The rule must be linear in dx."""
    return _with_rule(function, _core.Mode.forward, rule)


def custom_vjp(function: Function, rule: Function) -> Function:
    """The same function of one nest, with rule(x, f(x), cotangent) as its pullback, which may be any computation."""
    return _with_rule(function, _core.Mode.reverse, rule)
