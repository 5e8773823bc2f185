"""Derivatives in space: by Fourier modes in a periodic box, and by finite differences between cells.

Face m lies between cells m - 1 and m. An axis of n cells has n + 1 faces if it ends in walls, and n if it is periodic.
"""

import dataclasses
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._arguments import Integers, choice, integers
from ._eager import compiled_if_large
from ._tensor import Tensor


class SpectralGrid:
    """A periodic box of any number of axes, for real fields held as Fourier modes.

    Only the band 3|m| < n of each axis is stored, so a product that is formed on the grid comes back free of aliasing.
    Modes are amplitudes: f(x) = sum of f_m exp(i k x), with k = 2 pi m / length. The last axis holds m = 0, 1, ..., M
    and the others 0, 1, ..., M, -M, ..., -1. A field may have leading axes, which are a batch.
    """

    def __init__(self, shape: Integers, lengths: float | Sequence[float], dtype: DTypeLike = np.float64) -> None:
        self.shape = integers(shape)
        self.lengths = tuple(map(float, np.ravel(lengths) if np.ndim(lengths) else np.full(len(self.shape), lengths)))
        self.dtype = np.dtype(dtype)
        self._grid = _core.SpectralGrid(self.shape, self.lengths, dtype)
        self.spectral_shape = tuple(self._grid.spectral_shape())
        self._cost = math.prod(self.shape) * sum(self.shape)

    def __repr__(self) -> str:
        return f"SpectralGrid({self.shape}, {self.lengths}, {self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        return SpectralGrid, (self.shape, self.lengths, self.dtype)

    def coordinate(self, axis: int) -> Tensor:
        """i * length / n along one axis, shaped to broadcast against a field on the grid."""
        return self._grid.coordinate(axis)

    def wavenumber(self, axis: int) -> Tensor:
        """k along one axis, shaped to broadcast against modes."""
        return self._grid.wavenumber(axis)

    def k_squared(self) -> Tensor:
        """|k|² for each mode."""
        return self._grid.k_squared()

    def to_spectral(self, field: ArrayLike) -> Tensor:
        """The modes in the band of a field on the grid."""
        return compiled_if_large(self._cost, lambda: self._grid.to_spectral(field))

    def to_real(self, modes: ArrayLike) -> Tensor:
        """The field on the grid."""
        return compiled_if_large(self._cost, lambda: self._grid.to_real(modes))

    def derivative(self, modes: ArrayLike, axis: int) -> Tensor:
        """The modes of the derivative along an axis."""
        return self._grid.derivative(modes, axis)

    def ddx(self, modes: ArrayLike) -> Tensor:
        """The modes of the derivative along the first axis."""
        return self.derivative(modes, 0)

    def ddy(self, modes: ArrayLike) -> Tensor:
        """The modes of the derivative along the second axis."""
        return self.derivative(modes, 1)

    def laplacian(self, modes: ArrayLike) -> Tensor:
        """The modes of the Laplacian."""
        return self._grid.laplacian(modes)

    def inverse_laplacian(self, modes: ArrayLike) -> Tensor:
        """The modes of the solution of Poisson's equation whose mean is zero."""
        return self._grid.inverse_laplacian(modes)


@dataclasses.dataclass(frozen=True)
class Boundary:
    """One end of an axis. The value broadcasts against one layer of cells.

    It is the field's on the wall for "dirichlet", the outward slope for "neumann", and the flux along the axis for
    "flux". With "free" there is no condition, and differences are one-sided.
    """

    kind: Literal["periodic", "dirichlet", "neumann", "flux", "free"] = "periodic"
    value: ArrayLike = 0.0


@dataclasses.dataclass(frozen=True)
class GridAxis:
    """One direction of a grid. It needs at least three cells between walls, and both ends or neither are periodic."""

    axis: int = 0
    spacing: ArrayLike = 1.0
    low: Boundary = Boundary()
    high: Boundary = Boundary()


def _bound(along: GridAxis) -> "_core.GridAxis":
    if not isinstance(along, GridAxis) or not isinstance(along.low, Boundary) or not isinstance(along.high, Boundary):
        raise TypeError("a difference is along a GridAxis, which has a Boundary at each end")
    low, high = (choice(_core.BoundaryKind, end.kind, "the kind of a Boundary") for end in (along.low, along.high))
    return _core.GridAxis(operator.index(along.axis), along.spacing, low, along.low.value, high, along.high.value)


def centred_difference(f: ArrayLike, along: GridAxis) -> Tensor:
    """The slope at each centre, (f[i + 1] - f[i - 1]) / 2h."""
    return _core.centred_difference(f, _bound(along))


def face_mean(f: ArrayLike, along: GridAxis) -> Tensor:
    """The value on each face, (f[m - 1] + f[m]) / 2."""
    return _core.face_mean(f, _bound(along))


def face_difference(f: ArrayLike, along: GridAxis) -> Tensor:
    """The slope on each face, (f[m] - f[m - 1]) / h."""
    return _core.face_difference(f, _bound(along))


def flux_divergence(flux: ArrayLike, along: GridAxis) -> Tensor:
    """At each centre, (flux[i + 1] - flux[i]) / h. On a "flux" boundary its value takes the place of the wall's."""
    return _core.flux_divergence(flux, _bound(along))
