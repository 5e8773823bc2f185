"""Times an epoch of refinement, gradient included, in wholestep and in diffBloch, and compares their accuracy.

WHOLESTEP_SHARED names the folder whose data/bloch holds the cases. diffBloch's default takes minutes for each of the
larger ones.
"""

import argparse
import csv
import dataclasses
import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from _devices import DEVICE, PEER_DEVICE
from _process import NOTING_PEAK, PROGRAMS, SHARED, execute, take_peak

HERE = Path(__file__).resolve().parent
CASES = ("quartz", "borane", "cspbbr3")
COUPLINGS = ("union", "per_tilt")
SECONDS_OF_EPOCHS = 1.5


@dataclasses.dataclass(frozen=True)
class Setting:
    coupling_mode: str = "union"
    solver: str = "matrix_exp"
    absorption: bool = False

    def __str__(self) -> str:
        return f"{self.coupling_mode}, {self.solver}" + (", absorbing" if self.absorption else "")


@dataclasses.dataclass
class Epoch:
    forward: float
    backward: float
    megabytes: float

    @property
    def seconds(self) -> float:
        return self.forward + self.backward


class Case:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder = folder
        self.scratch = scratch

    def run(self, command: str, *flags: str) -> float:
        """Returns the peak memory in MB."""
        words = [*NOTING_PEAK, str(PROGRAMS / "wholestep"), command, str(self.folder), *flags]
        execute([*words, "--output-dir", "ours", "--overwrite", "--device", DEVICE, "--quiet"], self.scratch)
        return take_peak(self.scratch)

    def run_with(self, command: str, setting: Setting, precision: str, steps: int = 1) -> float:
        keys = {f"blochwave.{key}": str(value).lower() for key, value in dataclasses.asdict(setting).items()}
        keys |= {"blochwave.absorption_model": "clamped", "refinement.steps": str(steps)}
        return self.run(command, "--precision", precision, *(f"--set={key}={value}" for key, value in keys.items()))

    def our_epoch(self, setting: Setting, precision: str = "float32", rounds: int = 1) -> Epoch:
        def refine(steps: int) -> Epoch:
            megabytes = self.run_with("refine", setting, precision, steps)
            parts = json.loads((self.scratch / "ours/scores.json").read_text())["epoch_seconds"]
            return Epoch(parts["structure_factors"] + parts["solves"], parts["gradient"] + parts["update"], megabytes)

        first = refine(2)
        steps = int(SECONDS_OF_EPOCHS / first.seconds)
        epochs = [refine(2 + steps) for _ in range(rounds)] if steps > 0 else [first]
        middle = statistics.median_low(epoch.seconds for epoch in epochs)
        return next(dataclasses.replace(each, megabytes=first.megabytes) for each in epochs if each.seconds == middle)

    def our_intensities(self, setting: Setting, precision: str) -> list[float]:
        self.run_with("infer", setting, precision)
        with (self.scratch / "ours/starting_intensities.csv").open() as table:
            return [float(row["calculated"]) for row in csv.DictReader(table)]

    def their_epoch(self, setting: Setting, *flags: str) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            for file in self.folder.iterdir():
                shutil.copyfile(file, Path(folder) / file.name)
            keys = yaml.safe_load((self.folder / "experiment.yaml").read_text())
            keys["blochwave"] |= dataclasses.asdict(setting)
            keys["refinement"]["steps"] = 1000
            (Path(folder) / "experiment.yaml").write_text(yaml.safe_dump(keys))
            output = subprocess.check_output([sys.executable, "-B", HERE / "_peer.py", folder, PEER_DEVICE, *flags])
        return json.loads(output.splitlines()[-1])


def error(intensities: list[float], exact: list[float]) -> float:
    """Of the strongest intensity, with the two at one scale."""
    x, y = np.array(intensities), np.array(exact)
    return float(np.abs(x * y.sum() / x.sum() - y).max() / y.max())


def fastest_of_theirs(case: Case, default_seconds: float) -> tuple[Setting, Any]:
    """Where its exponential takes seconds, it is many times slower than its eigensolver, and is not tried again."""
    solvers = ("bloch_eigen", "matrix_exp") if default_seconds < 1 else ("bloch_eigen",)
    settings = itertools.starmap(Setting, itertools.product(COUPLINGS, solvers))
    trials = ((setting, case.their_epoch(setting, "--keep-activations")) for setting in settings)
    return min(trials, key=lambda trial: trial[1]["seconds"])


def compare(name: str, case: Case) -> bool:
    """Prints a row for each of diffBloch's settings. Returns whether wholestep is no less accurate."""

    def row(role: str, setting: Setting, theirs: Any, couplings: tuple[str, ...]) -> bool:
        choices = [Setting(coupling, "auto", setting.absorption) for coupling in couplings]
        own, epoch = min(((each, case.our_epoch(each, rounds=3)) for each in choices), key=lambda x: x[1].seconds)
        their_error = error(theirs["intensities"], case.our_intensities(setting, "float64"))
        our_error = error(case.our_intensities(own, "float32"), case.our_intensities(own, "float64"))
        print(
            f"| {name} | {role}: {setting} | {theirs['seconds']:.3g} | {own.coupling_mode} | {epoch.seconds:.3g} "
            f"| {theirs['seconds'] / epoch.seconds:.0f} | {their_error:.0e} | {our_error:.0e} "
            f"| {epoch.megabytes:.0f} |",
            flush=True,
        )
        return our_error <= their_error

    default = case.their_epoch(Setting())
    absorbing = Setting(absorption=True)
    return all(
        [
            row("default", Setting(), default, ("union",)),
            row("fastest", *fastest_of_theirs(case, default["seconds"]), COUPLINGS),
            row("default", absorbing, case.their_epoch(absorbing), ("union",)),
        ]
    )


def tabulate_solvers(cases: dict[str, Case]) -> None:
    print("\n| Case | Coupling, solver | float32 forward (ms) | backward | float64 forward | backward | Peak (MB) |")
    print("|---" * 7 + "|")
    for (name, case), coupling, solver in itertools.product(cases.items(), COUPLINGS, ("matrix_exp", "bloch_eigen")):
        epochs = [case.our_epoch(Setting(coupling, solver), precision) for precision in ("float32", "float64")]
        times = " | ".join(f"{1e3 * seconds:.4g}" for each in epochs for seconds in (each.forward, each.backward))
        peak = max(each.megabytes for each in epochs)
        print(f"| {name} | {Setting(coupling, solver)} | {times} | {peak:.0f} |", flush=True)


def time_preprocessing(albite: Case) -> None:
    seconds = []
    for _ in range(2):
        shutil.rmtree(albite.scratch / "ours", ignore_errors=True)
        start = time.perf_counter()
        albite.run("preprocess", "--set=preprocess.optimize_thickness=true")
        seconds.append(time.perf_counter() - start)
    print(f"\nBoth searches on all of albite take {seconds[0]:.1f} s, or {seconds[1]:.1f} s with kernels in the cache.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--parts", nargs="+", choices=("peer", "solvers", "preprocessing"))
    arguments = parser.parse_args()
    parts = arguments.parts or ("peer", "solvers", "preprocessing")
    data = SHARED / "data/bloch"
    if not data.is_dir():
        parser.error(f"there is no {data}; set WHOLESTEP_SHARED")

    accurate = True
    with tempfile.TemporaryDirectory() as scratch:
        cases = {name: Case(data / f"bench_{name}", Path(scratch)) for name in arguments.cases}
        if "peer" in parts:
            print(f"diffbloch {version('diffbloch')} on torch {version('torch')}; both in float32 on every core.\n")
            columns = "Case | diffBloch | Epoch (s) | wholestep | Epoch (s) | Ratio | Its error | Ours | Peak (MB)"
            print(f"| {columns} |\n" + "|---" * 9 + "|")
            accurate = sum(itertools.starmap(compare, cases.items())) == len(cases)
        if "solvers" in parts:
            tabulate_solvers(cases)
    if "preprocessing" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            time_preprocessing(Case(data / "albite", Path(scratch)))
    if not accurate:
        print("wholestep is less accurate than diffBloch", file=sys.stderr)
    return 0 if accurate else 1


if __name__ == "__main__":
    sys.exit(main())
