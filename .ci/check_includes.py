"""Rejects any #include that the layering in docs/internals/architecture.md does not allow."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = "public"
WORKFLOWS = "frontends/workflows/include"

# Each folder may include itself and these. The longest folder that matches a file decides.
MAY_USE: dict[str, set[str]] = {
    "ir/include": set(),
    "ir": {"ir/include"},
    "passes": {"ir", "ir/include"},
    "codegen": {"ir", "ir/include"},
    "codegen/cuda": {"codegen", "ir", "ir/include"},
    "codegen/llvm": {"codegen", "ir", "ir/include"},
    "runtime": {"ir", "ir/include"},
    "frontends/exported/include": {"ir/include"},
    "frontends/exported": {"frontends/exported/include", "ir", "ir/include", "runtime"},
    "frontends/cpp/include": {PUBLIC},
    "frontends/cpp": {
        PUBLIC,
        "ir",
        "passes",
        "codegen",
        "codegen/cuda",
        "codegen/llvm",
        "runtime",
        "frontends/exported",
    },
    "frontends/plasma": {PUBLIC},
    "frontends/equations": {PUBLIC, "frontends/plasma"},
    "frontends/bloch": {PUBLIC},
    "frontends/io": {PUBLIC, "frontends/plasma", "frontends/equations", "frontends/bloch"},
    "frontends/workflows/include": {PUBLIC, "frontends/bloch", "frontends/io"},
    "frontends/workflows": {
        PUBLIC,
        WORKFLOWS,
        "frontends/plasma",
        "frontends/equations",
        "frontends/bloch",
        "frontends/io",
    },
    "frontends/cli": {PUBLIC, WORKFLOWS, "frontends/workflows", "frontends/io"},
    "frontends/python": {PUBLIC, WORKFLOWS, "frontends/workflows", "frontends/io", "frontends/bloch"},
    "examples": {PUBLIC, WORKFLOWS, "frontends/plasma"},
}
PUBLIC_FOLDERS = ("ir/include", "frontends/exported/include", "frontends/cpp/include")
# The runtime executes schedules. It knows nothing of graphs.
RUNTIME_VIEW_OF_IR = {
    "ir/type.h",
    "ir/schedule.h",
    "ir/check.h",
    "ir/outcome.h",
    "ir/fork.h",
    "ir/team.h",
    "ir/cuda_toolkit.h",
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folder_of(path: str) -> str | None:
    return max((folder for folder in MAY_USE if path.startswith(folder + "/")), key=len, default=None)


def resolve(header: str) -> str | None:
    """The project file that an include names, if it names one."""
    candidates = [header, *(f"{folder}/{header}" for folder in (*PUBLIC_FOLDERS, WORKFLOWS))]
    return next((path for path in candidates if (ROOT / path).is_file()), None)


def objection(source: str, header: str) -> str | None:
    own = folder_of(source)
    assert own is not None
    if ".." in header:
        return "includes are written from the project's root"
    if header.startswith(("llvm/", "llvm-c/")) and (own != "codegen/llvm" or source.endswith(".h")):
        return "only the source files of codegen/llvm see LLVM"
    target = resolve(header)
    if target is None:
        standard = "." not in header and "/" not in header
        return "public headers show no other library" if own in (*PUBLIC_FOLDERS, WORKFLOWS) and not standard else None
    used = folder_of(target)
    if own in ("runtime", "frontends/exported") and used == "ir" and target not in RUNTIME_VIEW_OF_IR:
        return f"{own} may use only the types of ir"
    if used == own or used in MAY_USE[own] or (used in PUBLIC_FOLDERS and PUBLIC in MAY_USE[own]):
        return None
    return f"{own} may not use {used or target}"


def violations() -> Iterator[str]:
    for top in sorted({folder.split("/")[0] for folder in MAY_USE}):
        for path in sorted([*(ROOT / top).rglob("*.h"), *(ROOT / top).rglob("*.cpp")]):
            source = path.relative_to(ROOT).as_posix()
            if folder_of(source) is None:
                yield f"{source}: this folder has no include rule"
                continue
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
                if (match := INCLUDE.match(line)) and (reason := objection(source, match[1])):
                    yield f"{source}:{number}: {match[1]}: {reason}"


if __name__ == "__main__":
    found = list(violations())
    for violation in found:
        print(violation, file=sys.stderr)
    sys.exit(1 if found else 0)
