"""Times Hasegawa-Wakatani steps in wholestep and in DRBX, on the same cores, and checks that the answers agree.

wholestep runs as a user runs it, from a deck. DRBX runs as one jitted call whose compilation is not counted.
On the CPU, a step written by hand over FFTW is a second peer, on one thread or on all, whichever is faster.
All take turns, and each figure is the median of the rounds.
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

import jax
import numpy as np
from _case import ALPHA, DT, FIELDS, KAPPA, LENGTH, Deck, initial_fields, peer_grid, peer_parameters, viscosity
from _command import Field, difference
from _devices import DEVICE
from _process import PROGRAMS
from _table import heading, row
from drbx.native import hasegawa_wakatani as drbx

TOLERANCE = 1e-11


def peer_rollout(n: int, steps: int) -> Callable[[], list[Field]]:
    grid, parameters = peer_grid(n), peer_parameters(nu=viscosity(n))
    rollout = jax.jit(lambda zeta, density: drbx.hw_run(zeta, density, grid, parameters, dt=DT, steps=steps))
    start = [jax.numpy.fft.fft2(field) for field in initial_fields(n)]
    return lambda: list(jax.block_until_ready(rollout(*start)))


class HandWritten:
    """The step over FFTW, in a process that keeps its plans."""

    def __init__(self, folder: Path, n: int) -> None:
        self.result = folder / "fftw.npz"
        words = (PROGRAMS / "fftw_step", folder / "start.npz", LENGTH, DT, ALPHA, KAPPA, viscosity(n), self.result)
        self.process = subprocess.Popen(list(map(str, words)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def seconds_per_step(self, steps: int) -> float:
        assert self.process.stdout is not None
        times = []
        for threads in (1, len(os.sched_getaffinity(0))):
            print(steps, threads, file=self.process.stdin, flush=True)
            times.append(float(self.process.stdout.readline()))
        return min(times) / steps


def disagreement(file: Path, spectra: list[Field]) -> float:
    with np.load(file) as final:
        pairs = zip(FIELDS, spectra, strict=True)
        return float(np.max([difference(final[name], np.fft.ifft2(modes).real) for name, modes in pairs]))


def measure(deck: Deck, n: int, rounds: int) -> float:
    """Prints one row of the table, and returns how far the answers differ."""
    steps = max(20, 3_000_000 // n**2)
    cold, megabytes = deck.run_with_peak(1)
    warm = statistics.median(deck.run(1).process_seconds for _ in range(rounds))
    peer = peer_rollout(n, steps)
    deck.run(steps)
    error = disagreement(deck.folder / "case_final.npz", peer())
    fftw = HandWritten(deck.folder, n) if DEVICE == "cpu" else None
    if fftw:
        fftw.seconds_per_step(steps)
        error = float(np.max([error, disagreement(fftw.result, peer())]))

    def our_step(*flags: str) -> float:
        # Ten times the steps, so that both sides are timed over about as long.
        return deck.run(10 * steps, *flags).stepping_seconds / (10 * steps)

    samples: list[list[float]] = []
    for _ in range(rounds):
        start = time.perf_counter()
        peer()
        sample = [(time.perf_counter() - start) / steps, our_step(), our_step("--precision", "float32")]
        samples.append(sample + ([our_step("--threads", "1"), fftw.seconds_per_step(4 * steps)] if fftw else []))
    if fftw:
        fftw.process.communicate()
    theirs, ours, *others = (1e3 * statistics.median(column) for column in zip(*samples, strict=True))
    row(
        *(f"{n}²", f"{theirs:.3f}", f"{ours:.4f}", f"{theirs / ours:.1f}", f"{error:.0e}"),
        *(f"{other:.4f}" for other in others),
        *(f"{cold.compile_seconds:.2f}", f"{warm:.3f}", f"{megabytes:.0f}"),
    )
    return error


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[48, 64, 128, 160, 200, 256])
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        print(Deck(Path(folder), 8).run(1).describe())
    print("Times are milliseconds per RK4 step, in float64 on every core, unless a column says otherwise.")
    heading(
        *("Grid", "DRBX", "wholestep", "Ratio", "Difference", "float32"),
        *(("One thread", "FFTW") if DEVICE == "cpu" else ()),
        *("Cold (s)", "Warm (s)", "Peak (MB)"),
    )
    for n in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            error = measure(Deck(Path(folder), n), n, arguments.rounds)
        if not error < TOLERANCE:
            print(f"the answers differ by more than {TOLERANCE}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
