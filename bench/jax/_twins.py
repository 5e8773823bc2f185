"""The models of models.cpp, as a user of JAX would write them."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from _turns import noise
from jax import Array
from jax.numpy import fft, roll

jax.config.update("jax_enable_x64", True)

State = TypeVar("State")
Pair: TypeAlias = tuple[Array, Array]


def scan(steps: int, first: State, step: Callable[[State], State]) -> State:
    """A gradient keeps only the state of each step, and computes the rest again."""
    last: State = jax.lax.scan(lambda state, _: (jax.checkpoint(step)(state), None), first, length=steps)[0]
    return last


def rk4(rate: Callable[[Array], Array], u: Array, dt: float) -> Array:
    k1 = rate(u)
    k2 = rate(u + dt / 2 * k1)
    k3 = rate(u + dt / 2 * k2)
    k4 = rate(u + dt * k3)
    return u + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def shift(x: Array, offset: int, axis: int) -> Array:
    return jax.lax.pad(x, 0.0, [(-offset, offset, 0) if each == axis else (0, 0, 0) for each in range(x.ndim)])


def sum_of_squares(x: Array) -> Array:
    return jnp.sum(x**2)


def periodic_laplacian(u: Array) -> Array:
    return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u


def gray_scott(feed: Array, start: Array) -> Array:
    def step(now: Pair) -> Pair:
        u, v = now
        reaction = u * v * v
        return (
            u + 0.16 * periodic_laplacian(u) - reaction + 0.035 * feed * (1 - u),
            v + 0.08 * periodic_laplacian(v) + reaction - 0.095 * v,
        )

    return sum_of_squares(scan(100, (1 - 0.5 * start, 0.25 * start), step)[1])


def acoustic(stiffness: Array, start: Array) -> Array:
    weights = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)
    speed_squared = 0.05 * stiffness * (1 + 0.1 * start)

    def step(wave: Pair) -> Pair:
        now, before = wave
        arms = (weights[k] * (shift(now, k, axis) + shift(now, -k, axis)) for axis in range(3) for k in range(1, 5))
        return 2 * now - before + speed_squared * (3 * weights[0] * now + sum(arms)), now

    return sum_of_squares(scan(20, (start, start), step)[0])


def weno_face(a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    def weight(ideal: float, curvature: Array, slope: Array) -> Array:
        return ideal / (1e-6 + 13 / 12 * curvature * curvature + 0.25 * slope * slope) ** 2

    behind = weight(0.1, a - 2 * b + c, a - 4 * b + 3 * c)
    centred = weight(0.6, b - 2 * c + d, b - d)
    ahead = weight(0.3, c - 2 * d + e, 3 * c - 4 * d + e)
    blend = behind * (2 * a - 7 * b + 11 * c) + centred * (-b + 5 * c + 2 * d) + ahead * (2 * c + 5 * d - e)
    return blend / (6 * (behind + centred + ahead))


def weno(strength: Array, start: Array) -> Array:
    def rate(u: Array) -> Array:
        flux = 0.5 * strength * u * u
        right, left = 0.5 * (flux + 2 * u), 0.5 * (flux - 2 * u)
        total = jnp.zeros_like(u)
        for axis in range(2):
            face = weno_face(*(roll(right, -offset, axis) for offset in (-2, -1, 0, 1, 2)))
            face += weno_face(*(roll(left, -offset, axis) for offset in (3, 2, 1, 0, -1)))
            total -= face - roll(face, 1, axis)
        return total

    return sum_of_squares(scan(10, start, lambda u: rk4(rate, u, 0.1)))


def lbm(relaxation: Array, start: Array) -> Array:
    hops = ((0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
    cx, cy = np.array(hops, float).T.reshape(2, 9, 1, 1)
    weights = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4).reshape(9, 1, 1)

    def step(f: Array) -> Array:
        density = f.sum(0)
        ux, uy = (f * cx).sum(0) / density, (f * cy).sum(0) / density
        along = 3 * (cx * ux + cy * uy)
        equilibrium = weights * density * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy))
        collided = f + 1.2 * relaxation * (equilibrium - f)
        return jnp.stack([roll(collided[i], hop, (0, 1)) for i, hop in enumerate(hops)])

    return sum_of_squares(scan(50, weights * (1 + 0.1 * start), step) - weights)


def nbody(gravity: Array, start: Array) -> Array:
    def step(now: Pair) -> Pair:
        position, velocity = now
        apart = position[None] - position[:, None]
        r_squared = (apart * apart).sum(2, keepdims=True) + 0.01
        velocity += 1e-5 * gravity * (apart / (r_squared * jnp.sqrt(r_squared))).sum(1)
        return position + 0.1 * velocity, velocity

    return sum_of_squares(scan(5, (start, jnp.zeros_like(start)), step)[1])


def lorenz96(forcing: Array, start: Array) -> Array:
    def rate(u: Array) -> Array:
        return (roll(u, -1) - roll(u, 2)) * roll(u, 1) - u + 8 * forcing

    def forecast(member: Array) -> Array:
        return scan(200, member, lambda u: rk4(rate, u, 0.005))

    return sum_of_squares(jax.vmap(forecast)(start))


def ks1d(growth: Array, start: Array) -> Array:
    k = jnp.arange(start.size // 2 + 1) * (2 * np.pi / 1000)
    propagator = jnp.exp(0.01 * (growth * k**2 - k**4))

    def step(modes: Array) -> Array:
        return propagator * (modes - 0.005j * k * fft.rfft(fft.irfft(modes) ** 2))

    return sum_of_squares(fft.irfft(scan(2000, fft.rfft(start - 0.5), step)))


def nls2d(focusing: Array, start: Array) -> Array:
    k = fft.fftfreq(len(start), 1 / len(start))
    kinetic = jnp.exp(-1e-4j * (k[:, None] ** 2 + k**2))

    def step(psi: Array) -> Array:
        kicked = psi * jnp.exp(0.01j * focusing * (psi.real**2 + psi.imag**2))
        return fft.ifft2(kinetic * fft.fft2(kicked))

    return sum_of_squares(scan(50, start + 0j, step).real)


def ns3d(viscosity: Array, start: Array) -> Array:
    n = start.shape[-1]
    whole, half = np.fft.fftfreq(n, 1 / n), np.fft.rfftfreq(n, 1 / n)
    k = np.stack(np.meshgrid(whole, whole, half, indexing="ij"))
    k_squared = (k * k).sum(0)
    unaliased = (3 * np.abs(k).round() < n).all(0)

    def to_spectral(field: Array) -> Array:
        return unaliased * fft.rfftn(field, axes=(1, 2, 3))

    def to_real(modes: Array) -> Array:
        return fft.irfftn(modes, axes=(1, 2, 3))

    def rate(modes: Array) -> Array:
        vorticity = to_real(1j * jnp.cross(k, modes, axis=0))
        force = to_spectral(jnp.cross(to_real(modes), vorticity, axis=0))
        return force - k * (k * force).sum(0) / np.maximum(k_squared, 1) - 0.01 * viscosity * k_squared * modes

    return sum_of_squares(to_real(scan(5, to_spectral(start), lambda modes: rk4(rate, modes, 0.01)))[0])


def pic(charge: Array, start: Array) -> Array:
    cells = 256
    k = np.arange(cells // 2 + 1)
    gauss_law = np.where(k > 0, -1j / np.maximum(k, 1), 0)

    def step(now: Pair) -> Pair:
        position, velocity = now
        cell = jnp.floor(position)
        fraction = position - cell
        left = cell.astype(int) % cells
        right = (left + 1) % cells
        density = jax.ops.segment_sum(1 - fraction, left, cells) + jax.ops.segment_sum(fraction, right, cells)
        field = fft.irfft(gauss_law * fft.rfft(density))
        velocity += 1e-4 * charge * ((1 - fraction) * field[left] + fraction * field[right])
        return position + velocity, velocity

    return sum_of_squares(scan(10, (cells * start[0], start[1] - 0.5), step)[1])


def closure(gain: Array, start: Array) -> Array:
    first, second, third = noise(3, 32) - 0.5, (noise(32, 32) - 0.5) / 4, noise(32, 1) - 0.5

    def step(u: Array) -> Array:
        laplacian = periodic_laplacian(u)
        features = jnp.stack([u, roll(u, 1, 0) - u, laplacian], 2).reshape(-1, 3)
        hidden = jnp.tanh(jnp.tanh(features @ first) @ (gain * second))
        return u + 0.1 * laplacian + 0.01 * (hidden @ third).reshape(u.shape)

    return sum_of_squares(scan(20, start, step))


def cavity(viscosity: Array, start: Array) -> Array:
    def neighbours(f: Array) -> Array:
        return shift(f, 1, 0) + shift(f, -1, 0) + shift(f, 1, 1) + shift(f, -1, 1)

    def slope(f: Array, axis: int) -> Array:
        return 0.5 * (shift(f, 1, axis) - shift(f, -1, axis))

    def step(now: Pair) -> Pair:
        w, stream = now
        stream = jax.lax.fori_loop(0, 30, lambda _, guess: 0.25 * (neighbours(guess) + w), stream)
        advection = slope(stream, 0) * slope(w, 1) - slope(stream, 1) * slope(w, 0)
        return w + 0.1 * advection + 0.05 * viscosity * (neighbours(w) - 4 * w), stream

    return sum_of_squares(scan(20, (start - 0.5, jnp.zeros_like(start)), step)[0])


MODELS: dict[str, tuple[tuple[int, ...], Callable[[Array, Array], Array]]] = {
    "gray_scott": ((512, 512), gray_scott),
    "acoustic": ((128, 128, 128), acoustic),
    "weno": ((256, 256), weno),
    "lbm": ((256, 256), lbm),
    "nbody": ((2048, 3), nbody),
    "lorenz96": ((1024, 40), lorenz96),
    "ks1d": ((4096,), ks1d),
    "nls2d": ((256, 256), nls2d),
    "ns3d": ((3, 48, 48, 48), ns3d),
    "pic": ((2, 1_000_000), pic),
    "closure": ((128, 128), closure),
    "cavity": ((256, 256), cavity),
}
