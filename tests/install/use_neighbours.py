"""Imports libraries in the order that $1 gives, and computes with each before the next, and again at the end."""

import math
import sys


def use_wholestep():
    import wholestep as ws
    import wholestep.numpy as wnp

    return ws.compile(lambda x: wnp.sum(wnp.linalg.eigvalsh(wnp.tan(x) * wnp.eye(64))) / 64, cache=False)(0.5)


def use_jax():
    import jax

    return jax.jit(lambda x: jax.numpy.linalg.eigvalsh(jax.numpy.tan(x) * jax.numpy.eye(64)).mean())(0.5)


def use_torch():
    import torch

    return torch.linalg.eigvalsh(torch.full((64,), 0.5).tan().diag()).mean()


def use_numba():
    import numba

    return numba.njit(lambda x: math.tan(x))(0.5)


for name in sys.argv[1].split() * 2:
    assert math.isclose(float(globals()["use_" + name]()), math.tan(0.5), rel_tol=1e-5), name
print("in one process:", sys.argv[1])
