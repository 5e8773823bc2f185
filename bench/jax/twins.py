"""Times the JAX twins of the ordinary models through wholestep.jax, beside the same models in C++, and a warm call.

A gradient is taken by the library, of to_tensor_function, and by JAX, before the function is compiled here.
"""

import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

import jax
import wholestep as ws
import wholestep.jax
from _table import heading, row
from _turns import Side, checked_difference, noise, our_side, parse_arguments, take_turns
from _twins import MODELS

TOLERANCE = 1e-9


def imported_side(program: Callable[..., Any], start: Any) -> Side:
    def call() -> tuple[float, float]:
        called = time.perf_counter()
        result = float(program(1.0, start))
        return time.perf_counter() - called, result

    return Side(call, compile_seconds=call()[0])


def measure(name: str, rounds: int) -> list[float]:
    shape, objective = MODELS[name]
    start = jax.numpy.asarray(noise(*shape))
    run = imported_side(ws.jax.compile(objective, cache=False), start)
    by_us = imported_side(ws.compile(ws.grad(ws.jax.to_tensor_function(objective)), cache=False), start)
    by_jax = imported_side(ws.jax.compile(jax.grad(objective), cache=False), start)
    with our_side(name, "run") as native_run, our_side(name, "gradient") as native_gradient:
        take_turns(rounds, native_run, run, native_gradient, by_us, by_jax)
    cells, shares = [], []
    for ours, native in ((run, native_run), (by_us, native_gradient), (by_jax, native_gradient)):
        checked_difference(name, ours.result, native.result, TOLERANCE)
        shares.append(native.best_seconds / ours.best_seconds)
        cells += [f"{1e3 * ours.best_seconds:.1f}", f"{shares[-1]:.0%}"]
    row(name, *cells, " / ".join(f"{side.compile_seconds:.1f}" for side in (run, by_us, by_jax)))
    return shares


def microseconds(program: Callable[..., Any], *arguments: Any) -> str:
    return f"{100 * min(timeit.repeat(lambda: program(*arguments), number=10_000, repeat=5)):.1f}"


def main() -> None:
    names, rounds = parse_arguments(__doc__, MODELS, rounds=3)
    heading("Model", "Run (ms)", "Of C++", "ws.grad (ms)", "Of C++", "jax.grad (ms)", "Of C++", "First calls (s)")
    figures = [measure(name, rounds) for name in names]
    row(
        "Geometric mean",
        *(cell for each in zip(*figures, strict=True) for cell in ("", f"{statistics.geometric_mean(each):.0%}")),
        "",
    )

    def scaled(factor: Any, x: Any) -> Any:
        return factor * x

    x = noise(8)
    heading("A warm call (µs)", "compile", "jax.compile", "jax.jit")
    programs = ws.compile(scaled), ws.jax.compile(scaled), jax.jit(scaled)
    row("A number and a NumPy array", *(microseconds(program, 2.0, x) for program in programs))


if __name__ == "__main__":
    main()
