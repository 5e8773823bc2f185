"""Times Hasegawa-Wakatani steps in wholestep and in DRBX, on the same cores, and checks that the answers agree.

wholestep runs as a user runs it, from a deck. DRBX runs as one jitted call whose compilation is not counted.
The two take turns, and each figure is the median of the rounds.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from _case import DT, FIELDS, Deck, initial_fields, peer_grid, peer_parameters
from _command import Field, difference
from drbx.native import hasegawa_wakatani as drbx

TOLERANCE = 1e-11


def peer_rollout(n: int, steps: int) -> Callable[[], list[Field]]:
    grid = peer_grid(n)
    rollout = jax.jit(lambda zeta, density: drbx.hw_run(zeta, density, grid, peer_parameters(), dt=DT, steps=steps))
    start = [jax.numpy.fft.fft2(field) for field in initial_fields(n)]
    return lambda: list(jax.block_until_ready(rollout(*start)))


def disagreement(deck: Deck, spectra: list[Field]) -> float:
    with np.load(deck.folder / "case_final.npz") as final:
        pairs = zip(FIELDS, spectra, strict=True)
        return float(np.max([difference(final[name], np.fft.ifft2(modes).real) for name, modes in pairs]))


def measure(deck: Deck, n: int, rounds: int) -> tuple[str, float]:
    """One row of the table, and how far the two answers differ."""
    steps = max(20, 3_000_000 // n**2)
    cold, megabytes = deck.run_with_peak(1)
    warm = statistics.median(deck.run(1).process_seconds for _ in range(rounds))
    peer = peer_rollout(n, steps)
    deck.run(steps)
    error = disagreement(deck, peer())

    samples: list[list[float]] = []
    for _ in range(rounds):
        start = time.perf_counter()
        peer()
        sample = [(time.perf_counter() - start) / steps]
        # Ten times the steps, so that both sides are timed over about as long.
        for flags in ((), ("--threads", "1"), ("--precision", "float32")):
            sample.append(deck.run(10 * steps, *flags).stepping_seconds / (10 * steps))
        samples.append(sample)
    theirs, ours, one_thread, single = (1e3 * statistics.median(column) for column in zip(*samples, strict=True))
    return (
        f"| {n}² | {theirs:.3f} | {ours:.4f} | {theirs / ours:.1f} | {error:.0e} | {one_thread:.4f} "
        f"| {single:.4f} | {cold.compile_seconds:.2f} | {warm:.3f} | {megabytes:.0f} |"
    ), error


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[48, 64, 96, 128, 192, 256])
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        print(Deck(Path(folder), 8).run(1).describe())
    print("Times are milliseconds per RK4 step, in float64 on every core, unless a column says otherwise.\n")
    print("| Grid | DRBX | wholestep | Ratio | Difference | One thread | float32 | Cold (s) | Warm (s) | Peak (MB) |")
    print("|---" * 10 + "|")
    for n in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            row, error = measure(Deck(Path(folder), n), n, arguments.rounds)
        print(row, flush=True)
        if not error < TOLERANCE:
            print(f"the answers differ by more than {TOLERANCE}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
