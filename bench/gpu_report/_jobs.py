"""Runs each row of the report in a process of its own, so that none can crash or hold up the rest."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

OUT_OF_TIME = "out of time"
# No row may take more of the time that is left than one in so many, unless fewer rows remain.
FAIR_SHARE = 3


@dataclasses.dataclass
class Job:
    name: str
    words: Sequence[str | Path] = ()
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)
    # What it cannot run without, if that is known to be missing.
    lack: str = ""


@dataclasses.dataclass
class Outcome:
    """The lines of JSON that a job printed, merged, and why it did not finish, if it did not."""

    facts: dict[str, Any] = dataclasses.field(default_factory=dict)
    excuse: str = ""
    error: str = ""

    def cell(self, name: str, form: str = "", factor: float | None = None) -> str:
        if name not in self.facts:
            return ""
        return format(self.facts[name] if factor is None else factor * self.facts[name], form)


def answer(**facts: float | str) -> None:
    """How a job in Python tells what it has found."""
    print(json.dumps(facts), flush=True)


def last_words(errors: str, status: int) -> str:
    """As one cell of a table."""
    ending = signal.strsignal(-status) if status < 0 else f"status {status}"
    words = " ".join(" ".join(errors.strip().splitlines()[-2:]).split())
    return f"{words[-400:]} ({ending})".strip().replace("|", "/")


def run(job: Job, deadline: float) -> Outcome:
    """At the deadline, a time of `time.monotonic`, the job ends with all that it has started."""
    if job.lack or time.monotonic() >= deadline:
        return Outcome(excuse=job.lack or OUT_OF_TIME)
    outcome = Outcome()
    with tempfile.TemporaryDirectory() as folder:
        output, errors = Path(folder) / "output", Path(folder) / "errors"
        environment = {**os.environ, **job.environment, "TMPDIR": folder}
        with output.open("w") as out, errors.open("w") as err:
            process = subprocess.Popen(
                job.words, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=environment, process_group=0
            )
        try:
            if status := process.wait(deadline - time.monotonic()):
                outcome.error = last_words(errors.read_text(errors="replace"), status)
        except subprocess.TimeoutExpired:
            outcome.excuse = OUT_OF_TIME
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        for line in output.read_text(errors="replace").splitlines():
            if line.startswith('{"') and line.endswith("}"):
                outcome.facts |= json.loads(line)
    return outcome


def in_turn(jobs: Sequence[Job], deadline: float) -> Iterator[tuple[Job, Outcome]]:
    """One at a time, since they are timed."""
    for done, job in enumerate(jobs):
        now = time.monotonic()
        yield job, run(job, now + (deadline - now) / min(len(jobs) - done, FAIR_SHARE))
