"""Calls, loops, branches and custom derivatives."""

import functools
import inspect
from typing import Any

import jax

from .. import _core
from .._arguments import known
from .._control import require
from .._tensor import Tensor
from ._evaluate import Site, evaluate, rule
from ._types import fitted, holder, placeholder


@functools.lru_cache(256)
def _spelling(name: str, *avals: Any) -> str:
    return str(jax.make_jaxpr(getattr(jax.numpy, name))(*avals).eqns[0].params["jaxpr"])


def _is_call_of(site: Site, name: str, kinds: str) -> bool:
    """The name alone does not tell: the parts into which JAX's derivatives cut a call all keep it."""
    if site.equation.params.get("name") != name or "".join(holder(aval.dtype).kind for aval in site.inputs) != kinds:
        return False
    return all(aval.dtype.kind != "u" for aval in site.inputs) and str(site["jaxpr"]) == _spelling(name, *site.inputs)


@rule("jit", "pjit", "closed_call", "call", "core_call")
def _call(site: Site, *operands: Tensor) -> list[Tensor]:
    # JAX spells this in a dozen primitives, which hide that its result is a valid index.
    if _is_call_of(site, "remainder", "ii"):
        return [_core.remainder(*(fitted(x, site.outputs[0]) for x in operands))]
    # JAX spells this as a bit cast, which is dear here.
    if _is_call_of(site, "signbit", "f"):
        return [_core.signbit(operands[0])]
    return evaluate(site.equation.params.get("jaxpr") or site["call_jaxpr"], operands, site.scope)


@rule("composite")
def _composite(site: Site, *operands: Tensor) -> list[Tensor]:
    return evaluate(site["jaxpr"], operands, site.scope)


@rule("remat2", "checkpoint")
def _checkpoint(site: Site, *operands: Tensor) -> list[Tensor]:
    # A loop chooses what to keep by itself, within the budget.
    if site.scope.in_loop or site.scope.orders == 0:
        return evaluate(site["jaxpr"], operands, site.scope)
    return _core.checkpoint(lambda _: evaluate(site["jaxpr"], operands, site.scope.enter()), [])


@rule("scan")
def _scan(site: Site, *operands: Tensor) -> list[Tensor]:
    first, count, length = site["num_consts"], site["num_carry"], int(site["length"])
    state, tables = list(operands[first : first + count]), operands[first + count :]
    if length == 0:
        return state + [_core.zeros(aval.shape, holder(aval.dtype)) for aval in site.outputs[count:]]

    def step(now: list[Tensor]) -> list[Tensor]:
        index = length - 1 - now[-1] if site["reverse"] else now[-1]
        rows = [_core.reshape(_core.dynamic_slice(x, 0, index, 1, _core.Indices.clip), x.shape[1:]) for x in tables]
        return evaluate(site["jaxpr"], [*operands[:first], *now[:-1], *rows], site.scope.enter(in_loop=True))

    results = _core.scan(length, state, step)
    return results[:count] + [_core.flip(x, [0] if site["reverse"] else []) for x in results[count:]]


@rule("while")
def _while(site: Site, *operands: Tensor) -> list[Tensor]:
    middle = site["cond_nconsts"]
    end = middle + site["body_nconsts"]

    def goes_on(now: list[Tensor]) -> Tensor:
        return evaluate(site["cond_jaxpr"], [*operands[:middle], *now], site.scope.enter(in_loop=True))[0]

    def step(now: list[Tensor]) -> list[Tensor]:
        following = evaluate(site["body_jaxpr"], [*operands[middle:end], *now], site.scope.enter(in_loop=True))
        if not site["cond_jaxpr"].out_avals[0].shape:
            return following
        # Under JAX's vmap, each case stops by itself.
        active = goes_on(now)
        return [
            _core.where(_core.reshape(active, active.shape + (1,) * (old.ndim - active.ndim)), new, old)
            for new, old in zip(following, now, strict=True)
        ]

    return _core.while_loop(lambda now: [_core.any(goes_on(now), None)], step, operands[end:])


@rule("cond")
def _cond(site: Site, index: Tensor, *operands: Tensor) -> list[Tensor]:
    branches = site["branches"]
    if (number := known(index)) is not None:
        return evaluate(branches[min(max(int(number), 0), len(branches) - 1)], operands, site.scope)

    def among(low: int, high: int, _: object) -> list[Tensor]:
        if high - low == 1:
            return evaluate(branches[low], operands, site.scope.enter())
        half = (low + high) // 2
        return _core.cond(index < half, functools.partial(among, low, half), functools.partial(among, half, high))

    return among(0, len(branches), None)


@rule("platform_index")
def _platform(site: Site) -> int:
    """Code for the CPU is plain, so it suits every device."""
    choices = site["platforms"]
    for_cpu = (i for i, names in enumerate(choices) if names is not None and "cpu" in names)
    return next(for_cpu, choices.index(None) if None in choices else 0)


@rule("pure_callback")
def _callback(site: Site, *operands: Tensor) -> list[Tensor]:
    """Only those by which Equinox raises an error from compiled code."""
    function = getattr(site["callback"], "callback_func", None)
    if getattr(function, "__module__", None) != "equinox._errors":
        site.refuse(", since a program does not call back into Python")
    messages = list(inspect.getclosurevars(function).nonlocals.get("msgs", ["a run-time check failed"]))  # type: ignore[arg-type]
    results = [placeholder(aval) for aval in site.outputs]
    for number, message in enumerate(messages if function.__name__ == "raises" else ()):  # type: ignore[union-attr]
        results = [require(_core.not_equal(operands[-1], number), x, message) for x in results]
    return results if function.__name__ == "raises" else list(operands[:-1])  # type: ignore[union-attr]
