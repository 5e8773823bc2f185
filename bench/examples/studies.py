"""Measures what the studies of the example decks find, whether their error bars hold, and what they cost."""

import re
import statistics
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import wholestep as ws
from _examples import example, run_parts, timed, with_error
from _process import PROGRAMS, ROOT, execute
from _table import heading, row

RUNS, FITS = 40, 100
NOISE = {"density": 0.05, "vorticity": 0.2}


def chaos() -> None:
    def value_and_slope(objective: str, steps: int) -> list[str]:
        case = example("sensitivity", {"time.steps": steps, "time.average_after": steps // 2})
        function = ws.value_and_grad(lambda kappa: case.rollout({"kappa": kappa}, of=objective)[objective])
        return [f"{float(x):.2g}" for x in ws.compile(function)(1.0)]

    heading("t", "flux", "Its derivative by κ", "average_flux, from t/2 on", "Its derivative by κ")
    for end in (10, 25, 50, 100, 200, 400):
        row(str(end), *value_and_slope("flux", 50 * end), *value_and_slope("average_flux", 50 * end))


def averages() -> None:
    found = example("transport").scan({"kappa": 1 + 1e-6 * np.arange(RUNS)}).variables
    heading(f"Of {RUNS} runs", "Scatter of the means", "Stated error, rms", "Called settled")
    for name in ("flux", "energy"):
        means, errors, settled = (found[f"average_{name}{suffix}"] for suffix in ("", "_error", "_settled"))
        row(name, f"{means.std(ddof=1):.2g}", f"{np.sqrt(np.mean(errors**2)):.2g}", f"{settled.sum():.0f}")


def sampling() -> None:
    def seconds(size: int, every: int, *, spectra: bool = False) -> float:
        keys = {"mesh.nx": size, "mesh.ny": size, "time.dt": 1e-5, "time.steps": 40_000_000 // size**2}
        case = example("hasegawa-wakatani", keys | {"output": {"every": 0, "trace_every": every, "spectra": spectra}})
        return min(timed(case.run, threads=1)[1] for _ in range(4))

    heading("Grid", "A sample every 10 steps adds", "With spectra")
    for size in (48, 256):
        plain = seconds(size, 0)
        row(f"{size}²", *(f"{seconds(size, 10, spectra=spectra) / plain - 1:.0%}" for spectra in (False, True)))


def sensitivity() -> None:
    heading("The slope of average_flux by κ", "Found", "Seconds")
    kappas = [0.9, 0.95, 1.05, 1.1]
    long = example("transport", {"time.steps": 405_000, "fields.density.noise.seed": 7, "output.spectra": False})
    scan, seconds = timed(long.scan, {"kappa": kappas})
    means, errors = (scan.variables[name] for name in ("average_flux", "average_flux_error"))
    line, covariance = np.polyfit(kappas, means, 1, w=1 / errors, cov="unscaled")
    row("scan", with_error(line[0], np.sqrt(covariance[0, 0])), f"{seconds:.0f}")
    for seed in range(1, 7):
        found, seconds = timed(example("transport", {"fields.density.noise.seed": seed}).grad, "average_flux", "kappa")
        row(f"grad, seed {seed}", with_error(found.derivatives["kappa"], found.errors["kappa"]), f"{seconds:.0f}")


def fits() -> None:
    small = {"mesh.nx": 16, "mesh.ny": 16, "time.steps": 100, "time.average_after": 0}
    truth = example("sensitivity", small).run().final
    names = ("alpha", "kappa", "nu")
    fit = {"method": "lm", "free": {name: {"min": 0} for name in names}}
    fit |= {"target": {field: {"file": str(Path("measured.npz").resolve())} for field in NOISE}}

    def fitted(seed: int, keys: dict[str, Any]) -> Any:
        random = np.random.default_rng(seed)
        measured: dict[str, Any] = {field: random.normal(truth[field], sigma) for field, sigma in NOISE.items()}
        np.savez("measured.npz", **measured)
        return example("sensitivity", small | {"fit": keys}).fit(overwrite=True)

    heading(f"Stated uncertainty over the scatter of {FITS} fits", *names, "Mean χ²", "Degrees of freedom")
    for title, keys in (("With fit.sigma", fit | {"sigma": NOISE}), ("Without", fit)):
        results = [fitted(seed, keys) for seed in range(FITS)]
        stated = np.mean([[each.uncertainties[name] for name in names] for each in results], axis=0)
        scatter = np.std([[each.values[name] for name in names] for each in results], axis=0, ddof=1)
        chi_squared = statistics.mean(each.chi_squared for each in results)
        row(title, *(f"{x:.2f}" for x in stated / scatter), f"{chi_squared:.0f}", str(results[0].degrees_of_freedom))


def diffusion() -> None:
    print(example("diffusion_sensitivity").grad("misfit", ["D", "height", "centre", "width"]).text)
    print(example("diffusion_uncertainty").uq().text)
    for settings in ({}, {"fit.method": "lm"}):
        print(example("diffusion_inverse_design", settings).fit(overwrite=True).text)


def exports() -> None:
    def milliseconds() -> float:
        execute([str(PROGRAMS / "run_exported"), "case.wsx"], Path.cwd())
        return float(re.findall(r"loaded in (\S+) ms", Path("stdout").read_text())[0])

    heading("An export of Hasegawa-Wakatani", "Size (kB)", "Opens in (ms)")
    for size, flags in ((64, []), (512, []), (64, ["--of", "energy", "--wrt", "kappa,density"])):
        words = [str(PROGRAMS / "wholestep"), "compile", str(ROOT / "examples/turbulence.toml"), *flags]
        execute([*words, f"--set=mesh.nx={size}", f"--set=mesh.ny={size}", "--export", "case.wsx"], Path.cwd())
        row(
            f"{'A gradient' if flags else 'A rollout'} at {size}²",
            f"{Path('case.wsx').stat().st_size / 1e3:.0f}",
            f"{statistics.median(milliseconds() for _ in range(21)):.1f}",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ws.WorkflowWarning)
    run_parts(__doc__, chaos, averages, sampling, sensitivity, fits, diffusion, exports)
