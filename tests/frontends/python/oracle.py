"""Comparisons with NumPy, on generated inputs."""

import numpy as np
import wholestep as ws

REAL = ("float32", "float64")
INEXACT = (*REAL, "complex64", "complex128")
INTEGER = ("int32", "int64")
EVERY = ("bool", *INTEGER, *INEXACT)


def sample(rng, shape, dtype="float64"):
    kind = np.dtype(dtype).kind
    if kind in "bi":
        return np.asarray(rng.integers(0, 2, shape) if kind == "b" else rng.integers(-4, 9, shape), dtype)
    return np.asarray(rng.normal(size=shape) + (1j * rng.normal(size=shape) if kind == "c" else 0), dtype)


def assert_same(ours, theirs, context="", slack=1):
    """In shape, type and value."""
    if isinstance(theirs, (tuple, list)):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, context, slack)
        return
    theirs = np.asarray(theirs)
    assert isinstance(ours, ws.Tensor), context
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), context
    if theirs.dtype.kind in "bi":
        np.testing.assert_array_equal(np.asarray(ours), theirs, str(context))
    else:
        tolerance = 200 * slack * np.finfo(theirs.dtype).eps
        np.testing.assert_allclose(np.asarray(ours), theirs, tolerance, tolerance, err_msg=str(context))
