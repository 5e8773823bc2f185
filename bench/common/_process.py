"""Where the programs and their data are, and how to run one and learn its cost."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "build/bin"
SHARED = Path(os.environ.get("WHOLESTEP_SHARED", ROOT.parent / "shared")).resolve()


def execute(words: list[str], folder: Path) -> float:
    """Runs a command in a folder, which also gets its cache and its `stdout`, and returns its seconds."""
    caches = dict.fromkeys(("WHOLESTEP_CACHE_DIR", "DRBX_CACHE_DIR"), str(folder / "cache"))
    start = time.perf_counter()
    outcome = subprocess.run(words, cwd=folder, env=os.environ | caches, capture_output=True, text=True, check=False)
    elapsed = time.perf_counter() - start
    if outcome.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{outcome.stderr}")
    (folder / "stdout").write_text(outcome.stdout)
    return elapsed


# A child of this process would start with this one's peak, so GNU time stands between. Each rank adds a line.
NOTING_PEAK = ("/usr/bin/time", "--format=%M", "--append", "--output=peaks")


def take_peak(folder: Path) -> float:
    """In MB: the largest of any process that has run there under NOTING_PEAK since this was last asked."""
    kibibytes = max(map(int, (folder / "peaks").read_text().split()))
    (folder / "peaks").unlink()
    return kibibytes * 1024 / 1e6
