"""Small cases for the tests of the workflows."""

import json
import subprocess
from pathlib import Path

import wholestep as ws

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
COMMAND = Path(ws.__file__).parents[2] / "bin" / "wholestep"

WAVES = {
    "model": {"kind": "hasegawa-wakatani"},
    "mesh": {"nx": 16, "ny": 16, "lx": {"expr": "2*pi/0.3"}, "ly": {"expr": "lx"}},
    "parameters": {"kappa": 0.6, "nu": 1e-2},
    "time": {"dt": 0.02, "steps": 40},
    "fields": {
        "vorticity": {"noise": {"amplitude": 2.0, "seed": 1}},
        "density": {"noise": {"amplitude": 2.0, "seed": 1}},
    },
    "output": {"every": 10},
}


def command(*words):
    subprocess.run([COMMAND, *map(str, words), "--quiet"], check=True)


def read_json(file):
    return json.loads(Path(file).read_text())
