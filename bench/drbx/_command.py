"""Runs the wholestep command as a user does, and reads what it cost."""

import dataclasses
import json
import os
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from _devices import DEVICE
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build/bin"
SHARED = Path(os.environ.get("WHOLESTEP_SHARED", ROOT.parent / "shared")).resolve()

Field: TypeAlias = NDArray[np.float64]


def peer_versions() -> str:
    return f"drbx {version('drbx')}, jax {version('jax')}"


def difference(ours: Field, theirs: Field) -> float:
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


def execute(words: list[str], folder: Path) -> float:
    """Runs a command in a folder, which also gets its cache and its `stdout`, and returns its seconds."""
    caches = dict.fromkeys(("WHOLESTEP_CACHE_DIR", "DRBX_CACHE_DIR"), str(folder / "cache"))
    start = time.perf_counter()
    outcome = subprocess.run(words, cwd=folder, env=os.environ | caches, capture_output=True, text=True, check=False)
    elapsed = time.perf_counter() - start
    if outcome.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{outcome.stderr}")
    (folder / "stdout").write_text(outcome.stdout)
    return elapsed


# A child of this process would start with this one's peak, so GNU time stands between. Each rank adds a line.
NOTING_PEAK = ("/usr/bin/time", "--format=%M", "--append", "--output=peaks")


def take_peak(folder: Path) -> float:
    """In MB: the largest of any process that has run there under NOTING_PEAK since this was last asked."""
    kibibytes = max(map(int, (folder / "peaks").read_text().split()))
    (folder / "peaks").unlink()
    return kibibytes * 1024 / 1e6


@dataclasses.dataclass
class Run:
    stepping_seconds: float
    compile_seconds: float
    process_seconds: float
    threads: int
    device: str

    def describe(self) -> str:
        return f"wholestep on {self.device} with {self.threads} threads; {peer_versions()}"


class Command:
    """The deck case.toml, in a folder with a kernel cache of its own."""

    def __init__(self, folder: Path, deck: str, steps_key: str = "time.steps") -> None:
        self.folder = folder
        self.steps_key = steps_key
        (folder / "case.toml").write_text(deck)

    def summary(self) -> Any:
        return json.loads((self.folder / "case_summary.json").read_text())

    def run(self, steps: int, *flags: str, command: str = "run", under: tuple[str, ...] = ()) -> Run:
        words = [*under, str(PROGRAMS / "wholestep"), command, "case.toml", "--output-dir", ".", "--overwrite", *flags]
        elapsed = execute([*words, "--quiet", "--device", DEVICE, "--set", f"{self.steps_key}={steps}"], self.folder)
        summary = self.summary()
        seconds = summary["seconds"]
        return Run(seconds["stepping"], seconds["compile"], elapsed, summary["threads"], summary["device"])

    def run_with_peak(
        self, steps: int, *flags: str, command: str = "run", under: tuple[str, ...] = ()
    ) -> tuple[Run, float]:
        """Also returns the peak memory in MB."""
        return self.run(steps, *flags, command=command, under=(*under, *NOTING_PEAK)), take_peak(self.folder)
