"""Nests of tuples, lists, dicts, named tuples and dataclasses, as lists of their leaves and back.

None, text and functions are part of a nest's form. All else in it is taken for an array. A class that is registered
with JAX as a container is taken apart as JAX does it.
"""

import dataclasses
import enum
import os
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._errors import ModelError

Form: TypeAlias = tuple[type, Any, tuple["Form", ...]] | None
"""The type of a container, its keys or fixed value, and the forms of its parts. A leaf has None."""

_FIXED = (type(None), str, bytes, os.PathLike, type, np.dtype, enum.Enum)
_leaf_types: set[type] = {bool, int, float, complex, np.ndarray}


@dataclasses.dataclass(frozen=True)
class Static:
    """Makes any value that can be hashed a part of the form. It is put back without this wrapper."""

    value: Hashable


class _JaxNode:
    """The kind of a form whose keys are one level of a tree of JAX's."""


def _jax_parts(tree: Any) -> tuple[list[Any], Any] | None:
    trees = sys.modules.get("jax.tree_util")
    # Another thread may still be importing it.
    if tree is None or trees is None or not hasattr(trees, "is_tree_node") or not trees.is_tree_node(type(tree)):
        return None
    parts, structure = trees.tree_flatten(tree, is_leaf=lambda part: part is not tree)
    return parts, structure


def _take_apart(tree: Any, leaves: list[Any]) -> Form:
    kind = type(tree)
    if kind in _leaf_types:
        leaves.append(tree)
        return None
    if isinstance(tree, (tuple, list)):
        return kind, None, tuple([_take_apart(part, leaves) for part in tree])
    if isinstance(tree, dict):
        return kind, tuple(tree), tuple([_take_apart(part, leaves) for part in tree.values()])
    if kind is Static:
        # 1, 1.0 and True are equal, and may not compile alike.
        return Static, (tree.value, type(tree.value)), ()
    if (node := _jax_parts(tree)) is not None:
        return _JaxNode, node[1], tuple([_take_apart(part, leaves) for part in node[0]])
    if dataclasses.is_dataclass(kind):
        names = tuple([field.name for field in dataclasses.fields(kind)])
        return kind, names, tuple([_take_apart(getattr(tree, name), leaves) for name in names])
    if isinstance(tree, _FIXED) or callable(tree):
        return Static, (tree, kind), ()
    _leaf_types.add(kind)
    leaves.append(tree)
    return None


def flatten(tree: Any) -> tuple[list[Any], Form]:
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves)


def _put_together(form: Form, leaves: Iterator[Any]) -> Any:
    if form is None:
        return next(leaves)
    kind, keys, forms = form
    if kind is Static:
        return keys[0]
    parts = [_put_together(part, leaves) for part in forms]
    if kind is _JaxNode:
        return keys.unflatten(parts)
    if keys is None:
        return kind(*parts) if hasattr(kind, "_fields") else kind(parts)
    # Neither constructor is called: a dataclass's may check values that are not known yet.
    whole: Any = kind.__new__(kind)  # type: ignore[call-overload]
    for key, part in zip(keys, parts, strict=True):
        if isinstance(whole, dict):
            whole[key] = part
        else:
            object.__setattr__(whole, key, part)
    return whole


def unflatten(form: Form, leaves: Iterable[Any]) -> Any:
    return _put_together(form, iter(leaves))


def _collect(tree: Any, form: Form, leaves: list[Any]) -> bool:
    if form is None:
        return _take_apart(tree, leaves) is None
    kind, keys, forms = form
    if kind is Static:
        return _take_apart(tree, []) == form
    if keys is None:
        parts = list(tree) if isinstance(tree, (tuple, list)) else None
    elif kind is _JaxNode:
        node = _jax_parts(tree)
        parts = node[0] if node is not None and node[1] == keys else None
    elif issubclass(kind, dict):
        parts = [tree[key] for key in keys] if isinstance(tree, dict) and tree.keys() == set(keys) else None
    else:
        parts = [getattr(tree, name) for name in keys] if type(tree) is kind else None
    if parts is None or len(parts) != len(forms):
        return False
    return all(_collect(part, inner, leaves) for part, inner in zip(parts, forms, strict=True))


def match(tree: Any, form: Form) -> list[Any] | None:
    """The leaves in the order of a form, if the nest has it. A list may stand for a tuple, and keys have no order."""
    leaves: list[Any] = []
    return leaves if _collect(tree, form, leaves) else None


class _Hole:
    def __repr__(self) -> str:
        return "*"


def describe(form: Form) -> str:
    return repr(_put_together(form, iter(_Hole, None)))


def leaves_like(tree: Any, form: Form, what: str) -> list[Any]:
    """As `match`, or an error that starts with `what`."""
    leaves = match(tree, form)
    if leaves is None:
        raise ModelError(f"{what} has the form {describe(flatten(tree)[1])}, and should have {describe(form)}")
    return leaves


class OnLeaves:
    """A function of one nest, as a function of lists. It learns the form of the result when it is called."""

    def __init__(self, function: Callable[[Any], Any], argument: Any) -> None:
        self.function = function
        self.leaves, self.form = flatten(argument)
        self.result_form: Form = None

    def __call__(self, leaves: list[Any]) -> list[Any]:
        results, self.result_form = flatten(self.function(self.argument(leaves)))
        return results

    def argument(self, leaves: Iterable[Any]) -> Any:
        return unflatten(self.form, leaves)

    def result(self, leaves: Iterable[Any]) -> Any:
        return unflatten(self.result_form, leaves)


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Applies a function to corresponding tensors of nests that have one form."""
    leaves, form = flatten(tree)
    lists = [leaves, *(leaves_like(other, form, "tree_map: a later nest") for other in others)]
    return unflatten(form, [function(*map(_core.to_tensor, each)) for each in zip(*lists, strict=True)])
