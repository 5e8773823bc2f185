"""A case as a function of tensors, and its studies, against runs and differences of runs."""

import numpy as np
import pytest
import wholestep as ws
import wholestep.numpy as wnp
from decks import EXAMPLES, WAVES, read_json


def run(keys, deck=WAVES):
    return ws.run(deck, set=keys, overwrite=True)


def slope(measure, key="parameters.kappa", at=0.6, step=1e-5):
    return (measure(run({key: at + step})) - measure(run({key: at - step}))) / (2 * step)


def energy(result):
    return result.summary["diagnostics"]["energy"]


def test_a_rollout_is_a_run_and_may_start_from_another():
    case = ws.load(WAVES)
    halfway = case.rollout({"kappa": 1.1}, case.fields, steps=20)
    last = case.rollout({"kappa": 1.1}, halfway, steps=20)
    wanted = run({"parameters.kappa": 1.1})
    assert last.keys() == wanted.final.keys()
    for name, field in wanted.final.items():
        np.testing.assert_allclose(last[name], field, atol=1e-12)
    assert float(case.rollout(of="energy")["energy"]) == pytest.approx(energy(run({})), rel=1e-12)


def test_a_loss_of_ones_own_is_differentiated():
    case = ws.load(WAVES)

    @ws.compile
    def loss(kappa):
        return wnp.sum(case.rollout({"kappa": kappa})["density"] ** 4)

    assert float(ws.grad(loss)(0.6)) == pytest.approx(slope(lambda r: np.sum(r.final["density"] ** 4)), rel=1e-7)


def test_a_number_carries_into_the_expressions_of_a_deck_in_drbxs_format():
    keys = {"mesh.nx": 12, "mesh.ny": 4, "time.nout": 2, "output.plots": False}
    case = ws.load(EXAMPLES / "diffusion_sensitivity.toml", set=keys)
    wanted = run(keys | {"ridge.height": 0.3}, EXAMPLES / "diffusion_sensitivity.toml")
    np.testing.assert_allclose(case.rollout({"height": 0.3}, of="Nd")["Nd"], wanted.final["Nd"], rtol=1e-10)
    np.testing.assert_array_equal(wanted.history["Nd"][-1], wanted.final["Nd"])
    assert wanted.summary["status"] == "finished"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parameters": {"kapa": 1}}, "no number 'kapa'; it has .*kappa"),
        ({"parameters": {"kappa": 1, "parameters.kappa": 2}}, "the same number"),
        ({"parameters": {"kappa": np.ones(2)}}, "kappa has the shape"),
        ({"parameters": {"nx": 32}}, "cannot be varied"),
        ({"fields": {"density": [[1, 2]]}}, "density has the shape"),
        ({"fields": {"density": np.ones((16, 16), complex)}}, "should be real"),
        ({"fields": {"heat": np.ones((16, 16))}}, "no initial field 'heat'"),
        ({"of": "heat"}, "no result 'heat'"),
    ],
)
def test_a_rollout_names_what_does_not_fit(arguments, message):
    with pytest.raises(ws.InputError, match=message):
        ws.load(WAVES).rollout(**arguments)


def test_the_gradient_study():
    found = ws.load(WAVES).grad("energy", ["kappa"], output_dir="study", mode="forward")
    assert found.value == pytest.approx(energy(run({})), rel=1e-12)
    assert found.derivatives["kappa"] == pytest.approx(slope(energy), rel=1e-7)


def test_a_fit_recovers_a_parameter():
    table = {"method": "lm", "free": {"kappa": {}}, "target": {"energy": energy(run({"parameters.kappa": 1.3}))}}
    found = ws.fit(WAVES | {"fit": table}, output_dir="study")
    assert found.values["kappa"] == pytest.approx(1.3, rel=1e-6)
    assert found.loss == found.losses.min() < found.losses[0]


def test_a_small_uncertainty_is_carried_linearly():
    table = {"of": ["energy", "profile_density"], "samples": 16, "sigma": {"kappa": 1e-3}}
    found = ws.uq(WAVES | {"uq": table}, output_dir="study")
    spread = found.spreads["energy"]
    assert spread.linear_sigma == pytest.approx(1e-3 * abs(slope(energy)), rel=1e-6)
    assert spread.sigma == pytest.approx(np.std(spread.samples, ddof=1))
    assert found.spreads["profile_density"].samples.shape == (16, 16)
    np.testing.assert_allclose(found.spreads["profile_density"].value, run({}).final["density"].mean(1), atol=1e-12)
    assert read_json("study/case_uq.json")["samples"] == 16


def test_averages_and_spectra_are_those_of_the_frames():
    found = run({"time.average_after": 10, "output.spectra": True})
    frames = found.history.isel(time=slice(2, None))
    assert found.averages["energy"].mean == pytest.approx(float(frames.energy.mean()), rel=1e-12)
    assert found.averages["energy"].verdict == "too short"
    modes = np.fft.fftfreq(16, 1 / 16)
    shells = np.rint(np.hypot(*np.meshgrid(modes, modes))).astype(int)
    power = (abs(np.fft.fft2(frames.density.values) / 256) ** 2).mean(0)
    np.testing.assert_allclose(
        found.averages["spectrum_density"].mean, np.bincount(shells.ravel(), power.ravel()), atol=1e-14
    )
    np.testing.assert_array_equal(found.traces.wavenumber, found.wavenumbers)


def test_a_fit_carries_the_sigma_of_its_target():
    table = {"method": "lm", "free": {"kappa": {}}, "target": {"energy": energy(run({}))}, "sigma": {"energy": 1e-4}}
    found = ws.fit(WAVES | {"fit": table}, output_dir="study")
    assert found.uncertainties["kappa"] == pytest.approx(1e-4 / abs(slope(energy)), rel=1e-6)
    assert found.covariance[0, 0] == read_json("study/case_fit.json")["covariance"]["kappa"]["kappa"]
    assert found.degrees_of_freedom == 0


def test_each_case_of_a_scan_is_a_run():
    window = {"time.average_after": 10}
    found = ws.parameter_scan(WAVES, {"kappa": [0.5, 1], "dt": np.array([0.02, 0.01])}, set=window, output_dir="study")
    case, alone = found.dataset.sel(kappa=0.5, dt=0.01), run(window | {"parameters.kappa": 0.5, "time.dt": 0.01})
    assert float(case.energy) == pytest.approx(energy(alone), rel=1e-12)
    assert float(case.average_flux_error) == pytest.approx(alone.averages["flux"].error, rel=1e-9)
    assert found.failures == [""] * 4
    with pytest.raises(TypeError, match="sequence of real numbers for kappa"):
        ws.parameter_scan(WAVES, {"kappa": 1})
