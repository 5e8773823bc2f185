"""Comparisons with jax.jit, which is the oracle for all that goes through wholestep.jax."""

import jax
import jax.numpy as jnp
import numpy as np
import wholestep as ws
import wholestep.jax

jax.config.update("jax_enable_x64", True)


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def assert_same(actual, expected, tolerance=1e-11, typed=True):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for (path, wanted), found in zip(jax.tree.leaves_with_path(expected), jax.tree.leaves(actual), strict=True):
        where = jax.tree_util.keystr(path)
        assert found.shape == wanted.shape, where
        assert found.dtype == wanted.dtype or not typed, where
        if jnp.issubdtype(wanted.dtype, jax.dtypes.prng_key):
            found, wanted = jax.random.key_data(found), jax.random.key_data(wanted)
        if wanted.dtype.kind in "fc":
            bound = max(tolerance, 50 * np.finfo(wanted.dtype).eps)
            np.testing.assert_allclose(found, wanted, rtol=bound, atol=bound, err_msg=where)
        else:
            np.testing.assert_array_equal(found, wanted, err_msg=where)


def check_values(function, *arguments, tolerance=1e-11):
    assert_same(ws.jax.compile(function)(*arguments), jax.jit(function)(*arguments), tolerance)


def check_gradients(function, x, *rest, tolerance=1e-9):
    """By the first argument: as JAX differentiates, and as the library does."""

    def loss(x, *rest):
        leaves = [y for y in jax.tree.leaves(function(x, *rest)) if jnp.issubdtype(y.dtype, jnp.inexact)]
        return sum(jnp.sum(jnp.real(y * (1 + 0.5j)) * noise(*y.shape, seed=i)) for i, y in enumerate(leaves))

    expected = jax.jit(jax.grad(loss))(x, *rest)
    assert_same(ws.jax.compile(jax.grad(loss))(x, *rest), expected, tolerance)
    ours = ws.grad(ws.jax.to_tensor_function(loss))(x, *rest)
    assert_same(jax.tree.map(lambda slope: np.conj(np.asarray(slope)), ours), expected, tolerance)


def check(function, *arguments):
    check_values(function, *arguments)
    check_gradients(function, *arguments)
