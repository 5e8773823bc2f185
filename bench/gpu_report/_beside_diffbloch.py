"""One row of the report: an epoch beside diffBloch's. Usage: _beside_diffbloch.py epoch|epoch-eigen FOLDER"""

import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import torch
from _devices import PEER_DEVICE
from _jobs import answer
from bloch import Case, Setting, error

# diffBloch's default, and its fastest on a CPU. wholestep takes the same coupling, and chooses its own solver.
SETTINGS = {"epoch": (Setting(), ()), "epoch-eigen": (Setting("per_tilt", "bloch_eigen"), ("--keep-activations",))}
# In float32, diffBloch's intensities are up to 4e-5 from those of float64.
TOLERANCE = 2e-4


def main(kind: str, folder: str) -> None:
    device = torch.cuda.get_device_name() if PEER_DEVICE == "cuda" else PEER_DEVICE
    answer(peer=f"diffbloch {version('diffbloch')}, torch {version('torch')}, on {device}", unit="epoch")
    setting, flags = SETTINGS[kind]
    own = Setting(setting.coupling_mode, "auto")
    with tempfile.TemporaryDirectory() as scratch:
        case = Case(Path(folder), Path(scratch))
        intensities = case.our_intensities(own, "float32")
        answer(ours=case.our_epoch(own).seconds)
        theirs = case.their_epoch(setting, *flags)
    answer(theirs=theirs["seconds"], difference=error(intensities, theirs["intensities"]), tolerance=TOLERANCE)


if __name__ == "__main__":
    main(*sys.argv[1:])
