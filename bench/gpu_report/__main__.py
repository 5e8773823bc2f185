"""Checks every op and shipped model on this machine's GPU against its CPU, and times some beside JAX and PyTorch.

It prints Markdown, and exits with 1 if anything fails. Without a card, it only compiles and counts.
"""

import argparse
import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import _tables
from _cases import CONTESTS, contest_job, decks, is_contest, probe_job
from _jobs import Job, run
from _process import ROOT

# How the time is shared. What one table leaves goes to those after it.
SHARES = {"counts": 2, "checks": 3.5, "peers": 4.5}
STARTING_SECONDS, CLOSING_SECONDS = 60, 1


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev gpu-report", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="as the tables name them, or any deck; by default all")
    parser.add_argument("--minutes", type=float, default=10, help="the time for all of it; by default 10")
    parser.add_argument("--architecture", help="to count for; by default the card's, or else sm_90")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help=argparse.SUPPRESS)
    return parser.parse_args()


def first_line_of(*words: str | Path) -> str:
    with contextlib.suppress(OSError, subprocess.SubprocessError, IndexError):
        return subprocess.run(words, capture_output=True, text=True, check=True, timeout=5).stdout.splitlines()[0]
    return "unknown"


def introduce(machine: dict[str, Any]) -> None:
    revision = first_line_of("git", "-C", ROOT, "describe", "--always", "--dirty")
    print(f"# wholestep {machine['version']} on a GPU\n\n- Revision: {revision}")
    if "card" in machine:
        driver = first_line_of("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
        print(f"- Card: {machine['card']}")
        print(f"- Driver: {driver}, for {machine['cuda']}\n- Compiler: {machine['nvrtc']}")
    else:
        print(f"- Card: none, so nothing is checked or timed: {machine['no_card']}")
    print(f"- CPU: {machine['cpu']}, {machine['cores']} cores", flush=True)


def tabulate(arguments: argparse.Namespace, machine: dict[str, Any], deadline: float) -> list[str]:
    probe = arguments.build / "bin/gpu_probe"
    names = arguments.cases or [*machine["cases"], *decks(), *CONTESTS]
    ours = [name for name in names if not is_contest(name)]
    contests = [name for name in names if is_contest(name)]
    has_card = "card" in machine
    wanted = {"counts": ours, "checks": has_card and ours, "peers": has_card and contests}
    shares = {table: share for table, share in SHARES.items() if wanted[table]}

    def end_of(table: str) -> float:
        whole, now = sum(shares.values()), time.monotonic()
        return now + (deadline - now) * shares.pop(table) / whole

    verdicts = []
    if "counts" in shares:
        architecture = arguments.architecture or ("card" if has_card else "sm_90")
        print(f"\n## Compiled for {'the card' if architecture == 'card' else architecture}")
        jobs = [probe_job(name, probe, "count", architecture) for name in ours]
        verdicts += _tables.count(jobs, end_of("counts"), machine["cores"])
    if "checks" in shares:
        print("\n## Against the CPU")
        verdicts += _tables.check([probe_job(name, probe, "check") for name in ours], end_of("checks"))
    if "peers" in shares:
        print("\n## Beside JAX and PyTorch")
        verdicts += _tables.contest([contest_job(name, arguments.build) for name in contests], end_of("peers"))
    return verdicts


def main() -> int:
    began = time.monotonic()
    arguments = parse_arguments()
    deadline = began + 60 * arguments.minutes - CLOSING_SECONDS
    about = run(Job("about", [arguments.build / "bin/gpu_probe", "about"]), began + STARTING_SECONDS)
    if about.error or about.excuse:
        sys.exit(f"gpu-report cannot describe this machine: {about.error or about.excuse}")
    introduce(about.facts)
    verdicts = tabulate(arguments, about.facts, deadline)
    passed, failed, left = (
        sum(verdict.startswith(kind) for verdict in verdicts)
        for kind in (_tables.PASSED, _tables.FAILED, _tables.NOT_RUN)
    )
    print(f"\nRows: {passed} ok, {failed} failed and {left} not run, in {time.monotonic() - began:.0f} s.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
