"""Times Hasegawa-Wakatani steps in wholestep and in DRBX, on the same cores, and checks that the answers agree.

wholestep runs as a user runs it, from a deck. DRBX runs as one jitted call whose compilation is not counted.
The two take turns, and each figure is the median of the rounds.
"""

import argparse
import dataclasses
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias

import jax
import numpy as np
from drbx.native import hasegawa_wakatani as drbx
from numpy.typing import NDArray

WHOLESTEP = Path(__file__).resolve().parents[2] / "build/bin/wholestep"
LENGTH, DT, ALPHA, KAPPA, NU = 2 * np.pi / 0.15, 2e-3, 1.0, 1.0, 1e-3
FIELDS = ("vorticity", "density")
TOLERANCE = 1e-11

Field: TypeAlias = NDArray[np.float64]


def band(n: int) -> Field:
    inside = 3 * np.abs(np.rint(np.fft.fftfreq(n) * n)) < n
    return np.outer(inside, inside).astype(np.float64)


def initial_fields(n: int) -> list[Field]:
    """Noise in the band, strong enough for the brackets to matter."""
    noise = np.random.default_rng(n).standard_normal((2, n, n))
    return [np.fft.ifft2(band(n) * np.fft.fft2(field)).real for field in noise]


def peer_rollout(n: int, steps: int) -> Callable[[], list[Field]]:
    # Where 3 divides n, rounding decides whether DRBX keeps the aliased mode n / 3. This mask settles it.
    grid = dataclasses.replace(drbx.hw_grid(n, LENGTH), dealias=jax.numpy.asarray(band(n)))
    parameters = drbx.HasegawaWakataniParameters(adiabaticity=ALPHA, gradient=KAPPA, hyperviscosity=NU, friction=0.0)
    rollout = jax.jit(lambda zeta, density: drbx.hw_run(zeta, density, grid, parameters, dt=DT, steps=steps))
    start = [jax.numpy.fft.fft2(field) for field in initial_fields(n)]
    return lambda: list(jax.block_until_ready(rollout(*start)))


@dataclasses.dataclass
class Run:
    stepping_seconds: float
    compile_seconds: float
    process_seconds: float
    threads: int
    device: str


class Deck:
    """One size of the case, in a folder with a kernel cache of its own."""

    def __init__(self, folder: Path, n: int) -> None:
        self.folder = folder
        vorticity, density = initial_fields(n)
        np.savez(folder / "start.npz", vorticity=vorticity, density=density)
        (folder / "case.toml").write_text(
            'model.kind = "hasegawa-wakatani"\n'
            f"mesh = {{ nx = {n}, ny = {n}, lx = {LENGTH}, ly = {LENGTH} }}\n"
            f"parameters = {{ alpha = {ALPHA}, kappa = {KAPPA}, nu = {NU} }}\n"
            f"time = {{ dt = {DT}, steps = 1 }}\n" + "".join(f'fields.{name}.file = "start.npz"\n' for name in FIELDS)
        )

    def run(self, steps: int, *flags: str, under: tuple[str, ...] = ()) -> Run:
        command = [*under, str(WHOLESTEP), "run", "case.toml", "--output-dir", ".", "--overwrite", "--quiet", *flags]
        environment = os.environ | {"WHOLESTEP_CACHE_DIR": str(self.folder / "cache")}
        start = time.perf_counter()
        subprocess.run([*command, "--set", f"time.steps={steps}"], cwd=self.folder, env=environment, check=True)
        elapsed = time.perf_counter() - start
        summary = json.loads((self.folder / "case_summary.json").read_text())
        seconds = summary["seconds"]
        return Run(seconds["stepping"], seconds["compile"], elapsed, summary["threads"], summary["device"])

    def cold_run(self) -> tuple[Run, float]:
        """The first run, and its peak memory in MB. A child of this process would start with this one's peak."""
        run = self.run(1, under=("/usr/bin/time", "--format=%M", "--output=peak"))
        return run, int((self.folder / "peak").read_text()) * 1024 / 1e6

    def disagreement(self, spectra: list[Field]) -> float:
        with np.load(self.folder / "case_final.npz") as final:
            pairs = [(final[name], np.fft.ifft2(modes).real) for name, modes in zip(FIELDS, spectra, strict=True)]
        return float(np.max([np.abs(ours - theirs).max() / np.abs(theirs).max() for ours, theirs in pairs]))


def measure(deck: Deck, n: int, rounds: int) -> tuple[str, float]:
    """One row of the table, and how far the two answers differ."""
    steps = max(20, 3_000_000 // n**2)
    cold, megabytes = deck.cold_run()
    warm = statistics.median(deck.run(1).process_seconds for _ in range(rounds))
    peer = peer_rollout(n, steps)
    deck.run(steps)
    difference = deck.disagreement(peer())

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
        f"| {n}² | {theirs:.3f} | {ours:.4f} | {theirs / ours:.1f} | {difference:.0e} | {one_thread:.4f} "
        f"| {single:.4f} | {cold.compile_seconds:.2f} | {warm:.3f} | {megabytes:.0f} |"
    ), difference


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[48, 64, 96, 128, 192, 256])
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_platforms", "cpu")

    with tempfile.TemporaryDirectory() as folder:
        probe = Deck(Path(folder), 8).run(1)
    print(f"wholestep on {probe.device} with {probe.threads} threads; drbx {version('drbx')}, jax {version('jax')}")
    print("Times are milliseconds per RK4 step, in float64 on every core, unless a column says otherwise.\n")
    print("| Grid | DRBX | wholestep | Ratio | Difference | One thread | float32 | Cold (s) | Warm (s) | Peak (MB) |")
    print("|---" * 10 + "|")
    for n in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            row, difference = measure(Deck(Path(folder), n), n, arguments.rounds)
        print(row, flush=True)
        if not difference < TOLERANCE:
            print(f"the answers differ by more than {TOLERANCE}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
