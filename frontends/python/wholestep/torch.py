"""Our functions inside PyTorch, so that a network can be trained through a simulation."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np
import torch

from . import _core
from ._foreign import Foreign
from ._program import Options, options_of, static_arguments, with_statics_marked
from ._tensor import Tensor
from ._tree import Form, flatten, unflatten

__all__ = ["wrap"]


def _lent(leaf: Any) -> Any:
    if not isinstance(leaf, torch.Tensor):
        return leaf
    # PyTorch may keep a conjugate or a negation as a flag, which DLPack cannot carry.
    plain = leaf.detach().resolve_conj().resolve_neg()
    if plain.dtype == torch.bfloat16:
        plain = plain.float()
    return plain.contiguous() if plain.is_cuda else np.from_dlpack(plain.cpu())


def _taken(result: Tensor) -> torch.Tensor:
    """Nothing else holds the memory of a program's result, so PyTorch may write to it."""
    return torch.from_dlpack(result)


def _device_of(leaves: Sequence[Any]) -> torch.device:
    devices = [x.device for x in leaves if isinstance(x, torch.Tensor) and x.device.type != "cpu"]
    return devices[0] if devices else torch.device("cpu")


def _is_inexact(x: torch.Tensor) -> bool:
    return bool(x.is_floating_point() or x.is_complex())


class _Call(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(context: Any, foreign: Foreign, form: Form, result_forms: list[Form], *leaves: Any) -> Any:
        results, result_form = foreign.values(form, [_lent(leaf) for leaf in leaves])
        result_forms.append(result_form)
        device = _device_of(leaves)
        taken = [_taken(result).to(device) for result in results]
        context.foreign, context.form, context.inexact = foreign, form, [_is_inexact(x) for x in taken]
        # PyTorch notices a change to its own tensors before the backward pass, but none to an array of NumPy's.
        context.save_for_backward(*(x if isinstance(x, torch.Tensor) else None for x in leaves))
        is_needed = any(context.needs_input_grad)
        context.others = [
            None if isinstance(x, torch.Tensor) or not is_needed else x.copy() if isinstance(x, np.ndarray) else x
            for x in leaves
        ]
        context.mark_non_differentiable(*(x for x in taken if not _is_inexact(x)))
        return tuple(taken)

    @staticmethod
    def backward(context: Any, *seeds: torch.Tensor) -> Any:
        if torch.is_grad_enabled():
            raise NotImplementedError(
                "a wrapped function has only first derivatives, so create_graph=True cannot pass through it; "
                "wrap wholestep.grad of the function instead"
            )
        leaves = [x if x is not None else y for x, y in zip(context.saved_tensors, context.others, strict=True)]
        wanted = [i for i, is_needed in enumerate(context.needs_input_grad[3:]) if is_needed]
        lent_seeds = [_lent(seed) for seed, is_inexact in zip(seeds, context.inexact, strict=True) if is_inexact]
        found = context.foreign.pullback(context.form, [_lent(leaf) for leaf in leaves], wanted, lent_seeds)
        slopes = {i: _taken(slope).to(leaves[i]) for i, slope in zip(wanted, found, strict=True)}
        return None, None, None, *map(slopes.get, range(len(leaves)))


def wrap(function: Callable[..., Any], **options: Unpack[Options]) -> Callable[..., Any]:
    """A function of tensors as one of PyTorch's tensors, which autograd differentiates. See `wholestep.Options`.

    It takes and returns any nests. Contiguous tensors on the CPU go in and come out with no copy. Derivatives are of
    the first order, in reverse mode, and the backward pass runs the function again within its budget of `memory`.
    """
    numbers, names = static_arguments(function, options_of(function) | options)
    foreign = Foreign(function, unflatten, **options)

    @functools.wraps(function, updated=())
    def in_torch(*positional: Any, **named: Any) -> Any:
        if _core.is_recording():
            return function(*positional, **named)
        leaves, form = flatten(with_statics_marked(positional, named, numbers, names))
        result_forms: list[Form] = []
        results = _Call.apply(foreign, form, result_forms, *leaves)
        return unflatten(result_forms[0], results)

    return in_torch
