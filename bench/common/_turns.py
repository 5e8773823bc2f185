"""Lets the models of bench/jax/models.h take turns with a peer's versions of them."""

import argparse
import dataclasses
import math
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import numpy as np
from _process import PROGRAMS
from numpy.typing import NDArray

TIMER = PROGRAMS / "model_timer"
TURN_SECONDS = 0.25
SLOW_SECONDS = 5.0


def noise(*shape: int) -> NDArray[np.float64]:
    i = np.arange(math.prod(shape), dtype=np.int64).reshape(shape)
    return np.asarray((31 * i * i + 7919 * i) % 10007 / 10007)


@dataclasses.dataclass
class Side:
    """A compiled program. `call` runs it once, and returns the seconds and the result."""

    call: Callable[[], tuple[float, float]]
    compile_seconds: float
    best_seconds: float = math.inf
    result: float = math.nan

    def take_turn(self) -> None:
        """Calls it for a while. A slow one is timed once only, since noise is a small part of so long a call."""
        if SLOW_SECONDS < self.best_seconds < math.inf:
            return
        spent = 0.0
        while spent < TURN_SECONDS:
            seconds, self.result = self.call()
            self.best_seconds = min(self.best_seconds, seconds)
            spent += seconds


@contextmanager
def our_side(name: str, mode: str, device: str = "cpu") -> Iterator[Side]:
    """The run or the gradient of a model, in a process of its own."""
    words = [str(TIMER), name, mode, device]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def reply() -> list[float]:
            assert process.stdout is not None
            if not (line := process.stdout.readline()):
                sys.exit(f"wholestep failed in the {mode} of {name}")
            return [float(word) for word in line.split()]

        def call() -> tuple[float, float]:
            print(file=process.stdin, flush=True)
            seconds, result = reply()
            return seconds, result

        yield Side(call, compile_seconds=reply()[0])


def take_turns(rounds: int, *sides: Side) -> None:
    for _ in range(rounds):
        for side in sides:
            side.take_turn()


def checked_difference(what: str, ours: float, theirs: float, tolerance: float) -> float:
    """The relative difference. One beyond the tolerance ends the benchmark."""
    difference = abs(ours - theirs) / abs(theirs)
    if not difference < tolerance:
        sys.exit(f"{what}: wholestep has {ours} and its peer {theirs}, which differ by more than {tolerance}")
    return difference


def parse_arguments(description: str | None, names: Collection[str], rounds: int) -> tuple[list[str], int]:
    """The names that the command line chooses, and the number of rounds."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(names)}")
    parser.add_argument("--rounds", type=int, default=rounds, help=f"by default {rounds}")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in names]:
        parser.error(f"there is no {unknown[0]}; choose from {', '.join(names)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments.names or list(names), arguments.rounds
