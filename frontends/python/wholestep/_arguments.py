"""How public functions read their arguments."""

from __future__ import annotations

import enum
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, TypeVar

import numpy as np

from . import _core
from ._errors import InputError, ModelError

if TYPE_CHECKING:
    from ._tensor import Tensor

Integers: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Choice = TypeVar("Choice", bound=enum.Enum)

_NUMBERS = (bool, int, float, complex)


def is_number(x: object) -> bool:
    """Whether it is one of Python's own, which have no precision."""
    return type(x) in _NUMBERS


def _holds_tensor(x: object) -> bool:
    return any(map(_holds_tensor, x)) if isinstance(x, (list, tuple)) else isinstance(x, _core.Held)


def operand(x: object) -> Any:
    """What the library's operations take. A number is left to be built into the code, and nested lists are stacked."""
    return _core.stack([operand(part) for part in x], 0) if isinstance(x, (list, tuple)) and _holds_tensor(x) else x


def as_tensor(x: object) -> Tensor:
    if x is None:
        raise TypeError("a tensor cannot be made of None")
    return _core.full((), x) if is_number(x) else _core.to_tensor(operand(x))


def known(x: object) -> np.ndarray | None:
    """The elements, unless they depend on the arguments of a function that is being recorded."""
    elements = _core.known_now(as_tensor(x))
    return None if elements is None else _core.to_numpy(elements)


def elements_for(what: str, x: object, advice: str) -> np.ndarray:
    elements = known(x)
    if elements is None:
        raise ModelError(
            f"{what} needs the elements of a tensor, which are not known while the function is being compiled; {advice}"
        )
    return elements


def integers(given: Any) -> tuple[int, ...]:
    """Of one, or of a sequence."""
    is_single = given.ndim == 0 if hasattr(given, "ndim") else not isinstance(given, Iterable)
    return (operator.index(given),) if is_single else tuple(map(operator.index, given))


def axis_of(function: str, axis: SupportsIndex, rank: int) -> int:
    """Counted from the front."""
    number = operator.index(axis)
    if not -rank <= number < rank:
        raise ModelError(f"{function}: there is no axis {number} among {rank} axes")
    return number % rank


def axes_of(function: str, axes: Integers | None, rank: int) -> tuple[int, ...]:
    """Counted from the front. None stands for all."""
    numbers = tuple(range(rank) if axes is None else (axis_of(function, axis, rank) for axis in integers(axes)))
    if len(set(numbers)) < len(numbers):
        raise ModelError(f"{function}: an axis is named twice in {axes}")
    return numbers


def choice(choices: type[Choice], name: str, what: str) -> Choice:
    if name not in choices.__members__:
        raise InputError(f"{what} is {name!r}, and must be one of {', '.join(map(repr, choices.__members__))}")
    return choices[name]


def check_device(device: object) -> None:
    if device not in (None, "cpu", "cuda"):
        raise InputError(f"{device!r} is neither 'cpu' nor 'cuda'")
