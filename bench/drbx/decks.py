"""Times `wholestep run` beside `drbx run` on decks in DRBX's format, and checks that their files agree.

The two take turns, and each figure is the median of the rounds. A cold run starts with an empty cache of compiled
code. Stepping is all the intervals of the deck as one compiled call, on either side.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from _command import difference, peer_versions
from _deck_peer import jitted_steps
from _process import NOTING_PEAK, PROGRAMS, ROOT, SHARED, execute, take_peak
from _table import heading, row

REFERENCES = SHARED / "reference/lanes"

# The limiter makes the vorticity's adaptive steps depend on rounding, so it agrees only to about their tolerance.
TOLERANCES = {"var__Vort": 2e-4, "var__phi": 2e-4}
ROUNDING = 1e-11


class Program:
    """One of the two commands, with an output folder and a cache of its own."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self.command = command
        self.folder = folder
        self.output = folder / "output"
        folder.mkdir()

    def run(self, deck: Path, *flags: str, cold: bool = False, under: tuple[str, ...] = ()) -> float:
        shutil.rmtree(self.output, ignore_errors=True)
        if cold:
            shutil.rmtree(self.folder / "cache", ignore_errors=True)
        words = [*under, *self.command, str(deck.resolve()), "--output-dir", str(self.output), "--quiet", *flags]
        return execute(words, self.folder)


def disagreement(deck: Path, ours: Program, theirs: Program) -> float:
    """The largest over the fields, from the second frame on, since DRBX leaves the first potential at zero."""
    name = f"{deck.stem}_arrays.npz"
    worst = 0.0
    with np.load(ours.output / name) as mine, np.load(theirs.output / name) as peer:
        for field in (entry for entry in peer.files if entry.startswith("var__")):
            error = difference(mine[field][1:], peer[field][1:])
            if not error < TOLERANCES.get(field, ROUNDING):
                sys.exit(f"{deck.name}: {field} differs by {error:.1e}")
            worst = max(worst, error)
    return worst


def compared(theirs: Callable[[], float], ours: Callable[[], float], rounds: int, unit: float = 1) -> str:
    samples = [(theirs(), ours()) for _ in range(rounds)]
    peer, mine = (statistics.median(column) / unit for column in zip(*samples, strict=True))
    return f"{peer:.3g} / {mine:.3g} = {peer / mine:.1f}"


def stepping(deck: Path, rounds: int) -> str:
    steps = jitted_steps(deck)
    if steps is None:
        return ""

    def theirs(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            steps()
        return (time.perf_counter() - start) / calls

    command = [str(PROGRAMS / "deck_timer"), str(deck)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as timer:

        def ours(calls: int) -> float:
            assert timer.stdin and timer.stdout
            print(calls, file=timer.stdin, flush=True)
            return float(timer.stdout.readline())

        # The first call of each compiles. After it, each side is timed over a fifth of a second or more.
        theirs(1), ours(1)
        peer_calls, own_calls = (1 + int(0.2 / side(1)) for side in (theirs, ours))
        return compared(lambda: theirs(peer_calls), lambda: ours(own_calls), rounds, unit=1e-3)


def measure(deck: Path, ours: Program, theirs: Program, rounds: int) -> None:
    cold = compared(lambda: theirs.run(deck, cold=True), lambda: ours.run(deck, cold=True), min(rounds, 3))
    warm = compared(lambda: theirs.run(deck), lambda: ours.run(deck), rounds)
    row(deck.stem, warm, cold, stepping(deck, rounds), f"{disagreement(deck, ours, theirs):.0e}")


def large_mesh(ours: Program, name: str, *settings: str) -> str:
    flags = [word for setting in ("mesh.nx=1024", "mesh.ny=1024", *settings) for word in ("--set", setting)]
    seconds = ours.run(ROOT / "examples/ridge.toml", *flags, under=NOTING_PEAK)
    return f"examples/ridge.toml at 1024 x 1024, {name}: {seconds:.1f} s, {take_peak(ours.folder):.0f} MB"


def default_decks() -> list[Path]:
    if REFERENCES.is_dir():
        return [REFERENCES / f"{name}.toml" for name in ("diffusion_basic", "vorticity_pair", "fluid_mms")]
    return [ROOT / f"examples/{name}.toml" for name in ("ridge", "merging_vortices", "manufactured_wave")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("decks", type=Path, nargs="*", default=default_decks())
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    jax.config.update("jax_enable_x64", True)

    print(f"{peer_versions()}. Each entry is DRBX / wholestep, on the CPU in float64.")
    heading("Deck", "Warm process (s)", "Cold process (s)", "Stepping (ms)", "Difference")
    with tempfile.TemporaryDirectory() as folder:
        ours = Program([str(PROGRAMS / "wholestep"), "run", "--device", "cpu"], Path(folder, "wholestep"))
        theirs = Program([str(Path(sys.executable).with_name("drbx")), "run"], Path(folder, "drbx"))
        for deck in arguments.decks:
            measure(deck, ours, theirs, arguments.rounds)
        print()
        print(large_mesh(ours, "one matrix for all rows"))
        print(large_mesh(ours, "a metric that varies with y", 'mesh.J={expr="2 + sin(y)*x"}'))


if __name__ == "__main__":
    main()
