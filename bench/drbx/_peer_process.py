"""DRBX in a process of its own, so that its devices, its cores and its peak memory are its own. Both ends are here."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from _command import difference
from _devices import JAX_PLATFORMS


class Peer:
    """A script of this folder that calls `serve`, and has compiled its step. Its last argument is `result`."""

    def __init__(self, words: list[str], result: Path, devices: int, under: tuple[str, ...] = ()) -> None:
        self.result = result
        settings = {"JAX_ENABLE_X64": "1", "JAX_PLATFORMS": JAX_PLATFORMS, "JAX_ENABLE_COMPILATION_CACHE": "0"}
        self.process = subprocess.Popen(
            [*under, sys.executable, "-B", str(Path(__file__).with_name(words[0])), *words[1:], str(result)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings | {"JAX_NUM_CPU_DEVICES": str(devices)},
            text=True,
        )
        self.compile_seconds, self.megabytes = self.reply()

    def reply(self) -> list[float]:
        assert self.process.stdout is not None
        if not (line := self.process.stdout.readline()):
            sys.exit(f"DRBX ended with status {self.process.wait()}")
        return [float(word) for word in line.split()]

    def seconds_per_step(self, steps: int) -> float:
        print(steps, file=self.process.stdin, flush=True)
        return self.reply()[0] / steps

    def difference_from(self, file: Path) -> float:
        """The largest between one of its answers and the array of that name in the file."""
        with np.load(file) as ours, np.load(self.result) as theirs:
            return float(np.max([difference(ours[name], theirs[name]) for name in theirs]))

    def close(self) -> None:
        self.process.communicate()


def peak_megabytes() -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def serve(take_steps: Callable[[int], object], answers: Callable[[], dict[str, Any]], result: str) -> None:
    """Saves the answers, and prints the seconds of compiling and the peak memory. Then times each count it is sent."""

    def seconds_of(count: int) -> float:
        start = time.perf_counter()
        take_steps(count)
        return time.perf_counter() - start

    compiling = seconds_of(1) - seconds_of(1)
    np.savez(result, **answers())
    print(compiling, peak_megabytes(), flush=True)
    for line in sys.stdin:
        print(seconds_of(int(line)), flush=True)
