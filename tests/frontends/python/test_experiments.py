"""Electron diffraction from Python, against its files and against the structure that made the data."""

import shutil
import signal

import numpy as np
import pytest
import wholestep as ws
from decks import EXAMPLES, read_json

COARSE = {"blochwave.g_max": 1.3, "blochwave.rocking_curve_sampling": 6, "sample.thicknesses": [200]}

pytestmark = pytest.mark.filterwarnings("ignore:rotations without two scored reflections")


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    """Data with no noise, in the place of the example's."""
    folder = shutil.copytree(EXAMPLES / "quartz", tmp_path_factory.mktemp("inputs") / "quartz")
    keys = COARSE | {"inputs.structure": "quartz.cif"}
    made = ws.simulate(folder, set=keys, frames=12, step=8, noise=False, output_dir=folder.parent / "made")
    shutil.copy(made.files[0], folder / "quartz_synthetic.cif_pets")
    return folder, made


def test_the_true_structure_gives_the_simulated_intensities(truth):
    folder, made = truth
    assert made.structure.elements == ["Si", "O"]
    assert made.structure.rotations.shape == (6, 3, 3)
    found = ws.infer(folder, set=COARSE | {"inputs.structure": "quartz.cif"})
    assert found.scores["pooled"]["r_obs"] < 1e-3
    simulated = {row[:4]: row[4] for row in made.intensities.tolist()}
    wanted = [simulated[row[:4]] for row in found.intensities.tolist()]
    np.testing.assert_allclose(found.intensities["observed"], wanted, atol=0.01)
    np.testing.assert_allclose(found.intensities["calculated"], wanted, rtol=1e-3, atol=0.1)


def test_a_refinement_that_is_interrupted_goes_on_to_the_true_structure(truth, capfd):
    folder, made = truth
    with pytest.raises(KeyboardInterrupt):
        ws.refine(folder, set=COARSE, progress=lambda _: signal.raise_signal(signal.SIGINT))
    reports = []
    found = ws.refine(folder, set=COARSE, progress=reports.append)
    assert reports[0].first == 1
    assert capfd.readouterr() == ("", "")

    np.testing.assert_allclose(found.structure.positions, made.structure.positions, atol=1e-4)
    assert found.uncertainties.positions.shape == (2, 3)
    assert found.scores == read_json("output/quartz/scores.json")
    assert list(found.losses) == found.scores["loss"]
    table = np.genfromtxt("output/quartz/refined_intensities.csv", delimiter=",", names=True)
    for name in table.dtype.names:
        np.testing.assert_allclose(found.intensities[name], table[name], rtol=1e-7)
    assert len(found.plot().axes[0].lines[0].get_xdata()) == len(table)
    assert ws.infer(folder, set=COARSE).scores["pooled"] == pytest.approx(found.scores["start"]["pooled"], rel=1e-3)


def test_preprocessing_finds_the_thickness(truth):
    keys = {"inputs.structure": "quartz.cif", "sample.thicknesses": [150], "preprocess.optimize_thickness": True}
    found = ws.preprocess(truth[0], set=COARSE | keys)
    assert [alignment.rotation for alignment in found.alignments] == list(range(12))
    assert np.median([alignment.thicknesses for alignment in found.alignments]) == pytest.approx(200, abs=15)


def test_validation_and_convergence(truth):
    assert "quartz" in ws.validate(truth[0], set=COARSE).text
    found = ws.converge(truth[0], set=COARSE, tolerance=0.5)
    record = read_json(found.files[0])
    assert (found.g_max, found.sg_max, record["tolerance"]) == (record["g_max"], record["sg_max"], 0.5)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda folder: ws.refine("nowhere"), "nowhere"),
        (lambda folder: ws.refine(folder, set={"blochwave.gmax": 1}), "g_max"),
        (lambda folder: ws.infer(folder, precision="int32"), "float32 or float64"),
        (lambda folder: ws.simulate(folder, frames=0), "frames"),
    ],
)
def test_bad_input_is_named(truth, work, message):
    with pytest.raises(ws.InputError, match=message):
        work(truth[0])
