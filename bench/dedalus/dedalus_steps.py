"""Times Hasegawa-Wakatani as text in wholestep and in Dedalus, and checks that they agree.

Both run in float64 on 128 x 128 points with the modes that those keep, and take four stages a step. Dedalus has one
process, so wholestep is timed on one thread too. They take turns, and each figure is the best call.
"""

import json
import logging
import os
import subprocess
import tempfile
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import dedalus.public as d3
import numpy as np
from _process import ROOT
from _table import heading, row
from _turns import Side, checked_difference, parse_arguments, take_turns

STEPS, DT, SIZE, LENGTH = 200, 1e-3, 128, 50
X, Y = np.meshgrid(*[2 * np.pi / SIZE * np.arange(SIZE)] * 2, indexing="ij")
WAVES = np.sin(9 * X) * np.cos(7 * Y), np.cos(4 * X - 11 * Y)
START = {"vorticity": sum(WAVES), "density": np.sin(5 * X + 8 * Y)}
POTENTIAL = -(WAVES[0] / 130 + WAVES[1] / 137) * (LENGTH / 2 / np.pi) ** 2


def peer_side() -> Side:
    logging.disable(logging.INFO)
    axes, scale = d3.CartesianCoordinates("x", "y"), SIZE / 86
    distributor = d3.Distributor(axes, dtype=np.float64)
    bases = tuple(d3.RealFourier(axes[name], size=86, bounds=(0, LENGTH), dealias=scale) for name in "xy")
    fields = {name: distributor.Field(name=name, bases=bases) for name in ("z", "n", "phi")}
    unknowns = fields | {"tau": distributor.Field(name="tau")}
    slopes = {f"d{name}": lambda f, name=name: d3.Differentiate(f, axes[name]) for name in "xy"}
    problem = d3.IVP(list(unknowns.values()), namespace=unknowns | slopes)
    problem.add_equation("dt(z) - phi + n + 1e-2*lap(lap(z)) = dy(phi)*dx(z) - dx(phi)*dy(z)")
    problem.add_equation("dt(n) - phi + n + dy(phi) + 1e-2*lap(lap(n)) = dy(phi)*dx(n) - dx(phi)*dy(n)")
    problem.add_equation("lap(phi) - z + tau = 0")
    problem.add_equation("integ(phi) = 0")
    solver = problem.build_solver(d3.RK443)

    def call() -> tuple[float, float]:
        for field, values in zip(fields.values(), (*START.values(), POTENTIAL), strict=True):
            field.change_scales(scale)
            field["g"] = values
        began = time.perf_counter()
        for _ in range(STEPS):
            solver.step(DT)
        seconds = time.perf_counter() - began
        fields["n"].change_scales(scale)
        return seconds, float(np.sum(fields["n"]["g"] ** 2))

    return Side(call, compile_seconds=call()[0])


def our_side(folder: Path, method: str, *flags: str) -> Side:
    settings = [f"time={{ dt = {DT}, steps = {STEPS}, method = '{method}' }}", "output={}"]
    settings += [f"fields.{name}={{ file = '{folder}/start.npz' }}" for name in START]
    command = [str(ROOT / "build/bin/wholestep"), "run", str(ROOT / "examples/hasegawa-wakatani.toml"), *flags]
    command += ["--quiet", "--overwrite", "--output-dir", str(folder), "--case-name", "case"]

    def call() -> tuple[float, float]:
        subprocess.run([*command, *(f"--set={setting}" for setting in settings)], check=True)
        seconds = json.loads((folder / "case_summary.json").read_text())["seconds"]["stepping"]
        return seconds, float(np.sum(np.load(folder / "case_final.npz")["density"] ** 2))

    return Side(call, compile_seconds=np.nan)


def main() -> None:
    methods, rounds = parse_arguments(__doc__, ["rk4", "imex", "etdrk4"], rounds=3)
    heading("Method", "Dedalus (ms)", "wholestep (ms)", "Ratio", "On one thread", "Difference")
    peer = peer_side()
    with tempfile.TemporaryDirectory() as name:
        np.savez(f"{name}/start.npz", vorticity=START["vorticity"], density=START["density"])
        for method in methods:
            ours, alone = our_side(Path(name), method), our_side(Path(name), method, "--threads", "1")
            take_turns(rounds, peer, ours, alone)
            difference = checked_difference(method, ours.result, peer.result, 1e-8)
            times = (f"{1e3 * side.best_seconds / STEPS:.3f}" for side in (peer, ours))
            row(
                method,
                *times,
                *(f"{peer.best_seconds / side.best_seconds:.1f}" for side in (ours, alone)),
                f"{difference:.0e}",
            )


if __name__ == "__main__":
    main()
