"""Times `wholestep run` beside `drbx run` on decks that name a `model.backend`, and checks that their arrays agree.

Each figure is of a whole process. The first run of each side has an empty cache of compiled code, and the others are
warm: the two take turns, and the figure is the median.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from _command import peer_versions
from _process import PROGRAMS, SHARED
from _table import heading, row
from decks import Program, compared

# What is left of rounding at convergence, and the number of trials that led there.
REMAINDERS = {"residual", "iterations", "particle_imbalance", "power_imbalance"}
# The potential's own tolerance.
TOLERANCE = 5e-5


def disagreement(deck: Path, ours: Program, theirs: Program) -> float:
    name = f"{deck.stem}_arrays.npz"
    worst = 0.0
    with np.load(ours.output / name) as mine, np.load(theirs.output / name) as peer:
        for array in set(peer.files) - REMAINDERS:
            expected = peer[array].astype(float)
            error = np.abs(mine[array] - expected).max(initial=0) / np.abs(expected).max(initial=1e-300)
            if not error < TOLERANCE:
                sys.exit(f"{deck.name}: {array} differs by {error:.1e}")
            worst = max(worst, error)
    return worst


def measure(deck: Path, ours: Program, theirs: Program, rounds: int) -> None:
    cold = compared(lambda: theirs.run(deck, cold=True), lambda: ours.run(deck, cold=True), 1)
    warm = compared(lambda: theirs.run(deck), lambda: ours.run(deck), rounds)
    row(deck.stem, warm, cold, f"{disagreement(deck, ours, theirs):.0e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("decks", type=Path, nargs="*", default=sorted((SHARED / "reference/decks").glob("*.toml")))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if not arguments.decks:
        parser.error("give some decks, or set WHOLESTEP_SHARED to a folder that has reference/decks")

    print(f"{peer_versions()}. Each entry is DRBX / wholestep, on the CPU in float64.")
    heading("Deck", "Warm process (s)", "Cold process (s)", "Difference")
    with tempfile.TemporaryDirectory() as folder:
        ours = Program([str(PROGRAMS / "wholestep"), "run", "--device", "cpu"], Path(folder, "wholestep"))
        theirs = Program([str(Path(sys.executable).with_name("drbx")), "run"], Path(folder, "drbx"))
        for deck in arguments.decks:
            measure(deck, ours, theirs, arguments.rounds)


if __name__ == "__main__":
    main()
