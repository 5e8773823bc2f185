"""A case from a deck: its run, its studies, and itself as a function of tensors."""

import functools
import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np

from .. import _core
from .._program import Program
from .._tensor import Tensor
from .calls import Frame, Result, WorkflowOptions, arrays, call, refuse_recording
from .case_results import Average, FitResult, GradResult, ModesResult, RunResult, ScanResult, Spread, UqResult
from .history import History, Traces
from .overrides import overrides

Deck: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Named: TypeAlias = Mapping[str, Any] | None


def _names(given: str | Sequence[str]) -> list[str]:
    return given.split(",") if isinstance(given, str) else list(given)


def _by_name(values: Named, what: str) -> dict[str, Any]:
    if values is not None and not (isinstance(values, Mapping) and all(isinstance(name, str) for name in values)):
        raise TypeError(f"{what} takes a dict of values by name, and not {type(values).__name__}")
    return {name: np.asarray(x) if isinstance(x, (list, tuple)) else x for name, x in (values or {}).items()}


def _number_or_array(tensor: Tensor) -> Any:
    array = np.array(tensor)
    return array if array.ndim else float(array)


def _numbers_and_arrays(tensors: dict[str, Tensor]) -> dict[str, Any]:
    return {name: _number_or_array(tensor) for name, tensor in tensors.items()}


def _scan_values(name: str, given: Any) -> list[float]:
    values = np.asarray(given)
    if values.ndim != 1 or values.dtype.kind not in "iuf":
        raise TypeError(f"vary takes a sequence of real numbers for {name}, and not {given!r}")
    return [float(value) for value in values]


def _spread(shape: list[int], points: list[dict[str, Any]]) -> Spread:
    columns = [np.array([point[member] for point in points]) for member in Spread._fields]
    return Spread._make(column.reshape(*shape, *column.shape[1:]) if shape else column[0] for column in columns)


class Case:
    """A model, its initial state, its time steps, its outputs and its studies, checked. It is made by `load`."""

    def __init__(self, loaded: _core.Case) -> None:
        self._case = loaded
        self._rollout = Program(self._record, static_argnames="of")

    def __repr__(self) -> str:
        mesh = " x ".join(str(points.size) for points in self.coordinates.values())
        return f"<Case {self.name}: {', '.join(self._case.field_names)} on {mesh}, {self.steps} steps of {self.dt:g}>"

    @property
    def name(self) -> str:
        """It starts the name of every output: the stem of the deck's file, or "case" for a dict."""
        return str(self._case.name)

    @property
    def deck(self) -> str:
        """As TOML, with overrides applied, defaults filled in and paths absolute."""
        return str(self._case.deck)

    @property
    def dt(self) -> float:
        """The time step."""
        return self._case.dt

    @property
    def steps(self) -> int:
        """How many steps a run takes."""
        return self._case.steps

    @property
    def parameters(self) -> dict[str, float]:
        """The values of the model's parameters."""
        return self._case.parameters

    @property
    def fields(self) -> dict[str, np.ndarray]:
        """The initial fields."""
        return arrays(self._function.initial_fields)

    @property
    def coordinates(self) -> dict[str, np.ndarray]:
        """The points along each axis of a field, in order."""
        return {name: np.array(points) for name, points in self._case.coordinates.items()}

    @functools.cached_property
    def _function(self) -> _core.CaseFunction:
        return _core.CaseFunction(self._case)

    def _record(self, numbers: Any, fields: Any, steps: list[Tensor], of: tuple[str, ...]) -> dict[str, Tensor]:
        results = self._function(list(numbers), list(numbers.values()), list(fields), list(fields.values()), steps, of)
        return dict(zip(of, results, strict=True))

    def rollout(
        self,
        parameters: Named = None,
        fields: Named = None,
        *,
        steps: Any = None,
        of: str | Sequence[str] | None = None,
    ) -> dict[str, Tensor]:
        """The last fields of a run, as a function that can be compiled, differentiated and batched. It writes no file.

        `parameters` and initial `fields` take the place of the deck's, by name; the first may hold any number that a
        study can vary. `of` names other results: fields, diagnostics, profiles, "average_" and a diagnostic or a
        profile, or "profile_" and a field. Unlike `run`, it does not watch for an instability.
        """
        results: dict[str, Tensor] = self._rollout(
            _by_name(parameters, "parameters"),
            _by_name(fields, "fields"),
            [] if steps is None else [steps],
            tuple(self._case.field_names if of is None else _names(of)),
        )
        return results

    def run(
        self, *, on_frame: Callable[[Frame], object] | None = None, **options: Unpack[WorkflowOptions]
    ) -> RunResult:
        """Runs the case. `on_frame` is given each state that goes into the history."""
        return self._result_of_run(call(self._case.run, options, on_frame))

    def steady(self, **options: Unpack[WorkflowOptions]) -> RunResult:
        """Finds a steady state by Newton's method, from the initial fields. The summary has its "residual"."""
        return self._result_of_run(call(self._case.steady, options))

    def at_steady_state(self) -> "Case":
        """The same case with Newton's method in place of its steps, for `rollout`, `grad`, `fit`, `scan` or `modes`."""
        return Case(self._case.at_steady_state())

    def modes(self, count: int = 6, **options: Unpack[WorkflowOptions]) -> ModesResult:
        """The leading eigenvalues and modes of the rates, linearised about the initial fields."""
        found = call(functools.partial(self._case.modes, count), options)
        found.update(eigenvalues=np.array(found["eigenvalues"]), arrays=arrays(found["arrays"]))
        return ModesResult(**found)

    def _result_of_run(self, found: dict[str, Any]) -> RunResult:
        last, name, file = found.pop("last"), found.pop("case"), found.pop("summary").absolute()
        # A deck in DRBX's format may ask for no summary, or for one with other keys.
        summary = {"case": name, "status": "finished", "steps": last["step"], "time": last["time"]}
        summary["diagnostics"] = last["diagnostics"]
        if file in found["files"]:
            summary |= json.loads(file.read_bytes())
        history = History(self._case, found.pop("history"), list(last["diagnostics"]))
        found.update(
            averages={
                name: Average(_number_or_array(mean), _number_or_array(error), *rest)
                for name, (mean, error, *rest) in found["averages"].items()
            },
            wavenumbers=np.array(found["wavenumbers"]),
            _traces=Traces(found.pop("traces")),
        )
        final = arrays(last["fields"])
        for each in self._case.complex_fields:
            if f"{each}_real" in final:
                final[each] = final[f"{each}_real"] + 1j * final[f"{each}_imag"]
        return RunResult(**found, final=final, profiles=arrays(last["profiles"]), summary=summary, _history=history)

    def grad(self, of: str, wrt: str | Sequence[str], **options: Unpack[WorkflowOptions]) -> GradResult:
        """Differentiates a diagnostic, "average_" and its name, or "misfit", by named numbers and initial fields."""
        found = call(functools.partial(self._case.grad, of, _names(wrt)), options)
        found["derivatives"] = _numbers_and_arrays(found["derivatives"])
        return GradResult(**found)

    def fit(self, **options: Unpack[WorkflowOptions]) -> FitResult:
        """Finds the inputs that meet the targets in the deck's [fit]."""
        found = call(self._case.fit, options)
        found.update(values=_numbers_and_arrays(found["values"]), losses=np.array(found["losses"]))
        if statistics := found.pop("statistics"):
            statistics["uncertainties"] = _numbers_and_arrays(statistics["uncertainties"])
            statistics |= arrays({name: statistics[name] for name in ("covariance", "correlations")})
        return FitResult(**found, **statistics)

    def uq(self, **options: Unpack[WorkflowOptions]) -> UqResult:
        """Carries the uncertainties in the deck's [uq] through the run."""
        found = call(self._case.uq, options)
        shapes = found.pop("shapes")
        found["spreads"] = {name: _spread(shapes[name], points) for name, points in found["spreads"].items()}
        return UqResult(**found)

    def scan(self, vary: Mapping[str, Any], **options: Unpack[WorkflowOptions]) -> ScanResult:
        """Runs the case for each combination of values, such as {"alpha": [0.1, 1, 5]}."""
        values = [_scan_values(name, given) for name, given in _by_name(vary, "vary").items()]
        found = call(functools.partial(self._case.scan, list(vary or {}), values), options)
        labelled = found.pop("variables")
        variables = arrays({name: tensor for name, (_, tensor) in labelled.items()})
        return ScanResult(**found, variables=variables, axes={name: axes for name, (axes, _) in labelled.items()})

    def inspect(self, **options: Unpack[WorkflowOptions]) -> Result:
        """Checks and compiles all that a run would. The text is the resolved deck, with its kernels and memory."""
        return Result(**call(self._case.inspect, options))


def load(deck: Deck, *, set: Named = None, fields: Named = None) -> Case:
    """Reads and checks a deck: a TOML file, or a dict of the same tables.

    `set` overrides keys, as in {"parameters.alpha": 2}. `fields` are arrays for initial fields that the deck omits.
    """
    refuse_recording("load")
    if not isinstance(deck, (str, os.PathLike, Mapping)):
        raise TypeError(f"a deck is the path of a TOML file, or a dict, and not {type(deck).__name__}")
    file, tables = (None, deck) if isinstance(deck, Mapping) else (deck, None)
    given = _by_name(fields, "fields")
    return Case(_core.load_case(file, overrides(tables) + overrides(set), list(given), list(given.values())))


def _as_case(deck: Deck | Case, set: Named, fields: Named) -> Case:
    if not isinstance(deck, Case):
        return load(deck, set=set, fields=fields)
    if set or fields:
        raise TypeError("a case never changes; give `set` and `fields` to load")
    return deck


def run(
    deck: Deck | Case,
    *,
    set: Named = None,
    fields: Named = None,
    on_frame: Callable[[Frame], object] | None = None,
    **options: Unpack[WorkflowOptions],
) -> RunResult:
    """Runs a deck, and writes the command's files. See `load` and `WorkflowOptions`.

    Ctrl-C stops it cleanly, and the same call then goes on. The results of another case are never replaced unasked.
    """
    return _as_case(deck, set, fields).run(on_frame=on_frame, **options)


def fit(deck: Deck | Case, *, set: Named = None, fields: Named = None, **options: Unpack[WorkflowOptions]) -> FitResult:
    """`load`, and then `Case.fit`."""
    return _as_case(deck, set, fields).fit(**options)


def uq(deck: Deck | Case, *, set: Named = None, fields: Named = None, **options: Unpack[WorkflowOptions]) -> UqResult:
    """`load`, and then `Case.uq`."""
    return _as_case(deck, set, fields).uq(**options)


def steady(
    deck: Deck | Case, *, set: Named = None, fields: Named = None, **options: Unpack[WorkflowOptions]
) -> RunResult:
    """`load`, and then `Case.steady`."""
    return _as_case(deck, set, fields).steady(**options)


def modes(
    deck: Deck | Case, count: int = 6, *, set: Named = None, fields: Named = None, **options: Unpack[WorkflowOptions]
) -> ModesResult:
    """`load`, and then `Case.modes`."""
    return _as_case(deck, set, fields).modes(count, **options)


def parameter_scan(
    deck: Deck | Case,
    vary: Mapping[str, Any],
    *,
    set: Named = None,
    fields: Named = None,
    **options: Unpack[WorkflowOptions],
) -> ScanResult:
    """`load`, and then `Case.scan`. The name `scan` is that of the loop."""
    return _as_case(deck, set, fields).scan(vary, **options)


def inspect(
    deck: Deck | Case, *, set: Named = None, fields: Named = None, **options: Unpack[WorkflowOptions]
) -> Result:
    """`load`, and then `Case.inspect`."""
    return _as_case(deck, set, fields).inspect(**options)
