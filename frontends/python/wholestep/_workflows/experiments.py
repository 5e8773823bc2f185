"""The workflows of an electron diffraction experiment, which is a folder that holds experiment.yaml."""

import functools
import json
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arguments import as_tensor
from .._errors import InputError
from .._program import compile
from .._tensor import Tensor
from .calls import Result, WorkflowOptions, WorkflowWarning, call
from .experiment_results import (
    Alignment,
    ConvergeResult,
    HandResult,
    InferResult,
    PreprocessResult,
    RefineResult,
    SimulateResult,
    Structure,
    Uncertainties,
)
from .overrides import overrides

Folder: TypeAlias = str | os.PathLike[str]
Keys: TypeAlias = Mapping[str, Any] | None
Precision: TypeAlias = Literal["float32", "float64"]


def _load(folder: Folder, set: Keys, precision: Precision, with_data: bool = True) -> _core.Experiment:
    if precision not in ("float32", "float64", np.float32, np.float64):
        raise InputError(f"precision cannot be {precision!r}; it takes float32 or float64")
    return _core.load_experiment(os.fspath(folder), overrides(set), precision, with_data)


def _structure(found: dict[str, Any]) -> Structure:
    def column(name: str) -> list[Any]:
        return [site[name] for site in found["sites"]]

    return Structure(
        np.array(found["lengths"] + found["angles"]),
        column("label"),
        column("element"),
        np.array(column("position")),
        np.array(column("occupancy")),
        np.array(column("u_iso")),
        np.array([u or [np.nan] * 6 for u in column("u_aniso")]),
        np.array([rotation for rotation, _ in found["operators"]]),
        np.array([translation for _, translation in found["operators"]]),
    )


def _table(rows: list[tuple[Any, ...]], *reals: str) -> np.ndarray:
    return np.array(rows, [(name, int) for name in ("rotation", "h", "k", "l")] + [(name, float) for name in reals])


def _scored(found: dict[str, Any]) -> dict[str, Any]:
    (file,) = (file for file in found["files"] if file.name.endswith("scores.json"))
    return found | {
        "scores": json.loads(file.read_bytes()),
        "structure": _structure(found["structure"]),
        "intensities": _table(found["intensities"], "observed", "sigma", "calculated"),
    }


def _aligned(found: dict[str, Any]) -> dict[str, Any]:
    rows = found["alignments"]
    return found | {"alignments": [Alignment(i, np.array(matrix), np.array(depths)) for i, matrix, depths in rows]}


def validate(
    folder: Folder, *, set: Keys = None, precision: Precision = "float32", **options: Unpack[WorkflowOptions]
) -> Result:
    """Checks an experiment's settings, structure and data. See `refine` for the arguments."""
    return Result(**call(_load(folder, set, precision).validate, options))


def converge(
    folder: Folder,
    *,
    rotations: Sequence[int] = (),
    tolerance: float = 0.005,
    set: Keys = None,
    precision: Precision = "float32",
    **options: Unpack[WorkflowOptions],
) -> ConvergeResult:
    """Finds how many beams and tilts are enough, so that more change R_obs by less than `tolerance`.

    It compares these `rotations`, counted from 0, or else the first of each data file.
    """
    experiment = _load(folder, set, precision)
    return ConvergeResult(**call(functools.partial(experiment.converge, list(rotations), tolerance), options))


def preprocess(
    folder: Folder, *, set: Keys = None, precision: Precision = "float32", **options: Unpack[WorkflowOptions]
) -> PreprocessResult:
    """Fits each rotation's thickness and orientation, as the settings ask. `infer` and `refine` reuse the result."""
    found = call(_load(folder, set, precision).preprocess, options)
    return PreprocessResult(**_aligned(found))


def infer(
    folder: Folder, *, set: Keys = None, precision: Precision = "float32", **options: Unpack[WorkflowOptions]
) -> InferResult:
    """Scores the starting structure against the data. The result has that structure as its file states it."""
    experiment = _load(folder, set, precision)
    return InferResult(**_scored(call(experiment.infer, options) | {"structure": experiment.structure}))


def refine(
    folder: Folder, *, set: Keys = None, precision: Precision = "float32", **options: Unpack[WorkflowOptions]
) -> RefineResult:
    """Refines the structure against the data, and writes the command's files. See `WorkflowOptions`.

    `set` overrides keys of experiment.yaml, as in {"refinement.steps": 5}. `precision` is that of the propagation.
    Ctrl-C stops it cleanly, and the same call then goes on.
    """
    found = _aligned(_scored(call(_load(folder, set, precision).refine, options)))
    rows, losses = found.pop("uncertainties"), np.array(found.pop("losses"))
    uncertainties = Uncertainties(*map(np.array, zip(*rows, strict=True))) if rows else None
    return RefineResult(**found, uncertainties=uncertainties, losses=losses)


def hand(
    folder: Folder, *, set: Keys = None, precision: Precision = "float32", **options: Unpack[WorkflowOptions]
) -> HandResult:
    """Refines the structure and its inverse alike, and says which the data prefer. See `refine` for the arguments."""
    found = call(_load(folder, set, precision).hand, options)
    return HandResult(**found, test=json.loads(found["files"][0].read_bytes()))


class IntensityFunction:
    """The scored intensities of an experiment, as a function of its parameters, for a loss of your own.

    It takes a vector like `start`, and gives an intensity for each of the `reflections`, with no scale. It can be
    compiled and differentiated as any function of tensors. The beams are those of the `alignments`, such as a result's,
    or else of the nominal ones. See `refine` for the other arguments.
    """

    names: list[str]
    """Of the parameters, which are those of least squares, such as "O1 x". Any turns come last, in degrees."""
    start: np.ndarray
    reflections: np.ndarray
    """A record for each: rotation, h, k, l, observed, sigma, and calculated at the start."""

    def __init__(
        self,
        folder: Folder,
        *,
        alignments: Sequence[Alignment] = (),
        set: Keys = None,
        precision: Precision = "float32",
    ) -> None:
        rows = [(rotation, np.asarray(w).tolist(), np.asarray(t).tolist()) for rotation, w, t in alignments]
        self._function, messages = _load(folder, set, precision).intensity_function(rows)
        for message in messages:
            warnings.warn(message, WorkflowWarning, stacklevel=2)
        self._program = compile(lambda parameters: self._function.record(parameters.astype(np.float64)))
        self.names = self._function.names
        self.start = np.array(self._function.start)
        self.reflections = _table(self._function.reflections, "observed", "sigma", "calculated")

    def __call__(self, parameters: ArrayLike) -> Tensor:
        intensities: Tensor = self._program(as_tensor(parameters))
        return intensities

    def structure(self, parameters: ArrayLike) -> Structure:
        """The crystal that they describe."""
        return _structure(self._function.structure(np.ravel(np.asarray(parameters, float)).tolist()))


def simulate(
    folder: Folder,
    *,
    frames: int | None = None,
    step: float | None = None,
    range: float | None = None,
    precession: float | None = None,
    voltage: float | None = None,
    wavelength: float | None = None,
    dstar_max: float | None = None,
    seed: int = 1,
    peak_counts: float = 1e4,
    noise: bool = True,
    set: Keys = None,
    precision: Precision = "float32",
    **options: Unpack[WorkflowOptions],
) -> SimulateResult:
    """Writes synthetic data for the structure, in the data's frames or in a new series.

    Any of these makes a new one: so many `frames`, a `step` apart in degrees, each over a `range` or a cone of
    `precession`, at a `voltage` in kV or a `wavelength` in Å. Reflections are listed out to `dstar_max`, and the
    strongest has `peak_counts`, which sets the counting `noise`.
    """
    series = _core.FrameSeries(frames, step, range, precession, voltage, wavelength)
    request = _core.SimulationRequest(series, dstar_max, seed, peak_counts, noise)
    experiment = _load(folder, set, precision, with_data=False)
    found = call(functools.partial(experiment.simulate, request), options)
    table = _table(found.pop("intensities"), "intensity", "sigma")
    return SimulateResult(**found, structure=_structure(experiment.structure), intensities=table)
