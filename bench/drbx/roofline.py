"""Measures what the machine can do, and shows each case of the other benchmarks as a fraction of that.

A case's limit is the longer of two times: its arithmetic at the peak rate, and its traffic at the bandwidth of main
memory. Both counts are those of --profile, so an FFT is 5 n log2(n) operations and a kernel moves each of its arrays
once. Traffic sets no limit for a case that fits in the last cache.
"""

import argparse
import dataclasses
import json
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
from _case import Deck
from _command import Command, Field
from _fci_case import FOUR_FIELD, TWO_FIELD, deck_in, shape_text
from _process import PROGRAMS, SHARED, execute
from _table import heading, row

# Milliseconds, share, launches, GB/s and GFLOP/s.
KERNEL_LINE = re.compile(r"^ *([\d.]+) +[\d.]+% +\d+ +([\d.]+) +([\d.]+) ", re.M)
# Runs so many steps with some flags, and returns the seconds of one.
Timer: TypeAlias = Callable[[int, tuple[str, ...]], float]


@dataclasses.dataclass
class Case:
    name: str
    seconds: Timer
    steps: int
    precisions: tuple[str, ...]
    fits_in_cache: bool


def last_cache_bytes() -> int:
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max(1024 * int(size.read_text().strip().removesuffix("K")) for size in sizes)


def stepping(deck: Command) -> Timer:
    return lambda steps, flags: deck.run(steps, *flags).stepping_seconds / steps


def refining(experiment: Path, folder: Path) -> Timer:
    def seconds(steps: int, flags: tuple[str, ...]) -> float:
        words = [str(PROGRAMS / "wholestep"), "refine", str(experiment), "--output-dir", ".", "--device", "cpu"]
        execute([*words, "--overwrite", "--quiet", f"--set=refinement.steps={steps}", *flags], folder)
        return float(sum(json.loads((folder / "scores.json").read_text())["epoch_seconds"].values()))

    return seconds


def cases(folder: Path) -> Iterator[Case]:
    both = ("float64", "float32")
    # A spectral step has about 30 arrays of its grid, and a step along field lines at least 8.
    for n in (128, 256):
        fits = 30 * 8 * n**2 < last_cache_bytes()
        yield Case(f"Hasegawa-Wakatani, {n}²", stepping(Deck(folder, n)), 30_000_000 // n**2, both, fits)
    for model, shape, steps in (
        (TWO_FIELD, (128, 64, 16), 200),
        (TWO_FIELD, (256, 128, 32), 40),
        (FOUR_FIELD, (24, 32, 8), 40),
    ):
        name = f"{model.kind.capitalize()}, {shape_text(shape)}"
        fits = 8 * 8 * int(np.prod(shape)) < last_cache_bytes()
        yield Case(name, stepping(deck_in(folder, model, shape)), steps, both[: 1 + (model == TWO_FIELD)], fits)
    for name, steps in (("quartz", 200), ("borane", 2), ("cspbbr3", 2)):
        if (experiment := SHARED / f"data/bloch/bench_{name}").is_dir():
            yield Case(f"An epoch of {name}", refining(experiment, folder), steps, ("float32",), fits_in_cache=True)


def work_of_a_step(case: Case, precision: str, folder: Path) -> Field:
    """In GB and GFLOP. A run of twice the steps has the same beginning and end, so the difference is steps alone."""

    def work(steps: int) -> Field:
        case.seconds(steps, ("--precision", precision, "--profile"))
        kernels = np.array(KERNEL_LINE.findall((folder / "stdout").read_text()), dtype=np.float64)
        return np.asarray(1e-3 * kernels[:, 0] @ kernels[:, 1:])

    return (work(2 * case.steps) - work(case.steps)) / case.steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds

    bandwidth, *rates = map(float, subprocess.check_output([PROGRAMS / "machine_limits"]).split())
    peaks = dict(zip(("float64", "float32"), rates, strict=True))
    print(
        f"All cores move {bandwidth:.0f} GB/s, and do {rates[0]:.0f} GFLOP/s in float64 and {rates[1]:.0f} in float32."
    )
    heading("Case", "Precision", "ms", "GFLOP/s", "GB/s", "Bound by", "Fraction of the limit")
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases(Path(scratch)):
            turns = [[case.seconds(case.steps, ("--precision", p)) for p in case.precisions] for _ in range(rounds)]
            for precision, samples in zip(case.precisions, zip(*turns, strict=True), strict=True):
                seconds = statistics.median(samples)
                traffic, arithmetic = work_of_a_step(case, precision, Path(scratch)) / seconds
                of_memory = 0 if case.fits_in_cache else traffic / bandwidth
                fraction, bound = max((arithmetic / peaks[precision], "arithmetic"), (of_memory, "memory"))
                row(
                    case.name,
                    precision,
                    f"{1e3 * seconds:.3g}",
                    f"{arithmetic:.0f}",
                    f"{traffic:.0f}",
                    bound,
                    f"{fraction:.0%}",
                )


if __name__ == "__main__":
    main()
