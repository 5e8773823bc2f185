"""What every workflow takes, how it is heard, and what it gives."""

import dataclasses
import logging
import operator
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np

from .. import _core
from .._errors import InputError, ModelError
from .._program import parse_bytes
from .extras import extra

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class WorkflowWarning(UserWarning):
    """What the command would print as a warning, such as a time step that is likely to be unstable."""


class Progress(NamedTuple):
    """How far some countable work has come."""

    unit: str
    """What is counted, such as "step" or "sample"."""
    first: int
    """The count when this call took up the work."""
    done: int
    last: int
    seconds: float
    """Since `first`."""
    remark: str
    """Such as "loss 0.1"."""
    is_over: bool
    """Set in one more report, at the end."""


class Frame(NamedTuple):
    """A state of a run that goes into its history."""

    step: int
    time: float
    fields: dict[str, np.ndarray]
    diagnostics: dict[str, float]
    profiles: dict[str, np.ndarray]


class WorkflowOptions(TypedDict, total=False):
    """What every workflow takes by name. Each but `progress` is the command's flag of that name."""

    output_dir: str | os.PathLike[str] | None
    """By default "output", and for an experiment a folder of its name in that."""
    case_name: str | None
    """What the names of a case's files start with."""
    overwrite: bool
    """Starts afresh, and replaces whatever results are there."""
    resume: bool
    """Goes on from what the output folder holds, even if that had finished or some settings have changed."""
    device: Literal["auto", "cpu", "cuda"]
    arch: str
    threads: int
    profile: bool
    memory: int | str
    """What reverse mode may keep, in bytes or as "256M"."""
    mode: Literal["auto", "forward", "reverse"]
    ranks: Sequence[int]
    progress: bool | Callable[[Progress], object] | None
    """True for a bar from tqdm, or a function. That may be called from another thread, though by one at a time."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What every workflow gives. It prints as the command's own account."""

    text: str
    files: list[Path]
    """Those that hold the results."""
    warnings: list[str]

    def __repr__(self) -> str:
        return self.text.rstrip()


def arrays(tensors: dict[str, Any]) -> dict[str, np.ndarray]:
    return {name: np.array(tensor) for name, tensor in tensors.items()}


def refuse_recording(name: str) -> None:
    if _core.is_recording():
        raise ModelError(f"{name} cannot be compiled or differentiated; load a case beforehand, and use its rollout")


def _chosen(options: WorkflowOptions, name: Literal["device", "mode"], choices: Any) -> Any:
    choice = options.get(name, "auto")
    if choice != "auto" and choice not in choices.__members__:
        raise InputError(f"{name} cannot be {choice!r}; it takes 'auto', {' or '.join(map(repr, choices.__members__))}")
    return None if choice == "auto" else choices[choice]


def _checked(options: WorkflowOptions) -> dict[str, Any]:
    if unknown := options.keys() - WorkflowOptions.__annotations__.keys():
        raise TypeError(f"there is no option {unknown.pop()!r}; there are {', '.join(WorkflowOptions.__annotations__)}")

    def typed(name: str, default: Any, *types: type) -> Any:
        value = options.get(name, default)
        if value is not default and not isinstance(value, types):
            raise TypeError(f"{name} takes a {types[0].__name__}, and not {value!r}")
        return value

    return {
        "output_dir": typed("output_dir", None, str, os.PathLike),
        "case_name": typed("case_name", None, str),
        "arch": typed("arch", "", str),
        **{name: bool(typed(name, False, bool, np.bool_)) for name in ("overwrite", "resume", "profile")},
        "threads": operator.index(typed("threads", 0, int, np.integer)),
        "memory": parse_bytes(options.get("memory", 0)),
        "device": _chosen(options, "device", _core.Device),
        "mode": _chosen(options, "mode", _core.Mode),
        "ranks": [operator.index(count) for count in options.get("ranks", ())],
    }


class _Bars:
    """A bar for each stretch of work in turn."""

    def __init__(self) -> None:
        self.tqdm = extra("tqdm.auto", "progress=True").tqdm
        self.bar: Any = None

    def __call__(self, now: Progress) -> None:
        if self.bar is None:
            self.bar = self.tqdm(total=now.last, initial=now.first, unit=now.unit)
        self.bar.set_postfix_str(now.remark, refresh=False)
        self.bar.update(now.done - self.bar.n)
        if now.is_over:
            self.close()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None


class Listener:
    """Hears a workflow, on any of its threads."""

    def __init__(
        self, progress: Callable[[Progress], object] | None, on_frame: Callable[[Frame], object] | None
    ) -> None:
        self._progress, self.wants_progress = progress, progress is not None
        self._on_frame, self.wants_frames = on_frame, on_frame is not None
        caller = sys._getframe()
        while caller.f_back and caller.f_code.co_filename.startswith(_PACKAGE):
            caller = caller.f_back
        self._place = caller.f_code.co_filename, caller.f_lineno, caller.f_globals.get("__name__", "")

    def note(self, line: str) -> None:
        logging.getLogger("wholestep").info("%s", line)

    def warning(self, message: str) -> None:
        warnings.warn_explicit(message, WorkflowWarning, *self._place)

    def progress(self, *report: Any) -> None:
        assert self._progress
        self._progress(Progress(*report))

    def frame(self, fields: dict[str, Any], profiles: dict[str, Any], **rest: Any) -> None:
        assert self._on_frame
        self._on_frame(Frame(fields=arrays(fields), profiles=arrays(profiles), **rest))


def call(
    workflow: Callable[[dict[str, Any], Listener], dict[str, Any]],
    options: WorkflowOptions,
    on_frame: Callable[[Frame], object] | None = None,
) -> dict[str, Any]:
    refuse_recording("a workflow")
    checked, progress = _checked(options), options.get("progress") or None
    bars = _Bars() if progress is True else None
    report = bars if isinstance(progress, bool) else progress
    for name, function in (("progress", report), ("on_frame", on_frame)):
        if function is not None and not callable(function):
            raise TypeError(f"{name} takes a function, and not {function!r}")
    try:
        found = workflow(checked, Listener(report, on_frame))
    finally:
        if bars:
            bars.close()
    return found | {"files": [file.absolute() for file in found["files"]]}
