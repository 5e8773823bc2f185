"""The Hasegawa-Wakatani case that the benchmarks share, for wholestep and for DRBX."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import numpy as np
from _command import Command, Field
from _devices import JAX_PLATFORMS
from drbx.native import hasegawa_wakatani as drbx

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", JAX_PLATFORMS)

LENGTH, DT, ALPHA, KAPPA, NU = 2 * np.pi / 0.15, 2e-3, 1.0, 1.0, 1e-3
FIELDS = ("vorticity", "density")


def viscosity(n: int) -> float:
    """Beyond 256², the shortest waves are damped as they are there, so that the step stays stable."""
    return NU * min(1.0, 256 / n) ** 4


def band(n: int) -> Field:
    inside = 3 * np.abs(np.rint(np.fft.fftfreq(n) * n)) < n
    return np.outer(inside, inside).astype(np.float64)


def initial_fields(n: int) -> list[Field]:
    """Noise in the band, strong enough for the brackets to matter."""
    noise = np.random.default_rng(n).standard_normal((2, n, n))
    return [np.fft.ifft2(band(n) * np.fft.fft2(field)).real for field in noise]


def peer_grid(n: int) -> Any:
    # Where 3 divides n, rounding decides whether DRBX keeps the aliased mode n / 3. This mask settles it.
    return dataclasses.replace(drbx.hw_grid(n, LENGTH), dealias=jax.numpy.asarray(band(n)))


def peer_parameters(alpha: Any = ALPHA, kappa: Any = KAPPA, nu: Any = NU, mu: Any = 0.0) -> Any:
    return drbx.HasegawaWakataniParameters(adiabaticity=alpha, gradient=kappa, hyperviscosity=nu, friction=mu)


class Deck(Command):
    """One size of the case."""

    def __init__(self, folder: Path, n: int) -> None:
        vorticity, density = initial_fields(n)
        np.savez(folder / "start.npz", vorticity=vorticity, density=density)
        super().__init__(
            folder,
            'model.kind = "hasegawa-wakatani"\n'
            f"mesh = {{ nx = {n}, ny = {n}, lx = {LENGTH}, ly = {LENGTH} }}\n"
            f"parameters = {{ alpha = {ALPHA}, kappa = {KAPPA}, nu = {viscosity(n)} }}\n"
            f"time = {{ dt = {DT}, steps = 1 }}\n" + "".join(f'fields.{name}.file = "start.npz"\n' for name in FIELDS),
        )
