"""Runs the wholestep command as a user does, and reads what it cost."""

import dataclasses
import json
import os
import subprocess
import time
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

PROGRAMS = Path(__file__).resolve().parents[2] / "build/bin"

Field: TypeAlias = NDArray[np.float64]


def difference(ours: Field, theirs: Field) -> float:
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


@dataclasses.dataclass
class Run:
    stepping_seconds: float
    compile_seconds: float
    process_seconds: float
    threads: int
    device: str

    def describe(self) -> str:
        peer = f"drbx {version('drbx')}, jax {version('jax')}"
        return f"wholestep on {self.device} with {self.threads} threads; {peer}"


class Command:
    """The deck case.toml, in a folder with a kernel cache of its own."""

    def __init__(self, folder: Path, deck: str) -> None:
        self.folder = folder
        (folder / "case.toml").write_text(deck)

    def run(self, steps: int, *flags: str, command: str = "run", under: tuple[str, ...] = ()) -> Run:
        words = [
            *under,
            str(PROGRAMS / "wholestep"),
            command,
            "case.toml",
            "--output-dir",
            ".",
            "--overwrite",
            "--quiet",
        ]
        environment = os.environ | {"WHOLESTEP_CACHE_DIR": str(self.folder / "cache")}
        start = time.perf_counter()
        subprocess.run(
            [*words, *flags, "--device", "cpu", "--set", f"time.steps={steps}"],
            cwd=self.folder,
            env=environment,
            check=True,
        )
        elapsed = time.perf_counter() - start
        summary = json.loads((self.folder / "case_summary.json").read_text())
        seconds = summary["seconds"]
        return Run(seconds["stepping"], seconds["compile"], elapsed, summary["threads"], summary["device"])

    def run_with_peak(self, steps: int, *flags: str, command: str = "run") -> tuple[Run, float]:
        """Also returns the peak memory in MB. A child of this process would start with this one's peak."""
        run = self.run(steps, *flags, command=command, under=("/usr/bin/time", "--format=%M", "--output=peak"))
        return run, int((self.folder / "peak").read_text()) * 1024 / 1e6
