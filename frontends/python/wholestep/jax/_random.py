"""JAX's default generator, which is also the library's."""

import math
from collections.abc import Callable

import jax
import numpy as np

from .. import _core
from .._tensor import Tensor
from ._elementwise import converted
from ._evaluate import Site, rule


@rule("random_unwrap")
def _words(site: Site, keys: Tensor) -> Tensor:
    return _core.random_key(keys)


@rule("random_wrap")
def _joined(site: Site, words: Tensor) -> Tensor:
    high, low = (_core.reshape(_core.slice(words, -1, i, i + 1, 1), words.shape[:-1]) for i in range(2))
    return (_core.astype(high, np.int64) << 32) | (_core.astype(low, np.int64) & 0xFFFF_FFFF)


@rule("random_seed")
def _seed(site: Site, seeds: Tensor) -> Tensor:
    return converted(seeds, np.dtype(np.uint32) if seeds.dtype == np.int32 else seeds.dtype, np.dtype(np.int64))


@rule("random_clone")
def _clone(site: Site, keys: Tensor) -> Tensor:
    return keys


def _for_each(site: Site, function: Callable[..., Tensor], keys: Tensor, *others: Tensor) -> Tensor:
    if not jax.config.jax_threefry_partitionable:  # type: ignore[attr-defined]
        site.refuse(" with jax_threefry_partitionable turned off")

    def of_one(case: list[Tensor]) -> list[Tensor]:
        return [function(_core.random_key(case[0]), *case[1:])]

    shape = np.broadcast_shapes(keys.shape, *(x.shape for x in others))
    cases = [_core.reshape(_core.broadcast_to(x, shape), [math.prod(shape)]) for x in (keys, *others)]
    return _core.reshape((_core.vmap(of_one, cases) if shape else of_one([keys, *others]))[0], site.shape)


@rule("random_split")
def _split(site: Site, keys: Tensor) -> Tensor:
    return _for_each(site, lambda key: _joined(site, _core.random_split(key, math.prod(site["shape"]))), keys)


@rule("random_fold_in")
def _fold_in(site: Site, keys: Tensor, data: Tensor) -> Tensor:
    def folded(key: Tensor, word: Tensor) -> Tensor:
        return _joined(site, _core.random_fold_in(key, _core.astype(word, np.int64) & 0xFFFF_FFFF))

    return _for_each(site, folded, keys, data)


@rule("random_bits")
def _bits(site: Site, keys: Tensor) -> Tensor:
    dtype = np.int64 if site["bit_width"] == 64 else np.int32
    return _for_each(site, lambda key: _core.random_bits(key, site["shape"], dtype), keys)
