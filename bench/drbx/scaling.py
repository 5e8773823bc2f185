"""Times wholestep on one rank and on several, and DRBX on one device and on as many, with one core for each.

Independent runs side by side show what the machine allows, since cores share their caches and their memory. All take
turns, and each figure is the median of the rounds. Results must have the same bits on any number of ranks.
"""

import argparse
import contextlib
import dataclasses
import functools
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias

import numpy as np
from _command import Command, peer_versions
from _fci_case import TWO_FIELD, Shape, fci_peer, fresh_deck, parse_shape, shape_text
from _peer_process import Peer
from _process import NOTING_PEAK, PROGRAMS, ROOT, SHARED, execute, take_peak
from _table import heading, row

CORES = sorted(os.sched_getaffinity(0))
ALBITE = SHARED / "data/bloch/albite"
TWO_FIELD_STEPS, TWO_FIELD_PEER_STEPS = 100, 2
EPOCHS = 5
DIFFUSION_LINES, DIFFUSION_STEPS, DIFFUSION_TOLERANCE = 8192, 8, 1e-9

# The words that go before a command.
Launcher: TypeAlias = tuple[str, ...]
Timer: TypeAlias = Callable[[], float]


def on_cores(cores: list[int]) -> Launcher:
    return ("taskset", "--cpu-list", ",".join(map(str, cores)))


def on_ranks(count: int) -> Launcher:
    as_root = ("--allow-run-as-root",) if os.geteuid() == 0 else ()
    mpirun = ("mpirun", *as_root, "--use-hwthread-cpus", "--bind-to", "hwthread", "-n", str(count))
    return mpirun if count > 1 else on_cores(CORES[:1])


def side_by_side(timers: list[Callable[[Launcher], float]]) -> float:
    """The slowest, with each on a core of its own."""
    with ThreadPoolExecutor(len(timers)) as pool:
        runs = [pool.submit(timer, on_cores([core])) for timer, core in zip(timers, CORES, strict=False)]
    return max(run.result() for run in runs)


def arrays_in(file: Path) -> dict[str, bytes]:
    """Without its texts, which may say how the run was made."""
    with np.load(file) as content:
        return {name: content[name].tobytes() for name in content if content[name].dtype.kind == "f"}


@dataclasses.dataclass
class Entry:
    """Two ways to time the same work: on one core, and on several."""

    name: str
    alone: Timer
    shared: Timer
    megabytes: Iterable[float] = ()


class Bench(contextlib.ExitStack):
    """One table. It owns the folders and processes of its entries."""

    def __init__(self, ranks: int, with_peer: bool) -> None:
        super().__init__()
        self.ranks = ranks
        self.with_peer = with_peer
        self.entries: list[Entry] = []

    def folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    def add_ours(self, timer: Callable[[Launcher], float], result: Path) -> None:
        """The timer leaves its arrays in `result`. The peak is that of the largest rank, with a full cache."""
        megabytes, results = [], []
        for launcher in map(on_ranks, (1, self.ranks)):
            timer(launcher)
            timer((*launcher, *NOTING_PEAK))
            megabytes.append(take_peak(result.parent))
            results.append(arrays_in(result))
        if results[0] != results[1]:
            sys.exit(f"{result.name} differs between 1 rank and {self.ranks}")
        alone, shared = (functools.partial(timer, on_ranks(count)) for count in (1, self.ranks))
        self.entries.append(Entry("wholestep", alone, shared, megabytes))

    def add_independent(self, name: str, timers: list[Callable[[Launcher], float]], share: float = 1) -> None:
        """`share` is the part of their time that stands for the work of the first entry."""
        side_by_side(timers)
        self.entries.append(Entry(name, self.entries[0].alone, lambda: share * side_by_side(timers)))

    def start_peers(self, start: Callable[[int, Launcher], Peer], ours: Path, tolerance: float) -> list[Peer]:
        """On one device and on several. Their answers must be those in `ours`."""
        peers = [self.enter_context(contextlib.closing(start(n, on_cores(CORES[:n])))) for n in (1, self.ranks)]
        for error in (peer.difference_from(ours) for peer in peers):
            if not error < tolerance:
                sys.exit(f"DRBX's answer differs by {error:.0e}")
        return peers

    def report(self, title: str, rounds: int) -> None:
        timers = list(dict.fromkeys(timer for entry in self.entries for timer in (entry.alone, entry.shared)))
        turns = [{timer: timer() for timer in timers} for _ in range(rounds)]
        heading(title, "1 core (ms)", f"{self.ranks} cores (ms)", "Gain", "Peak of a process (MB)")
        for entry in self.entries:
            alone, shared = (statistics.median(turn[timer] for turn in turns) for timer in (entry.alone, entry.shared))
            peaks = " to ".join(f"{megabytes:.0f}" for megabytes in entry.megabytes)
            row(entry.name, f"{1e3 * alone:.4g}", f"{1e3 * shared:.4g}", f"{alone / shared:.2f}", peaks)


def two_field(bench: Bench, arguments: argparse.Namespace) -> str:
    shape: Shape = arguments.grid

    def step(deck: Command, launcher: Launcher) -> float:
        return deck.run(TWO_FIELD_STEPS, under=launcher).stepping_seconds / TWO_FIELD_STEPS

    whole = bench.enter_context(fresh_deck(TWO_FIELD, shape))
    final = whole.folder / "case_final.npz"
    bench.add_ours(functools.partial(step, whole), final)
    slab = (shape[0] // bench.ranks, shape[1], shape[2])
    slabs = [bench.enter_context(fresh_deck(TWO_FIELD, slab)) for _ in range(bench.ranks)]
    bench.add_independent(f"Independent runs of {shape_text(slab)}", [functools.partial(step, deck) for deck in slabs])
    if bench.with_peer:
        whole.run(TWO_FIELD.checked_steps)
        peers = bench.start_peers(
            lambda shards, cores: fci_peer(TWO_FIELD, shape, shards, whole.folder, cores), final, TWO_FIELD.tolerance
        )
        alone, shared = (functools.partial(peer.seconds_per_step, TWO_FIELD_PEER_STEPS) for peer in peers)
        bench.entries.append(Entry("DRBX, sharded", alone, shared, [peer.megabytes for peer in peers]))
    return f"A two-field step at {shape_text(shape)}"


def refinement(bench: Bench, arguments: argparse.Namespace) -> str:
    experiment: Path = arguments.experiment.resolve()
    keys = {
        "preprocess.optimize_orientation": "false",
        "preprocess.optimize_thickness": "false",
        "refinement.optimizer.name": "adam",
        "refinement.steps": EPOCHS,
    }

    def epoch(folder: Path, launcher: Launcher) -> float:
        words = [*launcher, str(PROGRAMS / "wholestep"), "refine", str(experiment), "--output-dir", ".", "--quiet"]
        words += ["--overwrite", "--device", "cpu"]
        execute([*words, *(f"--set={key}={value}" for key, value in keys.items())], folder)
        return float(json.loads((folder / "scores.json").read_text())["seconds_per_epoch"])

    folders = [bench.folder() for _ in range(bench.ranks)]
    timers: list[Callable[[Launcher], float]] = [functools.partial(epoch, folder) for folder in folders]
    bench.add_ours(timers[0], folders[0] / "refined_parameters.npz")
    bench.add_independent("Independent refinements", timers, share=1 / bench.ranks)
    return f"An epoch of {experiment.name}"


def diffusion(bench: Bench, _arguments: argparse.Namespace) -> str:
    deck = Command(bench.folder(), (ROOT / "examples/diffusion_sensitivity.toml").read_text(), "time.nout")
    flags = ["--of", "variance", "--wrt", "D,height,centre,width", "--mode", "reverse"]
    flags += ["--set", f"mesh.ny={DIFFUSION_LINES}", "--set", "output.plots=false"]
    result = deck.folder / "case_gradient.npz"

    def gradient(launcher: Launcher) -> float:
        return deck.run(DIFFUSION_STEPS, *flags, command="grad", under=launcher).stepping_seconds

    def start_peer(devices: int, cores: Launcher) -> Peer:
        return Peer(["_diffusion_peer.py", str(DIFFUSION_LINES)], deck.folder / f"peer_{devices}.npz", devices, cores)

    bench.add_ours(gradient, result)
    if bench.with_peer:
        one, many = peers = bench.start_peers(start_peer, result, DIFFUSION_TOLERANCE)
        alone, shared = (lambda: one.seconds_per_step(1)), (lambda: many.seconds_per_step(1) / bench.ranks)
        bench.entries.append(Entry("DRBX, a gradient on each device", alone, shared, [p.megabytes for p in peers]))
    return f"A value and gradient of diffusion on {DIFFUSION_LINES} lines"


PARTS = {"two-field": two_field, "refinement": refinement, "diffusion": diffusion}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--ours", action="store_true", help="leave DRBX out")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--grid", type=parse_shape, default="256x128x32", help="of the two-field model")
    parser.add_argument("--experiment", type=Path, default=ALBITE if ALBITE.is_dir() else ROOT / "examples/quartz")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    if not 2 <= arguments.ranks <= len(CORES):
        parser.error(f"--ranks must be at least 2, with a core for each, and there are {len(CORES)} cores")

    if not arguments.ours:
        print(peer_versions())
    for part in arguments.parts or PARTS:
        with Bench(arguments.ranks, with_peer=not arguments.ours) as bench:
            bench.report(PARTS[part](bench, arguments), arguments.rounds)


if __name__ == "__main__":
    main()
