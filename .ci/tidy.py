"""Runs clang-tidy on each unit of the build that holds or includes a file that has changed since a revision.

Unless one is named, that is the revision in .ci/tidy-base, which is the last at which every unit was found clean.
"""

import argparse
import functools
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from check_includes import INCLUDE, ROOT, resolve

BASE = ROOT / ".ci/tidy-base"
# Earlier versions also run every check over the system's headers, which doubles the time.
TIDY = ["clang-tidy-22", "--quiet", f"--config-file={ROOT}/.clang-tidy"]
EXTRA_FLAGS = ["-Wno-unknown-warning-option", "-fno-caret-diagnostics"]


def git(*arguments: str) -> list[str]:
    return subprocess.check_output(["git", "-C", ROOT, *arguments], text=True).splitlines()


def files_to_check(base: str | None) -> set[Path]:
    """All of them if there is no base, if this clone lacks it, or if the checks have changed since."""
    names = git("ls-files")
    if base and git("rev-list", "--ignore-missing", "--max-count=1", base, "--"):
        changed = git("diff", "--name-only", base, "--")
        names = names if ".clang-tidy" in changed else changed
    return {ROOT / name for name in names + git("ls-files", "--others", "--exclude-standard")}


@functools.cache
def files_in(source: Path) -> set[Path]:
    """The source, and the files of the project that it includes at any depth."""
    lines = source.read_text(encoding="utf-8").splitlines() if source.exists() else []
    included = [resolve(match[1]) for match in map(INCLUDE.match, lines) if match]
    return {source}.union(*(files_in((ROOT / name).resolve()) for name in included if name))


def flags_by_unit() -> dict[Path, list[str]]:
    flags = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"])
        own = words[1 : words.index("-o")]
        # Only the compiler that made a precompiled header can read it.
        if "-include" in own:
            del own[own.index("-include") : own.index("-include") + 2]
        flags[Path(entry["file"]).resolve()] = own
    return flags


def findings(unit: Path, flags: list[str]) -> str:
    result = subprocess.run([*TIDY, unit, "--", *flags, *EXTRA_FLAGS], capture_output=True, text=True, check=False)
    return "" if result.returncode == 0 else f"{unit}:\n{result.stdout}{result.stderr}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision", nargs="?", default=BASE.read_text(encoding="utf-8").strip())
    parser.add_argument("--all", action="store_true", help="check every unit, and record the revision if it is clean")
    options = parser.parse_args()

    flags = flags_by_unit()
    wanted = files_to_check(None if options.all else options.revision)
    units = sorted((unit for unit in flags if files_in(unit) & wanted), key=lambda unit: -len(files_in(unit)))
    print(f"tidy: checking {len(units)} units", file=sys.stderr)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        report = "".join(pool.map(lambda unit: findings(unit, flags[unit]), units))
    print(report, end="", file=sys.stderr)
    if options.all and not report and not git("status", "--porcelain"):
        BASE.write_text(git("rev-parse", "HEAD")[0] + "\n", encoding="utf-8")
    return 1 if report else 0


if __name__ == "__main__":
    sys.exit(main())
