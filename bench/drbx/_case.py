"""The Hasegawa-Wakatani case that the benchmarks share, for wholestep and for DRBX."""

import dataclasses
import json
import os
import subprocess
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import jax
import numpy as np
from drbx.native import hasegawa_wakatani as drbx
from numpy.typing import NDArray

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")

PROGRAMS = Path(__file__).resolve().parents[2] / "build/bin"
LENGTH, DT, ALPHA, KAPPA, NU = 2 * np.pi / 0.15, 2e-3, 1.0, 1.0, 1e-3
FIELDS = ("vorticity", "density")

Field: TypeAlias = NDArray[np.float64]


def band(n: int) -> Field:
    inside = 3 * np.abs(np.rint(np.fft.fftfreq(n) * n)) < n
    return np.outer(inside, inside).astype(np.float64)


def initial_fields(n: int) -> list[Field]:
    """Noise in the band, strong enough for the brackets to matter."""
    noise = np.random.default_rng(n).standard_normal((2, n, n))
    return [np.fft.ifft2(band(n) * np.fft.fft2(field)).real for field in noise]


def peer_grid(n: int) -> Any:
    # Where 3 divides n, rounding decides whether DRBX keeps the aliased mode n / 3. This mask settles it.
    return dataclasses.replace(drbx.hw_grid(n, LENGTH), dealias=jax.numpy.asarray(band(n)))


def peer_parameters(alpha: Any = ALPHA, kappa: Any = KAPPA, nu: Any = NU, mu: Any = 0.0) -> Any:
    return drbx.HasegawaWakataniParameters(adiabaticity=alpha, gradient=kappa, hyperviscosity=nu, friction=mu)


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


class Deck:
    """One size of the case, in a folder with a kernel cache of its own."""

    def __init__(self, folder: Path, n: int) -> None:
        self.folder = folder
        vorticity, density = initial_fields(n)
        np.savez(folder / "start.npz", vorticity=vorticity, density=density)
        (folder / "case.toml").write_text(
            'model.kind = "hasegawa-wakatani"\n'
            f"mesh = {{ nx = {n}, ny = {n}, lx = {LENGTH}, ly = {LENGTH} }}\n"
            f"parameters = {{ alpha = {ALPHA}, kappa = {KAPPA}, nu = {NU} }}\n"
            f"time = {{ dt = {DT}, steps = 1 }}\n" + "".join(f'fields.{name}.file = "start.npz"\n' for name in FIELDS)
        )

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
