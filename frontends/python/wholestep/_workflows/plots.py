"""First looks at results, for a notebook. The pictures in the output folder do not come from here."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .extras import extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _panels(count: int) -> tuple["Figure", list[Any]]:
    columns = min(count, 3)
    rows = math.ceil(count / columns)
    figure = extra("matplotlib.pyplot", "a plot").figure(figsize=(4.2 * columns, 3.4 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def fields(values: Mapping[str, np.ndarray], coordinates: Mapping[str, np.ndarray]) -> "Figure":
    """Over the two longest axes, halfway along any other."""
    long_axes = sorted((name for name in coordinates if coordinates[name].size > 1), key=lambda n: -coordinates[n].size)
    shown = [name for name in coordinates if name in long_axes[:2]] or list(coordinates)[:1]
    cut = tuple(slice(None) if name in shown else points.size // 2 for name, points in coordinates.items())
    figure, panels = _panels(len(values))
    for panel, (name, field) in zip(panels, values.items(), strict=True):
        panel.set(title=name, xlabel=shown[0])
        if len(shown) == 1:
            panel.plot(coordinates[shown[0]], field[cut])
        else:
            panel.set(ylabel=shown[1])
            figure.colorbar(panel.pcolormesh(*(coordinates[axis] for axis in shown), field[cut].T))
    return figure


def traces(time: Sequence[float], values: Mapping[str, Sequence[float]]) -> "Figure":
    figure, panels = _panels(len(values))
    for panel, (name, trace) in zip(panels, values.items(), strict=True):
        panel.plot(time, trace)
        panel.set(title=name, xlabel="time")
    return figure


def losses(values: np.ndarray, unit: str) -> "Figure":
    figure, (panel,) = _panels(1)
    panel.plot(values, marker=".")
    panel.set(xlabel=unit, ylabel="loss", yscale="log" if np.any(values > 0) else "linear")
    return figure


def intensities(table: np.ndarray) -> "Figure":
    """As square roots, so that weak reflections show."""
    figure, (panel,) = _panels(1)
    panel.plot(*(np.sqrt(np.maximum(table[name], 0)) for name in ("observed", "calculated")), ".", markersize=3)
    panel.axline((0, 0), slope=1, color="grey", linewidth=1)
    panel.set(xlabel="√ observed", ylabel="√ calculated")
    return figure
