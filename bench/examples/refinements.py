"""Refines measured crystals from rough models with default settings, and checks the standard uncertainties.

WHOLESTEP_SHARED names the folder whose data/bloch holds the crystals.
"""

import json
import shutil
import timeit
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import gemmi
import numpy as np
import wholestep as ws
from _examples import run_parts
from _process import NOTING_PEAK, PROGRAMS, ROOT, SHARED, execute, take_peak
from _table import heading, row

SHIFT, U_ISO = 0.1, 0.015
STARTS, SIMULATIONS = 3, 100


def first_structure(file: Path) -> Any:
    blocks = gemmi.cif.read(str(file))
    return gemmi.make_small_structure_from_block(next(b for b in blocks if b.find_values("_atom_site_fract_x")))


def published(crystal: str) -> Any:
    return first_structure(SHARED / f"data/bloch/{crystal}/jana2006_{crystal}.cif")


def rough_experiment(crystal: str, seed: int) -> Path:
    """Every atom of these crystals is on a general position, so each may move in any direction."""
    structure, random = published(crystal), np.random.default_rng(seed)
    for site in structure.sites:
        direction = random.normal(size=3)
        site.fract += structure.cell.fractionalize(gemmi.Position(*(SHIFT * direction / np.linalg.norm(direction))))
        site.u_iso, site.aniso = U_ISO, gemmi.SMat33d(0, 0, 0, 0, 0, 0)
    folder = Path(f"{crystal}_{seed}").resolve()
    folder.mkdir()
    block = structure.make_cif_block()
    block.set_mmcif_category("_space_group_symop", {"operation_xyz": structure.symops})
    (folder / "model.cif").write_text(block.as_string().replace("_symop.", "_symop_"))
    shutil.copyfile(SHARED / f"data/bloch/{crystal}/pets2_{crystal}.cif_pets", folder / "frames.cif_pets")
    (folder / "experiment.yaml").write_text("name: rough\ninputs: {structure: model.cif, exp_data: frames.cif_pets}")
    return folder


def furthest_atom(refined: Any, reference: Any) -> float:
    """In Å, of those that are not hydrogen."""
    pairs = zip(refined.sites, reference.sites, strict=True)
    return float(max(refined.cell.orthogonalize(a.fract - b.fract).length() for a, b in pairs if a.element.name != "H"))


def refine(title: str, experiment: Path, reference: Any) -> None:
    words = [*NOTING_PEAK, str(PROGRAMS / "wholestep"), "refine", str(experiment), "--output-dir", "out", "--overwrite"]
    seconds = execute(words, Path.cwd())
    scores = json.loads(Path("out/scores.json").read_text())
    row(
        *(title, f"{scores['start']['pooled']['r_obs']:.4f}", f"{scores['pooled']['r_obs']:.4f}"),
        str(scores["pooled"]["reflections"]),
        f"{furthest_atom(first_structure(Path('out/refined_structure.cif')), reference):.3f}",
        *(f"{scores['rotations'][0]['thickness']:.0f}", f"{seconds:.1f}", f"{take_peak(Path.cwd()):.0f}"),
    )


def crystals() -> None:
    """The first start of each has an empty cache."""
    heading("Data", "R_obs at first", "R_obs", "Reflections", "Furthest (Å)", "Thickness (Å)", "Seconds", "Peak (MB)")
    refine("quartz", ROOT / "examples/quartz", first_structure(ROOT / "examples/quartz/quartz.cif"))
    for crystal in ("albite", "glycine"):
        shutil.rmtree("cache")
        for seed in range(STARTS):
            refine(f"{crystal}, start {seed}", rough_experiment(crystal, seed), published(crystal))


def own_loss() -> None:
    intensities = ws.IntensityFunction(SHARED / "data/bloch/albite")
    heading("IntensityFunction on albite, on one thread", "Seconds")
    for title, function in (("Value", intensities), ("Gradient", ws.grad(lambda x: intensities(x).sum()))):
        call = partial(ws.compile(function, threads=1), intensities.start)
        row(title, f"{min(timeit.repeat(call, number=1, repeat=4)):.3f}")


def uncertainties() -> None:
    folder = shutil.copytree(ROOT / "examples/quartz", Path("quartz"))
    truth = {"inputs.structure": "quartz.cif", "sample.thicknesses": 600}
    searches = {"preprocess": {"optimize_thickness": True, "optimize_orientation": True}}
    values, stated = [], []
    for seed in range(SIMULATIONS):
        data = ws.simulate(ROOT / "examples/quartz", seed=seed, set=truth, overwrite=True).files[0]
        shutil.copyfile(data, folder / "quartz_synthetic.cif_pets")
        result = ws.refine(folder, set=searches, output_dir="refined", overwrite=True)
        values.append(np.hstack([result.structure.positions, result.structure.u_aniso]))
        stated.append(np.hstack([result.uncertainties.positions, result.uncertainties.u_aniso]))
    mean = np.mean(stated, axis=0)
    ratios = mean[mean > 0] / np.std(values, axis=0, ddof=1)[mean > 0]
    heading(f"Stated uncertainty over the scatter of {SIMULATIONS} refinements", "Mean", "Least", "Greatest")
    row(f"{ratios.size} coordinates and Us", *(f"{x:.2f}" for x in (ratios.mean(), ratios.min(), ratios.max())))


if __name__ == "__main__":
    warnings.simplefilter("ignore", ws.WorkflowWarning)
    run_parts(__doc__, crystals, own_loss, uncertainties)
