"""The three tables of the report. Each prints its rows as they come, and returns their verdicts."""

import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from _jobs import Job, Outcome, in_turn, run
from _table import heading, row

PASSED, FAILED, NOT_RUN = "ok", "FAILED", "not run"


def unfinished(outcome: Outcome) -> str:
    return f"{FAILED}: {outcome.error}" if outcome.error else f"{NOT_RUN}: {outcome.excuse}"


def compared(outcome: Outcome) -> str:
    if "difference" not in outcome.facts:
        return unfinished(outcome)
    if not outcome.facts["difference"] <= outcome.facts["tolerance"]:
        return f"{FAILED}: the results differ"
    if outcome.error:
        return unfinished(outcome)
    return f"{PASSED}, but {outcome.excuse} for timing" if outcome.excuse else PASSED


def ratio(outcome: Outcome) -> float | None:
    ours, theirs = (outcome.facts.get(side, 0) for side in ("ours", "theirs"))
    return theirs / ours if ours > 0 and theirs > 0 else None


def comparison(outcome: Outcome) -> list[str]:
    times = [outcome.cell(side, ".4g", 1e3) for side in ("ours", "theirs")]
    gain = ratio(outcome)
    errors = [outcome.cell(name, ".0e") for name in ("difference", "tolerance")]
    return [outcome.cell("unit"), *times, f"{gain:.3g}" if gain else "", *errors]


def count(jobs: Sequence[Job], deadline: float, workers: int) -> list[str]:
    heading(
        *("Case", "For a", "Launches", "Host waits", "MB moved"),
        *("Kernels", "Most registers", "Spilled bytes", "Result"),
    )
    verdicts, compilers = [], set()
    with ThreadPoolExecutor(workers) as pool:
        for job, outcome in zip(jobs, pool.map(lambda each: run(each, deadline), jobs), strict=True):
            verdicts.append(PASSED if "kernels" in outcome.facts and not outcome.error else unfinished(outcome))
            work = outcome.cell("launches", "g"), outcome.cell("host_waits", "g"), outcome.cell("bytes", ".4g", 1e-6)
            code = map(outcome.cell, ("kernels", "registers", "spilled_bytes"))
            row(job.name, outcome.cell("unit"), *work, *code, verdicts[-1])
            compilers.add(outcome.cell("nvrtc"))
    for compiler in compilers - {""}:
        print(f"\nCompiled by {compiler}.")
    return verdicts


def check(jobs: Sequence[Job], deadline: float) -> list[str]:
    heading("Case", "For a", "Card (ms)", "CPU (ms)", "Ratio", "Difference", "Tolerance", "Result")
    verdicts = []
    for job, outcome in in_turn(jobs, deadline):
        verdicts.append(compared(outcome))
        row(job.name, *comparison(outcome), verdicts[-1])
    return verdicts


def beside_peer(outcome: Outcome) -> str:
    """A job names its peer, then times wholestep, and then the peer. What it got to shows whose fault an error is."""
    if outcome.error and "peer" not in outcome.facts:
        return f"{NOT_RUN}: the peer does not start: {outcome.error}"
    if outcome.error and "ours" in outcome.facts:
        return f"{NOT_RUN}: the peer failed: {outcome.error}"
    return compared(outcome)


def contest(jobs: Sequence[Job], deadline: float) -> list[str]:
    heading("Case", "Peer", "For a", "wholestep (ms)", "Peer (ms)", "Ratio", "Difference", "Tolerance", "Result")
    verdicts, untuned = [], []
    for job, outcome in in_turn(jobs, deadline):
        verdicts.append(beside_peer(outcome))
        row(job.name, outcome.cell("peer"), *comparison(outcome), verdicts[-1])
        if job.name.startswith("untuned:"):
            untuned.append(ratio(outcome) if verdicts[-1] == PASSED else None)
    if ratios := [each for each in untuned if each]:
        name = f"Geometric mean of {len(ratios)} of the {len(untuned)} untuned"
        row(name, "", "", "", "", f"{statistics.geometric_mean(ratios):.3g}", "", "", "")
    return verdicts
