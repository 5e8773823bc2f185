"""Times two of the untuned models in wholestep and in Devito, a compiler for stencils, and checks that they agree.

Both run in float64 on every core. They take turns, and each figure is the best call.
Devito has no periodic edges, so its Gray-Scott is timed with zeros beyond them, and checked with them wrapped by hand.
"""

import os
import time
from collections.abc import Callable

import devito
import numpy as np
from _table import heading, row
from _turns import Side, checked_difference, noise, our_side, parse_arguments, take_turns
from devito import Eq, Function, Grid, Operator, TimeFunction

# Devito rounds the weights of its differences to nine digits, which moves the acoustic answer by 1e-7.
TOLERANCE = 1e-6


def unit_grid(*shape: int) -> Grid:
    return Grid(shape, extent=tuple(n - 1.0 for n in shape), dtype=np.float64)


class Acoustic:
    def __init__(self) -> None:
        self.start = noise(128, 128, 128)
        grid = unit_grid(*self.start.shape)
        self.u = u = TimeFunction(name="u", grid=grid, time_order=2, space_order=8)
        speed_squared = Function(name="c", grid=grid)
        speed_squared.data[:] = 0.05 * (1 + 0.1 * self.start)
        self.operator = Operator(Eq(u.forward, 2 * u - u.backward + speed_squared * u.laplace))

    def reset(self) -> None:
        self.u.data[:] = self.start

    def run(self) -> None:
        self.operator.apply(time_m=1, time_M=20)

    def answer(self) -> float:
        self.run()
        return float(np.sum(np.asarray(self.u.data[21 % 3]) ** 2))


class GrayScott:
    def __init__(self) -> None:
        self.start = noise(512, 512)
        grid = unit_grid(*self.start.shape)
        self.u, self.v = u, v = [TimeFunction(name=name, grid=grid, space_order=2) for name in "uv"]
        self.operator = Operator(
            [
                Eq(u.forward, u + 0.16 * u.laplace - u * v * v + 0.035 * (1 - u)),
                Eq(v.forward, v + 0.08 * v.laplace + u * v * v - 0.095 * v),
            ]
        )

    def reset(self) -> None:
        self.u.data[0], self.v.data[0] = 1 - 0.5 * self.start, 0.25 * self.start

    def run(self) -> None:
        self.operator.apply(time_m=0, time_M=99)

    def answer(self) -> float:
        for step in range(100):
            for field in (self.u, self.v):
                field.data_with_halo[step % 2] = np.pad(np.asarray(field.data[step % 2]), field.space_order, "wrap")
            self.operator.apply(time_m=step, time_M=step)
        return float(np.sum(np.asarray(self.v.data[0]) ** 2))


JOBS: dict[str, Callable[[], Acoustic | GrayScott]] = {"gray_scott": GrayScott, "acoustic": Acoustic}


def measure(name: str, rounds: int) -> None:
    job = JOBS[name]()

    def call() -> tuple[float, float]:
        job.reset()
        began = time.perf_counter()
        job.run()
        return time.perf_counter() - began, np.nan

    call()
    peer = Side(call, compile_seconds=np.nan)
    with our_side(name, "run") as ours:
        take_turns(rounds, peer, ours)
    job.reset()
    difference = checked_difference(name, ours.result, job.answer(), TOLERANCE)
    times = (f"{1e3 * side.best_seconds:.1f}" for side in (peer, ours))
    row(name, *times, f"{peer.best_seconds / ours.best_seconds:.2f}", f"{difference:.0e}")


def main() -> None:
    names, rounds = parse_arguments(__doc__, JOBS, rounds=5)
    cores = len(os.sched_getaffinity(0))
    os.environ["OMP_NUM_THREADS"] = str(cores)
    devito.configuration["language"] = "openmp"
    devito.configuration["log-level"] = "ERROR"
    print(f"devito {devito.__version__} with OpenMP on {cores} cores. Times are milliseconds.")
    heading("Model", "Devito", "wholestep", "Ratio", "Difference")
    for name in names:
        measure(name, rounds)


if __name__ == "__main__":
    main()
