"""Times derivatives of a Hasegawa-Wakatani rollout in wholestep and in DRBX, and checks that they agree.

The objective is the mean square of the last fields. Reverse mode is by all four parameters and both initial fields,
and forward mode by kappa. Both sides are timed as repeated calls of a compiled function, taking turns.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _case import (
    ALPHA,
    DT,
    FIELDS,
    KAPPA,
    LENGTH,
    NU,
    Deck,
    initial_fields,
    peer_grid,
    peer_parameters,
)
from _command import difference
from _devices import DEVICE
from _process import PROGRAMS
from drbx.native import hasegawa_wakatani as drbx

SIZE, STEPS = 64, 200
LONG_SIZE, LONG_STEPS, LONG_BUDGET = 128, 10_000, "256M"
PARAMETERS = ("alpha", "kappa", "nu", "mu")
FLAGS = {
    "reverse": ("--of", "mean_square", "--wrt", ",".join(PARAMETERS + FIELDS), "--mode", "reverse"),
    "forward": ("--of", "mean_square", "--wrt", "kappa", "--mode", "forward"),
}
TOLERANCE = 1e-10


def peer_calls() -> dict[str, Callable[[], Any]]:
    grid = peer_grid(SIZE)

    def objective(inputs: dict[str, Any], *, checkpointed: bool = False) -> Any:
        parameters = peer_parameters(*(inputs[name] for name in PARAMETERS))
        start = tuple(grid.dealias * jnp.fft.fft2(inputs[name]) for name in FIELDS)
        if checkpointed:
            step = jax.checkpoint(lambda state, _: (drbx.hw_step(*state, grid, parameters, DT), None))
            last = jax.lax.scan(step, start, length=STEPS)[0]
        else:
            last = drbx.hw_run(*start, grid, parameters, dt=DT, steps=STEPS)
        return sum(jnp.mean(jnp.fft.ifft2(modes).real ** 2) for modes in last)

    functions = {
        "run": objective,
        "forward": lambda x: jax.jvp(lambda kappa: objective(x | {"kappa": kappa}), (x["kappa"],), (1.0,)),
        "reverse": jax.value_and_grad(objective),
        "checkpointed": jax.value_and_grad(lambda x: objective(x, checkpointed=True)),
    }
    values = [ALPHA, KAPPA, NU, 0.0, *initial_fields(SIZE)]
    point = {name: jnp.asarray(value) for name, value in zip(PARAMETERS + FIELDS, values, strict=True)}

    def blocking(function: Any) -> Callable[[], Any]:
        compiled = jax.jit(function)
        return lambda: jax.block_until_ready(compiled(point))

    return {name: blocking(function) for name, function in functions.items()}


def compare_first_runs(deck: Deck, peer: dict[str, Callable[[], Any]]) -> float:
    """Runs the command with an empty cache in each mode, and returns how far the derivatives differ."""
    expected = {"reverse": peer["reverse"]()[1], "forward": {"kappa": peer["forward"]()[1]}}
    errors = []
    print("| `wholestep grad`, first run | Compiling (s) | Differentiating (s) | Difference |\n|---|---|---|---|")
    for mode, flags in FLAGS.items():
        run = deck.run(STEPS, *flags, command="grad")
        with np.load(deck.folder / "case_gradient.npz") as ours:
            errors.append(np.max([difference(ours[f"d_{name}"], np.asarray(x)) for name, x in expected[mode].items()]))
        print(f"| {mode} | {run.compile_seconds:.2f} | {run.stepping_seconds:.3f} | {errors[-1]:.0e} |")
    return float(np.max(errors))


def seconds_of(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def time_calls(deck: Deck, peer: dict[str, Callable[[], Any]], rounds: int) -> None:
    case = (deck.folder / "start.npz", LENGTH, DT, STEPS, ALPHA, KAPPA, NU)
    arguments = map(str, (PROGRAMS / "gradient_timer", *case, DEVICE))
    environment = os.environ | {"WHOLESTEP_CACHE_DIR": str(deck.folder / "cache")}
    ours: dict[str, list[float]] = {"run": [], "forward": [], "reverse": []}
    theirs: dict[str, list[float]] = {name: [] for name in peer}
    pipe = subprocess.PIPE
    with subprocess.Popen(list(arguments), stdin=pipe, stdout=pipe, env=environment, text=True) as timer:
        assert timer.stdout is not None
        for _ in range(1 + rounds):
            for name, call in peer.items():
                theirs[name].append(seconds_of(call))
            # Ten times the calls, so that both sides are timed over about as long.
            for name in 10 * list(ours):
                print(name, file=timer.stdin, flush=True)
                ours[name].append(float(timer.stdout.readline()))
    # The first round compiles.
    peer_times = {name: statistics.median(samples[1:]) for name, samples in theirs.items()}
    own_times = {name: statistics.median(samples[10:]) for name, samples in ours.items()}
    plain, checkpointed = peer_times["reverse"], peer_times["checkpointed"]
    peer_times["reverse"] = min(plain, checkpointed)

    print("\n| Call | DRBX (ms) | wholestep (ms) | Ratio | In DRBX's runs | In wholestep's runs |")
    print("|---" * 6 + "|")
    for name, own in own_times.items():
        other = peer_times[name]
        print(
            f"| {name} | {1e3 * other:.0f} | {1e3 * own:.1f} | {other / own:.1f} "
            f"| {other / peer_times['run']:.2f} | {own / own_times['run']:.2f} |"
        )
    print(
        f"\nDRBX's reverse mode is the faster of plain ({plain:.2f} s) and checkpointed by step ({checkpointed:.2f} s)."
    )


def time_long_run(deck: Deck, rounds: int) -> None:
    samples = []
    for _ in range(rounds):
        plain = deck.run(LONG_STEPS).stepping_seconds
        run, megabytes = deck.run_with_peak(LONG_STEPS, *FLAGS["reverse"], "--memory", LONG_BUDGET, command="grad")
        samples.append((plain, run.stepping_seconds, megabytes))
    plain, seconds, megabytes = (statistics.median(column) for column in zip(*samples, strict=True))
    print(
        f"\n{LONG_STEPS} steps at {LONG_SIZE}² with --memory {LONG_BUDGET}: {seconds:.1f} s, "
        f"or {seconds / plain:.1f} runs of {plain:.1f} s, with a peak of {megabytes:.0f} MB."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--long-rounds", type=int, default=3)
    arguments = parser.parse_args()
    peer = peer_calls()
    with tempfile.TemporaryDirectory() as folder:
        deck = Deck(Path(folder), SIZE)
        print(f"{deck.run(1).describe()}\n{STEPS} steps at {SIZE}², in float64 on every core.\n")
        if not compare_first_runs(deck, peer) < TOLERANCE:
            print(f"the derivatives differ by more than {TOLERANCE}", file=sys.stderr)
            return 1
        time_calls(deck, peer, arguments.rounds)
    with tempfile.TemporaryDirectory() as folder:
        time_long_run(Deck(Path(folder), LONG_SIZE), arguments.long_rounds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
