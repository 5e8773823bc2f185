"""Times written equations: beside the shipped models and py-pde, on stiff problems, and from a cold start.

All run in float64. The sides take turns, and each figure is the best call.
"""

import tempfile
import time
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pde
import wholestep as ws
from _process import PROGRAMS, ROOT, execute
from _table import heading, row
from _turns import Side, checked_difference, parse_arguments, take_turns
from numpy.typing import NDArray

STEPS = 100
Fields = dict[str, NDArray[np.float64]]


def example(name: str, **tables: dict[str, Any]) -> dict[str, Any]:
    deck = tomllib.loads((ROOT / f"examples/{name}.toml").read_text())
    return {key: table for key, table in deck.items() if key != "output"} | tables


def timed(work: Callable[[], Any]) -> Side:
    """The result is the sum of the squares of what the work gives."""

    def call() -> tuple[float, float]:
        began = time.perf_counter()
        values = work()
        return time.perf_counter() - began, float(np.sum(np.square(values)))

    return Side(call, compile_seconds=call()[0])


def our_side(deck: dict[str, Any], field: str, start: Fields | None = None) -> Side:
    case = ws.load({key: table for key, table in deck.items() if key != "fields"} if start else deck, fields=start)
    return timed(lambda: np.asarray(case.rollout(of=field)[field]))


def compare(name: str, peer: str, theirs: Side, ours: Side, rounds: int, tolerance: float) -> None:
    take_turns(rounds, theirs, ours)
    difference = checked_difference(name, ours.result, theirs.result, tolerance)
    times = (f"{1e3 * side.best_seconds / STEPS:.3f}" for side in (theirs, ours))
    row(name, peer, *times, f"{theirs.best_seconds / ours.best_seconds:.2f}", f"{difference:.0e}")


def shipped(rounds: int) -> None:
    for name, shape in [("two-field", (64, 32, 16)), ("four-field", (24, 32, 8))]:
        mesh = dict(zip(("nx", "ny", "nz"), shape, strict=True))
        text = example(name, mesh=mesh, time={"dt": 1e-3, "steps": STEPS, "method": "rk4"})
        own = {key: text[key] for key in ("mesh", "geometry", "parameters", "fields", "time")}
        theirs = our_side(own | {"model": {"kind": name}}, "n")
        compare(f"{name}, {' x '.join(map(str, shape))}", "C++", theirs, our_side(text, "n"), rounds, 1e-10)


def py_pde(rounds: int) -> None:
    """Both take steps of RK4 on the same stencil. py-pde's compiled stepper is made once."""
    for size in (256, 512):
        x, y = np.meshgrid(*[np.arange(size) + 0.5] * 2, indexing="ij")
        spot = 0.25 * np.exp(-((x - 100) ** 2 + (y - 120) ** 2) / 200)
        grid = pde.CartesianGrid([(0, size)] * 2, size, periodic=True)
        start = pde.FieldCollection([pde.ScalarField(grid, 1 - 2 * spot), pde.ScalarField(grid, spot)])
        equations = pde.PDE({"a": "0.16*laplace(a) - a*b**2 + 0.035*(1 - a)", "b": "0.08*laplace(b) + a*b**2 - 0.1*b"})
        stepper = pde.RungeKuttaSolver(equations, backend="numba", adaptive=False).make_stepper(start, dt=1.0)

        def steps(stepper: Any = stepper, start: Any = start) -> Any:
            state = start.copy()
            stepper(state, 0.0, float(STEPS))
            return state[1].data

        mesh = {"nx": size, "ny": size, "lx": size, "ly": size}
        deck = example("gray_scott", mesh=mesh, time={"dt": 1.0, "steps": STEPS})
        ours = our_side(deck, "b", {"a": 1 - 2 * spot, "b": spot})
        compare(f"gray_scott, {size} x {size}", "py-pde", timed(steps), ours, rounds, 1e-12)


def cold_starts(rounds: int) -> None:
    heading("From a new equation to the end of its first step", "Seconds")
    for name in (
        "kuramoto_sivashinsky",
        "gray_scott",
        "hasegawa-wakatani",
        "rayleigh_benard",
        "cavity",
        "taylor_green",
        "two-field",
        "blob",
        "four-field",
    ):
        seconds = []
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as folder:
                words = [str(PROGRAMS / "wholestep"), "run", str(ROOT / f"examples/{name}.toml"), "--quiet"]
                seconds.append(execute([*words, "--set", "time.steps=1", "--set", "output.plots=false"], Path(folder)))
        row(name, f"{min(seconds):.2f}")


def last_values(case: ws.Case, field: str) -> Any:
    return np.asarray(case.rollout(of=field)[field])


def stiff(rounds: int) -> None:
    grid = {"kind": "equations", "space": "grid"}
    chemistry = {"a": "-0.04*a + 1e4*b*c", "b": "0.04*a - 1e4*b*c - 3e7*b^2", "c": "3e7*b^2"}
    robertson = {"model": grid, "mesh": {"nx": 1}, "equations": chemistry, "fields": {"a": {"function": 1}}}
    conduction = {"model": grid, "mesh": {"nx": 1000, "lx": 1}, "equations": {"T": "diffuse(T^2.5, T)"}}
    conduction |= {
        "boundaries": {"T": {"x_low": {"flux": 10}, "x_high": {"dirichlet": 0.1}}},
        "fields": {"T": {"function": 0.1}},
    }
    cases = {
        "Robertson's chemistry to t = 1e5": (ws.load(robertson | {"time": {"dt": 1e5, "steps": 1}}), "a"),
        "Conduction in 1,000 cells, in time": (ws.load(conduction | {"time": {"dt": 1, "steps": 10}}), "T"),
        "The same by Newton's method": (ws.load(conduction).at_steady_state(), "T"),
    }
    heading("Stiff problem", "Milliseconds", "First call (s)")
    for name, (case, field) in cases.items():
        side = timed(partial(last_values, case, field))
        take_turns(rounds, side)
        row(name, f"{1e3 * side.best_seconds:.1f}", f"{side.compile_seconds:.1f}")


PARTS = {"shipped": shipped, "py-pde": py_pde, "stiff": stiff, "cold": cold_starts}


def main() -> None:
    names, rounds = parse_arguments(__doc__, PARTS, rounds=3)
    heading("Equations", "Peer", "Its step (ms)", "As text (ms)", "Ratio", "Difference")
    for name in names:
        PARTS[name](rounds)


if __name__ == "__main__":
    main()
