"""What the report covers, and the job for each case."""

import os
import tomllib
from pathlib import Path

from _jobs import Job
from _process import ROOT, SHARED

# The folder of bench/ whose modules a kind of case uses, and that whose environment it runs in.
PEERS = {
    "hasegawa-wakatani": ("drbx", "drbx"),
    "two-field": ("drbx", "drbx"),
    "epoch": ("diffbloch", "diffbloch"),
    "epoch-eigen": ("diffbloch", "diffbloch"),
    "untuned": ("jax", "drbx"),
}
UNTUNED = "gray_scott acoustic weno lbm nbody lorenz96 ks1d nls2d ns3d pic closure cavity"
CONTESTS = (
    *(f"hasegawa-wakatani:{points}" for points in (512, 1024, 2048)),
    "two-field:128x64x32",
    "epoch-eigen:cspbbr3",
    "epoch:cspbbr3",
    *(f"untuned:{name}" for name in UNTUNED.split()),
)


def decks() -> list[str]:
    return sorted(os.path.relpath(deck) for deck in ROOT.glob("examples/*.toml"))


def is_contest(name: str) -> bool:
    return ":" in name and name.partition(":")[0] in PEERS


def probe_job(name: str, *words: str | Path) -> Job:
    """A deck's file of geometry is sought beside it, and then among the shared data."""
    if not name.endswith(".toml"):
        return Job(name, [*words, name])
    try:
        file = tomllib.loads(Path(name).read_text()).get("geometry", {}).get("file")
    except (OSError, ValueError):
        # The probe says what is wrong with it.
        file = None
    if file is None or (Path(name).parent / file).exists():
        return Job(name, [*words, name])
    shared = SHARED / "data/geometry" / file
    lack = "" if shared.exists() else f"no data/geometry/{file} under WHOLESTEP_SHARED"
    return Job(name, [*words, name, f"geometry.file={shared}"], lack=lack)


def contest_job(name: str, environments: Path) -> Job:
    kind, _, size = name.partition(":")
    folder, peer = PEERS[kind]
    python = environments / f"peer-{peer}-{os.environ.get('WHOLESTEP_PEER_DEVICE', 'cuda')}/bin/python"
    job = Job(
        name, environment={"WHOLESTEP_BENCH_DEVICE": "cuda", "PYTHONPATH": f"{ROOT}/bench/common:{ROOT}/bench/{folder}"}
    )
    if folder == "diffbloch":
        data = SHARED / f"data/bloch/bench_{size}"
        job.lack = "" if data.is_dir() else f"no data/bloch/{data.name} under WHOLESTEP_SHARED"
        size = str(data)
    if not job.lack and not python.exists():
        job.lack = "the peer is not installed"
    job.words = [python, "-B", Path(__file__).with_name(f"_beside_{folder}.py"), kind, size]
    return job
