"""Functions that cross between JAX and the library."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Unpack

import jax
import numpy as np

from .. import _core
from .._foreign import Foreign
from .._program import Options, Program, Report, always_compiled, options_of, static_arguments, without_statics
from .._tensor import Tensor
from .._tree import Static, unflatten
from ._evaluate import Scope, evaluate
from ._types import fitted, from_held, has_gpu, holder, is_held_as_it_is, is_inexact, shaped, to_held

_ORDERS = 2
"""Custom rules hold for so many derivatives by the library. Each doubles the tracing."""


class _Call(NamedTuple):
    """All of a call but the arrays."""

    structure: Any
    static: tuple[tuple[int | str, Hashable, type], ...]
    fixed_leaves: tuple[tuple[int, Hashable], ...] = ()
    """Functions and text, such as the activation of a network, by their places among the leaves."""

    @classmethod
    def split(
        cls, positional: Sequence[Any], named: dict[str, Any], keys: frozenset[int | str]
    ) -> tuple["_Call", list[Any]]:
        static: tuple[tuple[int | str, Hashable, type], ...] = ()
        if keys:
            given: list[tuple[int | str, Any]] = [pair for pair in named.items() if pair[0] in keys]
            given += [(i, x) for i, x in enumerate(positional) if i in keys or i - len(positional) in keys]
            static = tuple((key, x, type(x)) for key, x in given)
            taken = {key for key, _, _ in static}
            positional = tuple(None if i in taken else x for i, x in enumerate(positional))
            named = {name: x for name, x in named.items() if name not in taken}
        leaves, structure = jax.tree_util.tree_flatten((positional, named))
        if fixed := tuple([(i, x) for i, x in enumerate(leaves) if callable(x) or type(x) is str]):
            leaves = [x for i, x in enumerate(leaves) if i not in dict(fixed)]
        return cls(structure, static, fixed), leaves

    def arguments(self, leaves: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Any]]:
        leaves = list(leaves)
        for place, leaf in self.fixed_leaves:
            leaves.insert(place, leaf)
        positional, named = jax.tree_util.tree_unflatten(self.structure, leaves)
        fixed = {key: value for key, value, _ in self.static}
        return [fixed.get(i, x) for i, x in enumerate(positional)], named | {
            k: v for k, v in fixed.items() if isinstance(k, str)
        }


def _static_keys(function: Callable[..., Any], options: Options) -> frozenset[int | str]:
    numbers, names = static_arguments(function, options)
    return frozenset((*numbers, *names))


def _record(
    function: Callable[..., Any], call: _Call, tensors: Sequence[Tensor], types: Sequence[tuple[Any, bool]], orders: int
) -> tuple[list[Tensor], Any]:
    """The results, and their nest as JAX's shapes and types."""

    def flat(*leaves: Any) -> Any:
        positional, named = call.arguments(leaves)
        return function(*positional, **named)

    avals = [shaped(x.shape, *kind) for x, kind in zip(tensors, types, strict=True)]
    closed, results = jax.make_jaxpr(flat, return_shape=True)(*avals)
    scope = Scope(orders).surveying(closed, [True] * len(avals))
    return evaluate(closed, [fitted(x, aval) for x, aval in zip(tensors, avals, strict=True)], scope), results


def _held(leaves: Sequence[Any]) -> tuple[list[Any], tuple[tuple[Any, bool], ...]]:
    """Each as something that makes a tensor; and its type in JAX, with whether that is weak."""
    arrays: list[Any] = []
    types = []
    for leaf in leaves:
        if isinstance(leaf, (jax.Array, np.ndarray, np.generic)):
            arrays.append(leaf if has_gpu() and is_held_as_it_is(leaf.dtype) else to_held(leaf))
            types.append((leaf.dtype, getattr(leaf, "weak_type", False)))
        elif type(leaf) is int and not -(2**31) <= leaf < 2**31 and jax.dtypes.canonicalize_dtype(int) == np.int32:
            raise OverflowError(f"{leaf} is too large for int32; turn on jax_enable_x64")
        else:
            arrays.append(tensor := _core.to_tensor(leaf))
            types.append((tensor.dtype, _core.is_weak(tensor) and tensor.dtype != bool))
    return arrays, tuple(types)


def to_tensor_function(
    function: Callable[..., Any], *, static_argnums: Any = (), static_argnames: Any = ()
) -> Callable[..., Any]:
    """A function written in JAX, as one of tensors. The library's transforms and its budget of memory then apply."""
    keys = _static_keys(function, {"static_argnums": static_argnums, "static_argnames": static_argnames})

    @functools.wraps(function, updated=())
    def on_tensors(*positional: Any, **named: Any) -> Any:
        call, leaves = _Call.split(positional, named, keys)
        arrays, types = _held(leaves)

        def record() -> tuple[list[Tensor], Static]:
            results, nest = _record(function, call, [_core.to_tensor(x) for x in arrays], types, _ORDERS)
            # Only uint32 has values that its holder would show wrongly and that another type can hold.
            results = [
                _core.astype(x, np.int64) & 0xFFFF_FFFF if aval.dtype == np.uint32 else x
                for x, aval in zip(results, jax.tree_util.tree_leaves(nest), strict=True)
            ]
            return results, Static(jax.tree_util.tree_structure(nest))

        results, structure = always_compiled(record)
        return jax.tree_util.tree_unflatten(structure.value if isinstance(structure, Static) else structure, results)

    return on_tensors


def wrap(function: Callable[..., Any], **options: Unpack[Options]) -> Callable[..., Any]:
    """A function of tensors as one of JAX's, which `jax.jit`, `jax.grad` and `jax.vmap` take.

    It is compiled here, and JAX calls back to it. Derivatives are of the first order, in reverse mode.
    """
    keys = _static_keys(function, options_of(function) | options)

    def rebuild(form: tuple[_Call, tuple[bool, ...]], leaves: Sequence[Tensor]) -> tuple[Sequence[Any], dict[str, Any]]:
        return form[0].arguments([_core.weak(x) if is_weak else x for x, is_weak in zip(leaves, form[1], strict=True)])

    foreign = Foreign(function, rebuild, **options)

    def typed_like(tensors: Sequence[Tensor], avals: Sequence[Any]) -> list[np.ndarray]:
        return [np.asarray(x, aval.dtype) for x, aval in zip(tensors, avals, strict=True)]

    @functools.cache
    def specialised(call: _Call, inputs: tuple[Any, ...]) -> Callable[..., Any]:
        form = call, tuple(aval.weak_type for aval in inputs)
        examples, result_form = foreign.result_types(
            form, [np.empty(aval.shape, holder(aval.dtype)) for aval in inputs]
        )
        outputs = [shaped(x.shape, x.dtype) for x in examples]
        wanted = [i for i, aval in enumerate(inputs) if is_inexact(aval.dtype)]
        slopes = [shaped(inputs[i].shape, inputs[i].dtype) for i in wanted]

        def values(*leaves: Any) -> list[np.ndarray]:
            return typed_like(foreign.values(form, [to_held(x) for x in leaves])[0], outputs)

        def cotangents(leaves: Sequence[Any], seeds: Sequence[Any]) -> list[np.ndarray]:
            return typed_like(foreign.pullback(form, [to_held(x) for x in leaves], wanted, seeds), slopes)

        def forward(*leaves: Any) -> Any:
            return jax.pure_callback(values, outputs, *leaves, vmap_method="sequential")

        def backward(leaves: Sequence[Any], seeds: Sequence[Any]) -> tuple[Any, ...]:
            # JAX's cotangents are the conjugates of ours.
            seeds = [x.conj() for x, aval in zip(seeds, outputs, strict=True) if is_inexact(aval.dtype)]
            found = jax.pure_callback(cotangents, slopes, leaves, seeds, vmap_method="sequential")
            return tuple(found[wanted.index(i)].conj() if i in wanted else None for i in range(len(inputs)))

        differentiable = jax.custom_vjp(forward)
        differentiable.defvjp(lambda *leaves: (forward(*leaves), leaves), backward)
        return lambda leaves: unflatten(result_form, differentiable(*leaves))

    @functools.wraps(function, updated=())
    def in_jax(*positional: Any, **named: Any) -> Any:
        call, leaves = _Call.split(positional, named, keys)
        arrays = [jax.numpy.asarray(leaf) for leaf in leaves]
        return specialised(call, tuple(jax.typeof(x) for x in arrays))(arrays)

    return in_jax


class JaxProgram:
    """A function written in JAX that runs as compiled code. See `compile`."""

    def __init__(self, function: Callable[..., Any], **options: Unpack[Options]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._keys = _static_keys(function, options)
        self._on_tensors = to_tensor_function(
            function,
            static_argnums=options.get("static_argnums", ()),
            static_argnames=options.get("static_argnames", ()),
        )
        self._in_jax = wrap(self._on_tensors, **options)

        def flat(form: tuple[_Call, Any, bool], *tensors: Tensor) -> tuple[list[Tensor], Static]:
            results, nest = _record(function, form[0], tensors, form[1], 0)
            avals, structure = jax.tree_util.tree_flatten(nest)
            return results, Static((structure, tuple(aval.dtype for aval in avals)))

        self._program = Program(flat, **without_statics(options))

    @staticmethod
    def _flat(call: _Call, leaves: Sequence[Any]) -> list[Any]:
        arrays, types = _held(leaves)
        return [Static((call, types, jax.config.jax_enable_x64)), *arrays]  # type: ignore[attr-defined]

    def __call__(self, *positional: Any, **named: Any) -> Any:
        if _core.is_recording():
            # Where JAX is tracing, even a constant becomes a tracer. The function may have captured others.
            is_traced = isinstance(jax.device_put(0), jax.core.Tracer)
            return (self._function if is_traced else self._on_tensors)(*positional, **named)
        call, leaves = _Call.split(positional, named, self._keys)
        if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            return self._in_jax(*positional, **named)
        results, (structure, dtypes) = self._program(*self._flat(call, leaves))
        return jax.tree_util.tree_unflatten(structure, map(from_held, results, dtypes))

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def prepare(self, *positional: Any, **named: Any) -> None:
        """Compiles for arguments like these, without running."""
        self._program.prepare(*self._flat(*_Call.split(positional, named, self._keys)))

    def dump(self, stage: str, /, *positional: Any, **named: Any) -> str:
        """As `wholestep.Program.dump`."""
        return self._program.dump(stage, *self._flat(*_Call.split(positional, named, self._keys)))

    def report(self) -> Report:
        """As `wholestep.Program.report`."""
        return self._program.report()


def compile(
    function: Callable[..., Any] | None = None,
    /,
    *,
    donate_argnums: Any = (),
    donate_argnames: Any = (),
    **options: Unpack[Options],
) -> Any:
    """Takes the place of `jax.jit`: the function is traced by JAX, and compiled and run here. It returns JAX's arrays.

    A primitive that is not supported is an `UnsupportedPrimitive` error, and nothing falls back to XLA. Arguments
    that are donated stay valid.
    """
    return functools.partial(JaxProgram, **options) if function is None else JaxProgram(function, **options)
