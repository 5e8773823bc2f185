"""Times the three-dimensional models in wholestep and in DRBX, on the same cores, and checks that the answers agree.

wholestep runs as a user runs it, from a deck. DRBX runs the fastest of several jitted steps, whose compilation is not
counted. The two take turns, and each figure is the median of the rounds. `scaling` and `gradient` time wholestep alone.
"""

import argparse
import contextlib
import math
import os
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from _devices import PEER_DEVICE
from _fci_case import (
    FOUR_FIELD,
    SOLVER_TOLERANCE,
    TWO_FIELD,
    Model,
    Shape,
    fci_peer,
    fresh_deck,
    parse_shape,
    shape_text,
)
from _peer_process import Peer
from _process import PROGRAMS
from _table import heading, row

PARTS = ("two-field", "four-field", "scaling", "gradient")
FOUR_FIELD_STEPS = 40
TWO_FIELD_PEER_STEPS = 5
DEFAULT_TOLERANCE = 1e-10
GRADIENT_TIMER = PROGRAMS / "fci_gradient_timer"
DEVICES = len(os.sched_getaffinity(0)) if PEER_DEVICE == "cpu" else 1


def peer_variants(model: Model, shape: Shape) -> dict[int, str]:
    if model == FOUR_FIELD:
        return {restart: f"GMRES({restart})" for restart in (64, 32, 16)}
    return {0: "plain jit"} | {n: f"{n} shard{'s' * (n > 1)}" for n in sorted({1, math.gcd(DEVICES, shape[0])})}


def fastest_peer(model: Model, shape: Shape, steps: int, folder: Path) -> tuple[Peer, str]:
    """Also says what was tried. Only the best so far is kept running, since each takes much memory."""
    best: tuple[float, Peer] | None = None
    tried = []
    for variant, name in peer_variants(model, shape).items():
        peer = fci_peer(model, shape, variant, folder)
        seconds = min(peer.seconds_per_step(steps) for _ in range(2))
        tried.append(f"{name} {1e3 * seconds:.1f} ms")
        if best is None or seconds < best[0]:
            best, previous = (seconds, peer), best
            if previous:
                previous[1].close()
        else:
            peer.close()
    assert best is not None
    return best[1], ", ".join(tried)


def step_counts(model: Model) -> tuple[int, int]:
    """Ours and DRBX's. The work of a solve changes as a run goes on, so there both must take the same steps."""
    return (FOUR_FIELD_STEPS,) * 2 if model == FOUR_FIELD else (40 * TWO_FIELD_PEER_STEPS, TWO_FIELD_PEER_STEPS)


def time_alone(model: Model, shapes: list[Shape], rounds: int) -> None:
    steps = step_counts(model)[0]
    heading(model.kind, "wholestep (ms)", "Cold (s)", "Peak (MB)")
    for shape in shapes:
        with fresh_deck(model, shape) as deck:
            cold, megabytes = deck.run_with_peak(model.checked_steps)
            ours = statistics.median(deck.run(steps).stepping_seconds / steps for _ in range(rounds))
        row(shape_text(shape), f"{1e3 * ours:.2f}", f"{cold.compile_seconds:.1f}", f"{megabytes:.0f}")


def time_beside_peer(model: Model, shapes: list[Shape], rounds: int) -> None:
    steps, peer_steps = step_counts(model)
    heading(
        *(model.kind, "DRBX (ms)", "wholestep (ms)", "Ratio", "Difference"),
        *("DRBX cold (s)", "Cold (s)", "DRBX peak (MB)", "Peak (MB)", "DRBX's steps"),
    )
    for shape in shapes:
        with fresh_deck(model, shape) as deck:
            cold, megabytes = deck.run_with_peak(model.checked_steps)
            peer, tried = fastest_peer(model, shape, peer_steps, deck.folder)
            with contextlib.closing(peer):
                error = peer.difference_from(deck.folder / "case_final.npz")
                turns = [
                    (peer.seconds_per_step(peer_steps), deck.run(steps).stepping_seconds / steps) for _ in range(rounds)
                ]
        theirs, ours = (1e3 * statistics.median(column) for column in zip(*turns, strict=True))
        row(
            *(shape_text(shape), f"{theirs:.1f}", f"{ours:.2f}", f"{theirs / ours:.1f}", f"{error:.0e}"),
            *(f"{peer.compile_seconds:.1f}", f"{cold.compile_seconds:.1f}"),
            *(f"{peer.megabytes:.0f}", f"{megabytes:.0f}", tried),
        )
        if not error < model.tolerance:
            sys.exit(f"the answers differ by more than {model.tolerance}")


def time_scaling(shapes: list[Shape], rounds: int) -> None:
    """The step shrinks with the cells, as it must to stay stable."""
    heading("Scheme", "Grid", "ms", "ns a cell", "Growth", "Iterations", "Cold (s)", "Peak (MB)")
    for scheme in ("corrected", "drbx"):
        per_cell = []
        for shape in shapes:
            flags = ("--set", f"time.dt={FOUR_FIELD.dt * shapes[0][1] / shape[1]}")
            with fresh_deck(FOUR_FIELD, shape, scheme) as deck:
                cold, megabytes = deck.run_with_peak(FOUR_FIELD.checked_steps, *flags)
                seconds = statistics.median(deck.run(FOUR_FIELD_STEPS, *flags).stepping_seconds for _ in range(rounds))
                iterations = deck.summary()["diagnostics"]["iterations"]
            per_cell.append(seconds / FOUR_FIELD_STEPS / math.prod(shape))
            row(
                *(scheme, shape_text(shape), f"{1e3 * seconds / FOUR_FIELD_STEPS:.2f}", f"{1e9 * per_cell[-1]:.0f}"),
                *(f"{per_cell[-1] / per_cell[0]:.2f}", f"{iterations:.0f}"),
                *(f"{cold.compile_seconds:.1f}", f"{megabytes:.0f}"),
            )


def time_gradients(shape: Shape, rounds: int) -> None:
    """As repeated calls, and then as one `wholestep grad`, which also pays for the first touch of its memory."""
    heading(
        *("Tolerance", f"Reverse gradient at {shape_text(shape)}", "Run (s)", "Gradient (s)", "In runs"),
        *("One command (s)", "Cold (s)", "Peak (MB)"),
    )
    for tolerance in (DEFAULT_TOLERANCE, SOLVER_TOLERANCE):
        with fresh_deck(FOUR_FIELD, shape, "corrected") as deck:
            arguments = (deck.folder / "start.npz", FOUR_FIELD.dt, FOUR_FIELD_STEPS, tolerance, 3 * rounds)
            lines = subprocess.check_output([GRADIENT_TIMER, *map(str, arguments)], text=True).splitlines()
            run, *gradients = np.median(np.loadtxt(lines), axis=0)
            inputs = {"n": "By the initial density", "delta": "By the elongation"}
            for (name, meaning), gradient in zip(inputs.items(), gradients, strict=True):
                flags = ("--of", "loss", "--wrt", name, "--mode", "reverse", "--set", f"solver.tolerance={tolerance}")
                cold, megabytes = deck.run_with_peak(FOUR_FIELD_STEPS, *flags, command="grad")
                once = [deck.run(FOUR_FIELD_STEPS, *flags, command="grad").stepping_seconds for _ in range(rounds)]
                row(
                    *(f"{tolerance:g}", meaning, f"{run:.3f}", f"{gradient:.3f}", f"{gradient / run:.2f}"),
                    *(f"{statistics.median(once):.3f}", f"{cold.compile_seconds:.1f}", f"{megabytes:.0f}"),
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--ours", action="store_true", help="leave DRBX out")
    parser.add_argument("--grids", type=parse_shape, nargs="+", help="such as 24x32x8, in place of each part's own")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    parts, grids, rounds = arguments.parts or PARTS, arguments.grids, arguments.rounds
    time_steps = time_alone if arguments.ours else time_beside_peer

    if not arguments.ours:
        with fresh_deck(TWO_FIELD, (8, 8, 8)) as deck:
            print(deck.run(1).describe())
    print("Times are for an RK4 step, in float64 on every core. Cold is set-up and compiling with an empty cache.")
    if "two-field" in parts:
        time_steps(TWO_FIELD, grids or [(128, 64, 16), (256, 128, 32)], rounds)
    if "four-field" in parts:
        time_steps(FOUR_FIELD, grids or [(24, 32, 8)], rounds)
    if "scaling" in parts:
        time_scaling(grids or [(24, 32, 8), (32, 64, 16), (48, 96, 32)], rounds)
    if "gradient" in parts:
        time_gradients(grids[0] if grids else (24, 32, 8), rounds)


if __name__ == "__main__":
    main()
