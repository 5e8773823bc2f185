"""Rejects a link that leads nowhere, a page that the README omits, and a public name that the reference lacks."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = "docs/reference/api.md"
LINK = re.compile(r"\]\((?!https?:)([^)# ]*)(?:#([^)]*))?\)")
DETAIL = re.compile(r"^namespace detail \{$.*?^\}  // namespace detail$", re.M | re.S)
# At the left margin: a type, an alias or a concept, or a function that is no operator.
PUBLIC_NAME = re.compile(r"^(?:(?:class|struct|enum class|using|concept) (\w+)|\[\[nodiscard\]\] \S+ (\w+)\()", re.M)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links() -> Iterator[str]:
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        for file, anchor in LINK.findall(page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.relative_to(ROOT)}: there is no {file}{'#' if anchor else ''}{anchor}"


def unlisted_pages() -> Iterator[str]:
    listed = {ROOT / file for file, _ in LINK.findall((ROOT / "README.md").read_text(encoding="utf-8"))}
    for page in sorted(set((ROOT / "docs").rglob("*.md")) - listed):
        yield f"README.md: nothing leads to {page.relative_to(ROOT)}"


def missing_names() -> Iterator[str]:
    code = " ".join(re.findall(r"`[^`]*`", (ROOT / REFERENCE).read_text(encoding="utf-8")))
    listed = set(re.findall(r"\w+", code))
    for folder in ("ir", "frontends/cpp", "frontends/exported", "frontends/workflows"):
        for header in sorted((ROOT / folder / "include/wholestep").glob("*.h")):
            for kind, function in PUBLIC_NAME.findall(DETAIL.sub("", header.read_text(encoding="utf-8"))):
                if (name := kind or function) not in listed and name != "operator":
                    yield f"{REFERENCE}: {name}, of {header.name}, is missing"


if __name__ == "__main__":
    findings = [*broken_links(), *unlisted_pages(), *missing_names()]
    print(*findings, sep="\n", end="\n" if findings else "", file=sys.stderr)
    sys.exit(1 if findings else 0)
