"""The frames of a run, which stay those of that run whatever becomes of its file."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from .extras import extra

_READ_AT_ONCE = 32 << 20


def _identity(file: Path) -> tuple[int, int, int] | None:
    with contextlib.suppress(OSError):
        status = file.stat()
        return status.st_size, status.st_ino, status.st_mtime_ns
    return None


class Traces:
    def __init__(self, file: Path) -> None:
        self._file, self._identity = file.absolute(), _identity(file)

    def dataset(self) -> Any:
        xarray = extra("xarray", "a run's traces")
        if self._identity is None:
            raise InputError("this run has no traces; set output.trace_every or time.average_after")
        if _identity(self._file) != self._identity:
            raise InputError(
                f"{self._file} has changed or gone since this run; "
                "take .traces first, or give each run its own case_name"
            )
        return xarray.load_dataset(self._file)


class History:
    def __init__(self, case: _core.Case, file: Path, diagnostics: list[str]) -> None:
        self._case: _core.Case | None = case
        self._diagnostics = diagnostics
        self._file, self._identity = file.absolute(), _identity(file)
        self.coordinates = {name: np.array(points) for name, points in case.coordinates.items()}
        self._long_names = {name: name for name in [*self.coordinates, *diagnostics]} | case.long_names
        self._content: dict[str, Any] = {}
        if self._identity and self._identity[0] <= _READ_AT_ONCE:
            self._read()

    def _read(self) -> dict[str, Any]:
        if self._case is not None:
            if _identity(self._file) != self._identity:
                raise InputError(
                    f"{self._file} has changed or gone since this run, and was too large to keep in memory unasked; "
                    "take .history first, or give each run its own case_name"
                )
            self._content = self._case.read_history(self._file, self._diagnostics)
            self._content["fields"] = {name: np.array(x) for name, x in self._content["fields"].items()}
            self._case = None
        return self._content

    def __getstate__(self) -> dict[str, Any]:
        self._read()
        return self.__dict__

    def traces(self) -> tuple[list[float], dict[str, list[float]]]:
        return self._read()["time"], self._read()["diagnostics"]

    def dataset(self) -> Any:
        xarray = extra("xarray", "a run's history")
        content = self._read()

        def variable(name: str, values: Any, *axes: str) -> Any:
            return axes or name, values, {"long_name": self._long_names[name]}

        def variables(values: dict[str, Any], *axes: str) -> dict[str, Any]:
            return {name: variable(name, x, *axes) for name, x in values.items()}

        return xarray.Dataset(
            {"step": ("time", content["step"])}
            | {name: variable(name, x, "time", *content["axes"][name]) for name, x in content["fields"].items()}
            | variables(content["diagnostics"], "time"),
            {"time": content["time"]} | variables(self.coordinates),
            content["attributes"],
        )
