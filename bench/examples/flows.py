"""Runs the example flows at full size, beside published results, and edge turbulence until its balances close.

WHOLESTEP_SHARED names the folder whose data/geometry holds the devices.
"""

import time
from typing import Any

import numpy as np
from _examples import example, run_parts, with_error
from _process import SHARED
from _table import heading, row

DEVICES = {
    "edge_divertor": "g145419.02100",
    "edge_tokamak": "g145419.02100",
    "edge_stellarator": "wout_LandremanPaul2021_QA_reactorScale_lowres.nc",
}
WINDOWS = {(14, 44, 8): (100, 300), (20, 64, 12): (100, 300), (30, 96, 16): (60, 150)}


def run(name: str, settings: dict[str, Any]) -> tuple[Any, str]:
    """Also returns the minutes of processor time."""
    start = time.process_time()
    return example(name, settings).run(overwrite=True), f"{(time.process_time() - start) / 60:.1f}"


def saturation() -> None:
    result, minutes = run("saturation", {})
    frames = result.history.sel(time=slice(300, None))
    heading("Saturation", "flux", "energy", "enstrophy", "Minutes")
    means = (with_error(frames[name].mean(), frames[name].std()) for name in ("flux", "energy", "enstrophy"))
    row(f"{frames.time.size} frames", *means, minutes)


def walls() -> None:
    heading("Case", "Found")
    for reynolds, height in ((100, 0.4531), (1000, 0.1719)):
        u = example("cavity", {"parameters.Re": reynolds}).steady(overwrite=True).final["u"]
        found = np.interp(height, (np.arange(128) + 0.5) / 128, u[63:65].mean(axis=0))
        row(f"The cavity at Re {reynolds}, u at y = {height}", f"{found:.4f}")
    for factor in (1, 1.01):
        modes = example("rayleigh_benard", {"parameters.Ra": factor * 27 * np.pi**4 / 4}).modes(overwrite=True)
        row(f"Convection, the growth rate at Ra = {factor} × 27π⁴/4", f"{modes.eigenvalues[0].real:.1g}")


def taylor_green() -> None:
    keys = {"mesh.nx": 256, "runtime.precision": "float32", "time.dt": 0.02, "time.end": 9.6}
    result, minutes = run("taylor_green", keys | {"output.every": 0, "output.trace_every": 2})
    dissipation, energy = result.traces["dissipation"], result.traces["energy"]
    heading("Peak of the dissipation", "At t", "Energy at t = 5", "Minutes")
    row(
        *(f"{dissipation.max():.5f}", f"{dissipation.idxmax():.2f}"),
        *(f"{energy.sel(time=5, method='nearest'):.6f}", minutes),
    )


def run_edge(name: str, settings: dict[str, Any]) -> tuple[Any, str]:
    return run(name, settings | {"geometry.file": str(SHARED / "data/geometry" / DEVICES[name])})


def total(result: Any, *names: str) -> str:
    """The errors of the terms are taken to be independent."""
    terms = [result.averages[name] for name in names]
    return with_error(sum(term.mean for term in terms), float(np.linalg.norm([term.error for term in terms])))


def edge() -> None:
    heading("Deck", "Minutes", "Particles in", "Out", "Heat in", "Out", "activity", "The content of particles is")
    for name in DEVICES:
        result, minutes = run_edge(name, {})
        row(
            *(name, minutes),
            *(total(result, "particles_in", "particles_floor"), total(result, "particles_out")),
            *(total(result, "heat_in", "heat_floor"), total(result, "heat_out", "heat_to_flows")),
            *(f"{result.averages['activity'].mean:.2f}", result.averages["particles"].verdict),
        )


def edge_meshes() -> None:
    heading("Stellarator's mesh", "Window", "particle_flux at x = 0.45", "energy_flux", "particles", "activity")
    for mesh, (start, end) in WINDOWS.items():
        keys = {"time.end": end, "time.average_after": {"expr": f"{start}/dt"}}
        result, _ = run_edge("edge_stellarator", keys | {"mesh": dict(zip(("nx", "ny", "nz"), mesh, strict=True))})
        fluxes = (result.averages[name] for name in ("particle_flux", "energy_flux"))
        row(
            *(" × ".join(map(str, mesh)), f"{start} to {end}"),
            *(with_error(*(np.interp(0.45, result.traces["x"], y) for y in (f.mean, f.error))) for f in fluxes),
            *(total(result, "particles"), f"{result.averages['activity'].mean:.2f}"),
        )


if __name__ == "__main__":
    run_parts(__doc__, saturation, walls, taylor_green, edge, edge_meshes)
