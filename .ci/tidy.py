"""Runs clang-tidy on the given sources, several to a translation unit.

Most of its time on a source goes on parsing headers, and a batch pays for those once. Sources go in one batch only if
they have the same flags and no private name in common, and if all or none see the names of the diffraction model. A
batch that is not clean, for whatever reason, is checked again file by file, and only that verdict counts.
"""

import dataclasses
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
# Earlier versions also run every check over the system's headers, which doubles the time.
TIDY = ["clang-tidy-22", "--quiet", "--config-file=.clang-tidy"]
EXTRA_FLAGS = ["-Wno-unknown-warning-option", "-fno-caret-diagnostics"]
BATCH_SIZE = 24
# At the left margin: the name of a type or an alias, or the last word before a bracket, an equals sign or a semicolon.
DECLARATION = re.compile(
    r"^(?:(?:class|struct|enum class|using) (\w+)|(?!TEST_CASE|namespace)[\w\[][^(={;\n]*?[ *&](\w+) ?[(={;])", re.M
)


@dataclasses.dataclass
class Batch:
    flags: list[str]
    sources: list[Path]
    names: set[str]


def flags_by_source() -> dict[Path, list[str]]:
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        own = words[1 : words.index("-o")]
        # Only the compiler that made a precompiled header can read it.
        if "-include" in own:
            del own[own.index("-include") : own.index("-include") + 2]
        flags[Path(entry["file"]).resolve()] = own
    return flags


def make_batches(sources: list[Path]) -> list[Batch]:
    flags = flags_by_source()
    batches: list[Batch] = []
    for source in sources:
        names = {kind or other for kind, other in DECLARATION.findall(source.read_text())} - {"namespace"}
        # Those tests use the whole namespace, and one flag of their own keeps them together.
        own = flags[source] + (["-DBLOCH_TESTS"] if source.match("tests/frontends/bloch/*") else [])
        fitting = (b for b in batches if b.flags == own and len(b.sources) < BATCH_SIZE and not b.names & names)
        if (batch := next(fitting, None)) is None:
            batches.append(batch := Batch(own, [], set()))
        batch.sources.append(source)
        batch.names |= names
    return sorted(batches, key=lambda batch: -len(batch.sources))


def findings(source: Path, flags: list[str]) -> str:
    result = subprocess.run([*TIDY, source, "--", *flags, *EXTRA_FLAGS], capture_output=True, text=True, check=False)
    return "" if result.returncode == 0 else f"{source}:\n{result.stdout}{result.stderr}"


def check(number: int, batch: Batch) -> str:
    if len(batch.sources) > 1:
        unit = BUILD / f"tidy_batch_{number}.cpp"
        unit.write_text(
            "".join(f'#include "{path}"  // NOLINT(bugprone-suspicious-include)\n' for path in batch.sources)
        )
        if not (text := findings(unit, batch.flags)):
            return ""
        print(f"tidy: checking {len(batch.sources)} files one by one, after {text.splitlines()[1]}", file=sys.stderr)
    return "".join(findings(source, batch.flags) for source in batch.sources)


if __name__ == "__main__":
    work = make_batches([Path(name).resolve() for name in sys.argv[1:]])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        report = "".join(pool.map(check, range(len(work)), work))
    print(report, end="", file=sys.stderr)
    sys.exit(1 if report else 0)
