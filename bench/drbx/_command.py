"""Runs the wholestep command as a user does, and reads what it cost."""

import dataclasses
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from _devices import DEVICE
from _process import NOTING_PEAK, PROGRAMS, execute, take_peak
from numpy.typing import NDArray

Field: TypeAlias = NDArray[np.float64]


def peer_versions() -> str:
    return f"drbx {version('drbx')}, jax {version('jax')}"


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
