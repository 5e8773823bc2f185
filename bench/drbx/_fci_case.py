"""The two-field and four-field benchmarks of DRBX, with its default geometries and parameters."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
from _command import Command, Field
from _peer_process import Peer

Shape: TypeAlias = tuple[int, int, int]

SOLVER_TOLERANCE = 5e-5


@dataclasses.dataclass(frozen=True)
class Model:
    kind: str
    geometry: str
    dt: float
    # The answers are compared after so many steps, and must then agree this well.
    checked_steps: int
    tolerance: float


TWO_FIELD = Model("two-field", "shifted-torus", dt=1e-3, checked_steps=11, tolerance=1e-10)
FOUR_FIELD = Model("four-field", "rotating-ellipse", dt=2e-3, checked_steps=5, tolerance=1e-4)


def parse_shape(text: str) -> Shape:
    nx, ny, nz = map(int, text.split("x"))
    return nx, ny, nz


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape))


def initial_fields(model: Model, shape: Shape) -> dict[str, Field]:
    i, j, k = np.ix_(*map(np.arange, shape))
    envelope = np.sin(np.pi * i / (shape[0] - 1))
    offset = 0.0 if model == TWO_FIELD else 0.5
    y, z = 2 * np.pi * (j + offset) / shape[1], 2 * np.pi * (k + offset) / shape[2]
    if model == TWO_FIELD:
        return {"n": 1 + 0.05 * envelope * np.cos(2 * y) * np.sin(z), "v": 0.02 * envelope * np.sin(y) * np.cos(2 * z)}
    random = np.random.default_rng(0)
    modes = ((2, 1), (3, 2), (4, 1), (5, 3))
    ripple = sum(random.uniform(0.5, 1) * np.cos(m * y + n * z + random.uniform(0, 2 * np.pi)) for m, n in modes)
    return {"n": 1 + 0.08 * envelope * ripple} | {name: np.zeros(shape) for name in ("w", "vi", "ve")}


def deck_in(folder: Path, model: Model, shape: Shape, scheme: str = "drbx") -> Command:
    fields = initial_fields(model, shape)
    np.savez(folder / "start.npz", allow_pickle=False, **fields)
    lines = [
        f'model = {{ kind = "{model.kind}", scheme = "{scheme}" }}',
        f'geometry.kind = "{model.geometry}"',
        f"mesh = {{ nx = {shape[0]}, ny = {shape[1]}, nz = {shape[2]} }}",
        f"time = {{ dt = {model.dt}, steps = 1 }}",
        *(f'fields.{name}.file = "start.npz"' for name in fields),
        *([f"solver.tolerance = {SOLVER_TOLERANCE}"] if model == FOUR_FIELD else []),
    ]
    return Command(folder, "\n".join(lines) + "\n")


@contextlib.contextmanager
def fresh_deck(model: Model, shape: Shape, scheme: str = "drbx") -> Iterator[Command]:
    with tempfile.TemporaryDirectory() as folder:
        yield deck_in(Path(folder), model, shape, scheme)


def fci_peer(model: Model, shape: Shape, variant: int, folder: Path, under: tuple[str, ...] = ()) -> Peer:
    """The variant is the number of shards for two-field, and the restart of GMRES for four-field."""
    words = ["_fci_peer.py", model.kind, shape_text(shape), str(variant)]
    return Peer(words, folder / f"peer_{variant}.npz", max(variant, 1) if model == TWO_FIELD else 1, under)
