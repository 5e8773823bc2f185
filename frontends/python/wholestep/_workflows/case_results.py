"""What a run and the studies of a case give."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import plots
from .calls import Result
from .history import History

if TYPE_CHECKING:
    import xarray
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RunResult(Result):
    """A run that has finished."""

    final: dict[str, np.ndarray]
    """The last fields, with those that are derived."""
    summary: dict[str, Any]
    """What `<case>_summary.json` holds, such as "steps", "time" and "diagnostics"."""
    _history: History

    @functools.cached_property
    def history(self) -> "xarray.Dataset":
        """The fields and the diagnostics at each frame, in memory. It needs xarray."""
        dataset: xarray.Dataset = self._history.dataset()
        return dataset

    def plot(self) -> "Figure":
        """The last fields, with matplotlib."""
        return plots.fields(self.final, self._history.coordinates)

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

    def plot(self) -> "Figure":
        """The loss at each iteration, with matplotlib."""
        return plots.losses(self.losses, "iteration")


class Spread(NamedTuple):
    """What `uq` finds of one number. For a profile, each member has a first axis along it."""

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
