"""Times the compilation of large graphs and of their gradients, without a cache. Each figure is the best of the rounds.

Ten times the graph should take about ten times as long. NumPy checks the values, and by differences the gradients.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from _table import heading, row
from _turns import checked_difference, noise, our_side, parse_arguments

TOLERANCES = {"run": 1e-11, "gradient": 1e-6}
STEP = 1e-5


def slices(count: int, parameter: float) -> float:
    start = noise(count, 4)
    pieces = np.arange(1, count + 1)[:, None] * np.sin(parameter * start)
    return float(np.sum(pieces[::-1] * start))


def reductions(count: int, parameter: float) -> float:
    x = noise(1024)
    for _ in range(count):
        x = x - 0.001 * parameter * np.mean(x * x)
    return float(np.sum(x * x))


def stencils(count: int, parameter: float) -> float:
    u = noise(1024)
    for _ in range(count):
        u = u + 0.001 * parameter * (np.roll(u, 1) - 2 * u + np.roll(u, -1))
    return float(np.sum(u * u))


def prime_fft(parameter: float) -> float:
    start = noise(100_003)
    return float(np.sum(start * np.abs(np.fft.fft(np.sin(parameter * start)))))


GRAPHS: dict[str, Callable[[float], float]] = {
    **{f"{f.__name__}_{count}": partial(f, count) for f in (slices, reductions, stencils) for count in (100, 1000)},
    "fft_100003": prime_fft,
}


def compile_seconds(name: str, mode: str) -> float:
    twin = GRAPHS[name]
    expected = twin(1.0) if mode == "run" else (twin(1 + STEP) - twin(1 - STEP)) / (2 * STEP)
    with our_side(name, mode) as ours:
        checked_difference(f"the {mode} of {name}", ours.call()[1], expected, TOLERANCES[mode])
    return ours.compile_seconds


def main() -> None:
    names, rounds = parse_arguments(__doc__, GRAPHS, rounds=3)
    heading("Graph", "Compiling the run (s)", "The gradient (s)")
    for name in names:
        row(name, *(f"{min(compile_seconds(name, mode) for _ in range(rounds)):.2f}" for mode in TOLERANCES))


if __name__ == "__main__":
    main()
