"""What a run and the studies of a case give."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import plots
from .calls import Result
from .extras import extra
from .history import History, Traces

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure


class Average(NamedTuple):
    """A mean over time: a float for a diagnostic, and an array for a profile or a spectrum."""

    mean: Any
    error: Any
    """The standard error, which allows for the correlation of the samples."""
    correlation_time: float
    verdict: str
    """For a diagnostic: "settled", "drifting" or "too short"."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RunResult(Result):
    """A run that has finished."""

    final: dict[str, np.ndarray]
    """The last fields, with those that are derived."""
    summary: dict[str, Any]
    """What `<case>_summary.json` holds, such as "steps", "time" and "diagnostics"."""
    profiles: dict[str, np.ndarray]
    """The last of each."""
    averages: dict[str, Average]
    """If the deck sets time.average_after: of each diagnostic, each profile, and any "spectrum_" and a field."""
    wavenumbers: np.ndarray
    """Where those spectra lie."""
    _history: History
    _traces: Traces

    @functools.cached_property
    def traces(self) -> "xarray.Dataset":
        """The diagnostics, profiles and spectra at each sample. It needs xarray, and SciPy or netCDF4."""
        dataset: xarray.Dataset = self._traces.dataset()
        return dataset

    @functools.cached_property
    def history(self) -> "xarray.Dataset":
        """The fields, the profiles and the diagnostics at each frame, in memory. It needs xarray."""
        dataset: xarray.Dataset = self._history.dataset()
        return dataset

    def plot(self) -> "Figure":
        """The last fields, with matplotlib."""
        return plots.fields({name: x for name, x in self.final.items() if np.isrealobj(x)}, self._history.coordinates)

    def plot_traces(self) -> "Figure":
        """The diagnostics against time, with matplotlib."""
        return plots.traces(*self._history.traces())


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class GradResult(Result):
    """A diagnostic and its derivatives."""

    value: float
    derivatives: dict[str, Any]
    """A float for each number, and an array for each initial field."""
    diagnostics: dict[str, float]
    """Of the last state."""
    is_chaotic: bool
    """Whether the derivatives hold only for changes far below a percent."""
    value_error: float
    errors: dict[str, float]
    """The standard error of each derivative. These and `value_error` are only for those that come from an ensemble."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class FitResult(Result):
    """The best point of a fit."""

    values: dict[str, Any]
    """A float for each free number, and an array for each free field."""
    loss: float
    losses: np.ndarray
    """At the start, and after each iteration."""
    diagnostics: dict[str, float]
    """Of the last state, at the best point."""
    stopped_because: str
    chi_squared: float | None = None
    """This and the rest are None or empty if the text says that there are no uncertainties."""
    degrees_of_freedom: int | None = None
    estimated_sigmas: dict[str, float] = dataclasses.field(default_factory=dict)
    """From the residuals, for each target that the deck gives no sigma."""
    uncertainties: dict[str, Any] = dataclasses.field(default_factory=dict)
    """Standard ones, for each of `values`. One is infinite where the targets do not determine it."""
    numbers: list[str] = dataclasses.field(default_factory=list)
    """The free numbers, in the order of the rows and columns of `covariance` and `correlations`."""
    covariance: np.ndarray | None = None
    correlations: np.ndarray | None = None

    def plot(self) -> "Figure":
        """The loss at each iteration, with matplotlib."""
        return plots.losses(self.losses, "iteration")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ModesResult(Result):
    """The leading eigenvalues of a case, and their modes."""

    eigenvalues: np.ndarray
    """By falling real part."""
    arrays: dict[str, np.ndarray]
    """What `<case>_modes.npz` holds: "mode_" and each field, and any "dispersion" with "kx" and so on."""


class Spread(NamedTuple):
    """What `uq` finds of one number. For a profile, each member starts with its axes."""

    value: Any
    derivatives: np.ndarray
    """By each uncertain input. These and `linear_sigma` are NaN where they would mislead."""
    linear_sigma: Any
    samples: np.ndarray
    mean: Any
    mean_error: Any
    """The standard error of the samples' `mean`, as `sigma_error` is that of their `sigma`."""
    sigma: Any
    sigma_error: Any


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class UqResult(Result):
    """How uncertain some results are."""

    inputs: list[str]
    """The names of the uncertain numbers."""
    spreads: dict[str, Spread]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ScanResult(Result):
    """A run for each combination of some values."""

    variables: dict[str, np.ndarray]
    """What `<case>_scan.nc` holds. The first axes of a result are those of the varied numbers."""
    axes: dict[str, list[str]]
    """Of each variable."""
    failures: list[str]
    """Why each case failed, or an empty text. The last number varies fastest."""

    @functools.cached_property
    def dataset(self) -> "xarray.Dataset":
        """The variables, with the varied numbers as coordinates. It needs xarray."""
        labelled = {name: (self.axes[name], values) for name, values in self.variables.items()}
        dataset: xarray.Dataset = extra("xarray", "a scan's dataset").Dataset(labelled)
        return dataset
