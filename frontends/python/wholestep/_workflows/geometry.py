"""What a file of magnetic geometry holds."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from typing import Unpack

import numpy as np

from .. import _core
from .calls import Result, WorkflowOptions, call


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class GeometryResult(Result):
    """Lengths are in metres, and places are (R, Z) at phi = 0."""

    axis: np.ndarray
    volume: float
    """Within the last closed surface."""
    flux: np.ndarray
    """The file's own normalised flux, for each closed line."""
    iota: np.ndarray
    x_points: np.ndarray
    """A row for each, the nearest to the separatrix first."""
    open_radius: np.ndarray
    """The R at which each open line is level with the axis."""
    connection_length: np.ndarray


def geometry(
    file: str | os.PathLike[str], *, currents: Sequence[float] = (), **options: Unpack[WorkflowOptions]
) -> GeometryResult:
    """Traces and draws a G-EQDSK, VMEC or coils file. `currents` are those of the groups in an mgrid file."""
    found = call(functools.partial(_core.geometry, os.fspath(file), [float(each) for each in currents]), options)
    lists = {name: np.array(found[name]) for name in ("axis", "flux", "iota", "open_radius", "connection_length")}
    found.update(lists, x_points=np.reshape(found["x_points"], (-1, 2)))
    return GeometryResult(**found)
