"""Magnetic geometry from Python."""

import numpy as np
import pytest
import wholestep as ws
from decks import read_json
from scipy.io import netcdf_file


def write_circular_tokamak(path):
    """A wout file with R = 3 + sqrt(s) cos(theta), and Z = sqrt(s) sin(theta)."""
    s = np.linspace(0, 1, 5)
    wave = np.outer(np.sqrt(s), [0, 1])
    scalars = {"ier_flag": 0, "ns": 5, "mnmax": 2, "mnmax_nyq": 2, "nfp": 1}
    arrays = {"xm": [0, 1], "xn": [0, 0], "rmnc": wave + [3, 0], "zmns": wave, "lmns": 0 * wave, "bmnc": 1 + wave}
    with netcdf_file(path, "w") as file:
        for size in (2, 5):
            file.createDimension(f"n{size}", size)
        for name, values in (scalars | arrays | {"iotaf": 1 - s / 2, "phipf": 1 + 0 * s}).items():
            file.createVariable(name, "d", tuple(f"n{size}" for size in np.shape(values)))[...] = values


def test_geometry_gives_what_it_writes(tmp_path):
    write_circular_tokamak(tmp_path / "wout.nc")
    found = ws.geometry(tmp_path / "wout.nc", output_dir=tmp_path)
    np.testing.assert_allclose(found.axis, [3, 0], atol=1e-12)
    np.testing.assert_allclose(found.iota, 1 - found.flux / 2)
    assert found.volume == pytest.approx(6 * np.pi**2, rel=1e-5)
    assert found.x_points.shape == (0, 2)
    assert read_json(tmp_path / "wout_geometry.json")["volume"] == found.volume
    with pytest.raises(ws.InputError, match="only those take currents"):
        ws.geometry(tmp_path / "wout.nc", currents=[1], output_dir=tmp_path)
