"""Times ordinary models in wholestep and in JAX, on the same cores, and checks that values and gradients agree.

Both sides are written plainly, in float64. A gradient is by one parameter, in reverse mode.
The sides take turns, and each figure is the best call. Compiling is timed apart, without a cache.
JAX takes about two minutes over the gradient of weno, most of it compiling.
"""

import os
import statistics
import time

import jax
from _devices import DEVICE, JAX_PLATFORMS
from _table import heading, row
from _turns import Side, checked_difference, noise, our_side, parse_arguments, take_turns
from _twins import MODELS

TOLERANCE = 1e-9
MODES = ("run", "gradient")


def peer_side(name: str, mode: str) -> Side:
    shape, objective = MODELS[name]
    start = jax.numpy.asarray(noise(*shape))
    began = time.perf_counter()
    program = jax.jit(jax.grad(objective) if mode == "gradient" else objective).lower(1.0, start).compile()

    def call() -> tuple[float, float]:
        called = time.perf_counter()
        result = float(program(1.0, start))
        return time.perf_counter() - called, result

    return Side(call, compile_seconds=time.perf_counter() - began)


def measure(name: str, rounds: int) -> list[float]:
    """Prints one row of the table, and returns the ratios of the run and the gradient, and the gradient in runs."""
    theirs = [peer_side(name, mode) for mode in MODES]
    with our_side(name, "run", DEVICE) as run, our_side(name, "gradient", DEVICE) as gradient:
        take_turns(rounds, theirs[0], run, theirs[1], gradient)

    cells, ratios, differences = [], [], []
    for mode, peer, ours in zip(MODES, theirs, (run, gradient), strict=True):
        differences.append(checked_difference(f"the {mode} of {name}", ours.result, peer.result, TOLERANCE))
        ratios.append(peer.best_seconds / ours.best_seconds)
        cells += [f"{1e3 * peer.best_seconds:.1f}", f"{1e3 * ours.best_seconds:.1f}", f"{ratios[-1]:.2f}"]
    in_runs = gradient.best_seconds / run.best_seconds
    compiling = (" / ".join(f"{side.compile_seconds:.2f}" for side in sides) for sides in (theirs, (run, gradient)))
    row(name, *cells, f"{in_runs:.1f}", *compiling, f"{max(differences):.0e}")
    return [*ratios, in_runs]


def main() -> None:
    names, rounds = parse_arguments(__doc__, MODELS, rounds=5)
    jax.config.update("jax_platforms", JAX_PLATFORMS)
    jax.config.update("jax_enable_compilation_cache", False)
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}, with {len(os.sched_getaffinity(0))} cores.")
    print("Times are milliseconds, but those of compiling are seconds, for the run / the gradient.")
    heading(
        *("Model", "Run: JAX", "wholestep", "Ratio", "Gradient: JAX", "wholestep", "Ratio", "In runs"),
        *("Compiling: JAX", "wholestep", "Difference"),
    )
    figures = [measure(name, rounds) for name in names]
    run, gradient, in_runs = (statistics.geometric_mean(column) for column in zip(*figures, strict=True))
    row("Geometric mean", "", "", f"{run:.2f}", "", "", f"{gradient:.2f}", f"{in_runs:.1f}", "", "", "")


if __name__ == "__main__":
    main()
