"""What the workflows of electron diffraction give. Lengths are in Å, and angles in degrees."""

import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import plots
from .calls import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Structure(NamedTuple):
    """A crystal, with a row for each site of the asymmetric unit."""

    cell: np.ndarray
    """a, b, c, α, β and γ."""
    labels: list[str]
    elements: list[str]
    positions: np.ndarray
    """In fractional coordinates."""
    occupancies: np.ndarray
    u_iso: np.ndarray
    """For an anisotropic site of a refined structure, this is U_eq."""
    u_aniso: np.ndarray
    """U11, U22, U33, U12, U13 and U23, or NaN for an isotropic site."""
    rotations: np.ndarray
    """Of each symmetry operator, x' = rotation @ x + translation."""
    translations: np.ndarray


class Uncertainties(NamedTuple):
    """The standard uncertainties of a structure's members of these names. What is fixed has 0."""

    positions: np.ndarray
    occupancies: np.ndarray
    u_iso: np.ndarray
    u_aniso: np.ndarray


class Alignment(NamedTuple):
    """How the crystal lay in one rotation."""

    rotation: int
    orientation: np.ndarray
    thicknesses: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class InferResult(Result):
    """How well a structure fits the data."""

    scores: dict[str, Any]
    """What scores.json holds, such as scores["pooled"]["r_obs"]. A figure that the data do not define is None."""
    structure: Structure
    intensities: np.ndarray
    """A record for each scored reflection: rotation, h, k, l, observed, sigma and calculated."""

    def plot(self) -> "Figure":
        """The calculated intensities against the observed, with matplotlib."""
        return plots.intensities(self.intensities)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RefineResult(InferResult):
    """The same for a refined structure."""

    uncertainties: Uncertainties | None
    """From least squares only."""
    losses: np.ndarray
    """At the start, and after each step."""
    alignments: list[Alignment]
    """With the refined orientations. A thickness that was refined is in the scores, and not here."""

    def plot_losses(self) -> "Figure":
        """The loss at each step, with matplotlib."""
        return plots.losses(self.losses, "step")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class HandResult(Result):
    """The absolute structure."""

    test: dict[str, Any]
    """What absolute_structure.json holds, such as test["hand"] and test["all"]["z_score"]."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SimulateResult(Result):
    """Synthetic data."""

    structure: Structure
    intensities: np.ndarray
    """A record for each reflection: rotation, h, k, l, intensity and sigma."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PreprocessResult(Result):
    """The orientation and the thickness of each rotation."""

    alignments: list[Alignment]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ConvergeResult(Result):
    """The values of these keys of `blochwave` beyond which the intensities stop changing."""

    g_max: float
    sg_max: float
    rocking_curve_sampling: int
