"""Functions whose results have shapes that depend on the values, which must therefore be known.

Such values have no derivative and cost a program nothing, so NumPy does the work.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import as_tensor, elements_for
from .._tensor import Tensor


class UniqueAll(NamedTuple):
    """The distinct values; the first place and the count of each; and for each element, which it is."""

    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    """The distinct values, and the count of each."""

    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    """The distinct values, and for each element, which it is."""

    values: Tensor
    inverse_indices: Tensor


def _elements(function: str, x: ArrayLike) -> np.ndarray:
    return elements_for(function, x, "its result's shape depends on them, so call it outside, or use where or sort")


def nonzero(x: ArrayLike, /) -> tuple[Tensor, ...]:
    """For each axis, the indices of the elements that are not zero."""
    return tuple(map(as_tensor, np.nonzero(_elements("nonzero", x))))


def flatnonzero(x: ArrayLike, /) -> Tensor:
    """The row-major places of the elements that are not zero."""
    return as_tensor(np.flatnonzero(_elements("flatnonzero", x)))


def argwhere(x: ArrayLike, /) -> Tensor:
    """A row of indices for each element that is not zero."""
    return as_tensor(np.argwhere(_elements("argwhere", x)))


def unique(x: ArrayLike, /, *flags: bool, **options: Any) -> Any:
    """The distinct values in ascending order. It takes what `numpy.unique` does."""
    found = np.unique(_elements("unique", x), *flags, **options)  # type: ignore[call-overload]
    return tuple(map(as_tensor, found)) if isinstance(found, tuple) else as_tensor(found)


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """The distinct values in ascending order, with where they are. Each NaN is distinct."""
    return UniqueAll(*unique(x, return_index=True, return_inverse=True, return_counts=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> Tensor:
    """The distinct values in ascending order."""
    return unique_all(x).values


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    """The distinct values, and the count of each."""
    found = unique_all(x)
    return UniqueCounts(found.values, found.counts)


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    """The distinct values, and the indices that make x of them."""
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)
