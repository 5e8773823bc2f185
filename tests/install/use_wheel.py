"""Runs a deck, a refinement, a model and the command from an installed wheel, on a system that has nothing else."""

import os
import platform
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import wholestep as ws
import wholestep.numpy as wnp

SMALL = {"mesh.nx": 32, "mesh.ny": 32, "time.steps": 50, "output.every": 25}


def command(*words, **environment):
    return subprocess.run(["wholestep", *words], capture_output=True, text=True, env=os.environ | environment)


def succeed(*words):
    done = command(*words)
    assert (done.returncode, done.stderr) == (0, ""), done


def check_model():
    @ws.compile
    def loss(nu, u0, steps):
        return wnp.sum(ws.scan(steps, u0, lambda u: u + nu * (wnp.roll(u, 1) - 2 * u + wnp.roll(u, -1))) ** 2)

    rate = 2 * np.cos(2 * np.pi / 64) - 2
    value, slope = ws.value_and_grad(loss)(0.1, np.sin(np.arange(64) * 2 * np.pi / 64), 1000)
    np.testing.assert_allclose(value, 32 * (1 + 0.1 * rate) ** 2000)
    np.testing.assert_allclose(slope, 32 * 2000 * rate * (1 + 0.1 * rate) ** 1999)


def check_sleef_and_openblas():
    x = np.random.default_rng(0).uniform(0, 0.7, (100, 100))
    program = ws.compile(lambda x: wnp.linalg.eigvalsh(wnp.tan(x + x.T) ** 2.5))
    np.testing.assert_allclose(program(x), np.linalg.eigvalsh(np.tan(x + x.T) ** 2.5), atol=1e-9)
    loaded = Path("/proc/self/maps").read_text()
    assert "libwholestep-openblas" in loaded and "libwholestep-sleef" in loaded
    ws.compile(wnp.tan).save("tan.wsx", x)
    assert b"libsleef.so.3" in Path("tan.wsx").read_bytes()


def check_deck():
    succeed("init", "turbulence")
    result = ws.run("turbulence.toml", set=SMALL)
    succeed(
        "run", "turbulence.toml", "--quiet", "--output-dir", "theirs", *(f"--set={k}={v}" for k, v in SMALL.items())
    )
    np.testing.assert_array_equal(result.final["density"], np.load("theirs/turbulence_final.npz")["density"])
    assert Path("output/turbulence_movie.gif").exists()
    succeed("compile", "turbulence.toml", "--quiet", "--set=mesh.nx=32", "--set=mesh.ny=32", "--export", "case.wsx")


def check_font():
    """With no font every letter is the same box, so two names of one length would give one picture."""
    digests = set()
    for name in ("aaa", "bbb"):
        ws.run("turbulence.toml", set=SMALL, case_name=name)
        digests.add(zlib.crc32(Path(f"output/{name}_fields.png").read_bytes()))
    assert len(digests) == 2


def check_refinement():
    succeed("init", "quartz")
    scores = ws.refine("quartz").scores
    assert scores["pooled"]["r_obs"] < scores["start"]["pooled"]["r_obs"] / 3, scores


def check_refusal_of_ranks():
    done = command("run", "turbulence.toml", OMPI_COMM_WORLD_SIZE="2")
    assert done.returncode != 0 and "without MPI" in done.stderr, done


def seconds_to_import():
    timed = "import time; start = time.perf_counter(); import wholestep; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(5))


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["WHOLESTEP_CACHE_DIR"] = folder + "/cache"
    for check in (check_model, check_sleef_and_openblas, check_deck, check_font, check_refinement):
        check()
    check_refusal_of_ranks()
    seconds = seconds_to_import()
    print(f"Python {platform.python_version()}, {os.confstr('CS_GNU_LIBC_VERSION')}: the import takes {seconds:.3f} s")
    assert seconds < 0.3
