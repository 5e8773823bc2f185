"""Random tensors, inside compiled programs too.

Each element is a function of a key and of its place, so threads and devices do not change it. Use a key once, to draw
or to make others. A key is two int32. Keys, bits and uniform numbers are those of JAX's Threefry.
"""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arguments, _core
from ._arguments import Integers
from ._tensor import Tensor

__all__ = ["bits", "fold_in", "integers", "key", "normal", "split", "uniform"]


def key(seed: ArrayLike) -> Tensor:
    """The key for an integer."""
    return _core.random_key(seed)


def fold_in(key: ArrayLike, data: ArrayLike) -> Tensor:
    """Another key for each integer of `data`, such as the index of a step, along a new last axis."""
    return _core.random_fold_in(key, data)


def split(key: ArrayLike, count: int = 2) -> Tensor:
    """So many new keys, as rows."""
    return _core.random_split(key, count)


def bits(key: ArrayLike, shape: Integers = (), dtype: DTypeLike = np.int64) -> Tensor:
    """Every bit of an int32 or an int64."""
    return _core.random_bits(key, _arguments.integers(shape), dtype)


def uniform(key: ArrayLike, shape: Integers = (), dtype: DTypeLike = np.float64) -> Tensor:
    """In [0, 1)."""
    return _core.random_uniform(key, _arguments.integers(shape), dtype)


def normal(key: ArrayLike, shape: Integers = (), dtype: DTypeLike = np.float64) -> Tensor:
    """Of mean 0 and standard deviation 1."""
    return _core.random_normal(key, _arguments.integers(shape), dtype)


def integers(key: ArrayLike, shape: Integers, low: ArrayLike, high: ArrayLike) -> Tensor:
    """From `low` to `high` - 1. The bounds broadcast to the shape."""
    return _core.random_integers(key, _arguments.integers(shape), low, high)
