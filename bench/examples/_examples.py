"""What the benchmarks of the examples share."""

import argparse
import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from typing import Any

import wholestep as ws
from _process import ROOT


def example(name: str, settings: Mapping[str, Any] | None = None) -> ws.Case:
    return ws.load(ROOT / f"examples/{name}.toml", set={"output.plots": False, **(settings or {})})


def timed(job: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """Returns the result of a workflow, which replaces any earlier one, and its seconds."""
    start = time.perf_counter()
    result = job(*arguments, overwrite=True, **options)
    return result, time.perf_counter() - start


def with_error(value: float, error: float) -> str:
    return f"{value:.4g} ± {error:.2g}"


def run_parts(description: str | None, *parts: Callable[[], None]) -> None:
    """Runs those that the command line names, each in an empty folder, and at first with an empty cache."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(by_name)}; by default all")
    names = parser.parse_args().parts
    if unknown := set(names) - set(by_name):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["WHOLESTEP_CACHE_DIR"] = cache
        for name in names or by_name:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                by_name[name]()
