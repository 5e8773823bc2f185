"""Runs other people's JAX code, unchanged, through wholestep.jax.compile and jax.jit, and checks that they agree.

Each case is a function of one nest of arrays. Its gradient is that of the sum of the squares of its results, by JAX.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import diffrax
import exponax
import jax
import jax.numpy as jnp
import jax_cfd.base as cfd
import numpy as np
import wholestep.jax
from _case import ALPHA, DT, KAPPA, NU, initial_fields, peer_grid, peer_parameters
from _fci_peer import two_field
from _table import heading, row
from _turns import Side, checked_difference, noise, parse_arguments, take_turns
from drbx.native import hasegawa_wakatani

jax.config.update("jax_enable_x64", True)
Case: TypeAlias = tuple[Callable[[Any], Any], Any]
TOLERANCE = 1e-9


def drift_waves(size: int) -> Case:
    grid, parameters = peer_grid(size), peer_parameters(ALPHA, KAPPA, NU, 0.0)
    start = tuple(grid.dealias * jnp.fft.fft2(field) for field in initial_fields(size))
    return lambda modes: hasegawa_wakatani.hw_run(*modes, grid, parameters, dt=DT, steps=20), start


def spectral(kind: Any, axes: int, size: int, length: float, dt: float, steps: int) -> Case:
    stepper = kind(axes, length, size, dt)
    smooth = exponax.ic.RandomTruncatedFourierSeries(axes, cutoff=5, max_one=True)
    return exponax.repeat(stepper, steps), jnp.concatenate(
        [smooth(size, key=jax.random.key(i)) for i in range(stepper.num_channels)]
    )


def staggered_flow(size: int) -> Case:
    grid = cfd.grids.Grid((size, size), domain=((0, 2 * np.pi), (0, 2 * np.pi)))
    step = cfd.equations.semi_implicit_navier_stokes(density=1.0, viscosity=1e-3, dt=0.5 * grid.step[0] / 2, grid=grid)
    return cfd.funcutils.repeated(step, 20), cfd.initial_conditions.filtered_velocity_field(
        jax.random.key(0), grid, 2.0
    )


def adaptive_ring() -> Case:
    def solve(start: Any) -> Any:
        term = diffrax.ODETerm(lambda t, u, _: (jnp.roll(u, -1) - jnp.roll(u, 2)) * jnp.roll(u, 1) - u + 8)
        control, saved = diffrax.PIDController(1e-8, 1e-8), diffrax.SaveAt(ts=jnp.linspace(0, 1, 5))
        return diffrax.diffeqsolve(
            term, diffrax.Tsit5(), 0.0, 1.0, None, start, stepsize_controller=control, saveat=saved
        ).ys

    return solve, jnp.asarray(noise(4000))


CASES: dict[str, Callable[[], Case]] = {
    "drbx_hw_128": partial(drift_waves, 128),
    "drbx_hw_256": partial(drift_waves, 256),
    "drbx_two_field": partial(two_field, (64, 32, 16), 0),
    "exponax_ks_1d": partial(spectral, exponax.stepper.KuramotoSivashinskyConservative, 1, 2048, 400.0, 0.1, 200),
    "exponax_ks_2d": partial(spectral, exponax.stepper.KuramotoSivashinsky, 2, 128, 60.0, 0.1, 50),
    "exponax_burgers_2d": partial(spectral, exponax.stepper.Burgers, 2, 128, 6.0, 0.01, 50),
    "exponax_vorticity": partial(spectral, exponax.stepper.NavierStokesVorticity, 2, 256, 6.0, 0.01, 20),
    "jax_cfd": partial(staggered_flow, 256),
    "diffrax": adaptive_ring,
}


def side_of(program: Callable[[Any], Any], start: Any) -> tuple[Side, Any]:
    def call() -> tuple[float, float]:
        called = time.perf_counter()
        jax.block_until_ready(program(start))
        return time.perf_counter() - called, 0.0

    began = time.perf_counter()
    result = jax.block_until_ready(program(start))
    return Side(call, compile_seconds=time.perf_counter() - began), result


def largest_difference(ours: Any, theirs: Any) -> float:
    pairs = zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True)
    return float(np.max([np.max(np.abs(a - b)) / max(np.max(np.abs(b)), 1e-300) for a, b in pairs]))


def compare(name: str, function: Callable[[Any], Any], start: Any, rounds: int) -> list[str]:
    theirs, expected = side_of(jax.jit(function), start)
    ours, found = side_of(wholestep.jax.compile(function, cache=False), start)
    take_turns(rounds, theirs, ours)
    difference = checked_difference(name, 1 + largest_difference(found, expected), 1, TOLERANCE)
    return [
        *(f"{1e3 * side.best_seconds:.1f}" for side in (theirs, ours)),
        f"{theirs.best_seconds / ours.best_seconds:.1f}",
        f"{theirs.compile_seconds:.1f} / {ours.compile_seconds:.1f}",
        f"{difference:.0e}",
    ]


def squares_of(function: Callable[[Any], Any], start: Any) -> Any:
    return sum(jnp.sum((leaf * leaf.conj()).real) for leaf in jax.tree.leaves(function(start)))


def main() -> None:
    names, rounds = parse_arguments(__doc__, CASES, rounds=3)
    heading("Code", "", "jax.jit (ms)", "wholestep (ms)", "Ratio", "First calls (s)", "Difference")
    for name in names:
        function, start = CASES[name]()
        row(name, "run", *compare(name, function, start, rounds))
        row("", "gradient", *compare(name, jax.grad(partial(squares_of, function)), start, rounds))


if __name__ == "__main__":
    main()
