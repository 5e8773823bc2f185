"""Primitives that JAX or a library defines as a function of other primitives."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax

from .._tensor import Tensor
from ._derivatives import with_derivative_of_jax
from ._evaluate import ANY_OTHER, Scope, Site, evaluate, rule

_SPECIAL = "igamma igammac igamma_grad_a regularized_incomplete_beta"
_MATRICES = "qr ormqr cholesky_update lu_pivots_to_permutation symmetric_product ragged_dot_general"
_OTHERS = "random_gamma custom_vmap_call linear_call remat_opt"


def _definition(primitive: Any) -> Callable[..., Any] | None:
    """What JAX traces in its place on a device that has no kernel for it; or else what it runs outside `jit`."""
    # JAX has no public way to ask for the first.
    lowerings = getattr(inspect.getmodule(jax.interpreters.mlir.lower_fun), "_lowerings", {})
    lowering: Any = getattr(lowerings.get(primitive), "rule", None)
    if getattr(lowering, "__qualname__", "").startswith("lower_fun."):
        return inspect.getclosurevars(lowering).nonlocals.get("fun")
    is_kernel = getattr(primitive.impl, "func", primitive.impl).__module__.startswith("jax._src")
    return None if is_kernel else primitive.impl


def _by_definition(site: Site, operands: Sequence[Tensor], scope: Scope) -> list[Tensor]:
    primitive = site.equation.primitive
    function = _definition(primitive)
    if function is None:
        site.refuse()
    try:
        closed = jax.make_jaxpr(lambda *inputs: function(*inputs, **site.equation.params))(*site.inputs)
    except Exception as error:
        site.refuse(f", and its implementation cannot be traced: {error}")
    if any(equation.primitive is primitive for equation in closed.eqns):
        site.refuse()
    return evaluate(closed, operands, scope.surveying(closed, site.active))


@rule(ANY_OTHER)
def _plain(site: Site, *operands: Tensor) -> list[Tensor]:
    return _by_definition(site, operands, site.scope)


@rule(*f"{_SPECIAL} {_MATRICES} {_OTHERS}".split())
def _with_own_derivative(site: Site, *operands: Tensor) -> list[Tensor]:
    """That of a rejection sampler or of an iteration is not the one that is meant."""
    return with_derivative_of_jax(site, functools.partial(_by_definition, site), operands)
