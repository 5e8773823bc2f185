"""What a deck of equations gets if it names no method."""

import numpy as np
import pytest
import wholestep as ws
from written import PERIODIC, deck, in_new_folder, line, points, run, square


@pytest.mark.parametrize(
    ("space", "rate", "dt", "method"),
    [
        ("grid", "laplacian(u) - u^3", 1e-3, "rk4"),
        ("grid", "laplacian(u) - u^3", 0.1, "imex"),
        ("spectral", "laplacian(u) - u^3", 0.1, "etdrk4"),
        ("spectral", "laplacian(u)/100 - 4*u^3", 1, "adaptive"),
        ("grid", "diffuse(1 + u^2, u)", 0.1, "implicit"),
    ],
)
def test_auto_chooses_a_method_that_is_stable(space, rate, dt, method):
    tables = deck(space, square(8), {"u": rate}, start={"u": "sin(2*pi*x)*cos(2*pi*y)"}, time={"dt": dt, "steps": 50})
    result = run(tables | ({"boundaries": {"u": PERIODIC}} if space == "grid" else {}))
    assert result.summary["settings"]["time.method"] == method
    assert np.abs(result.final["u"]).max() < 0.5


def test_auto_serves_the_whole_of_a_scan():
    tables = deck(
        "spectral", line(16, 2 * np.pi), {"u": "D*laplacian(u)"}, start={"u": "sin(x)"}, parameters={"D": 0.01}
    )
    tables |= {"diagnostics": {"peak": "max(u)"}, "time": {"dt": 0.1, "steps": 10}}
    result = in_new_folder(ws.parameter_scan, tables, {"D": [0.01, 10]})
    np.testing.assert_allclose(result.variables["peak"], np.exp([-0.01, -10]), rtol=1e-9)


def test_an_unstable_step_is_named_with_one_that_would_do():
    tables = deck(
        "grid",
        line(32),
        {"u": "laplacian(u)"},
        boundaries={"u": {"x": "periodic"}},
        fields={"u": {"noise": {"amplitude": 1}}},
    )
    with pytest.warns(ws.WorkflowWarning, match="unstable"), pytest.raises(ws.Error, match="would do") as failure:
        run(tables | {"time": {"dt": 1e-3, "steps": 500, "method": "rk4"}})
    advised = float(str(failure.value).split("; ")[-1].split()[0])
    assert 0.8 < advised / (2.785 / 4096) < 1


@pytest.mark.parametrize("space", ["grid", "spectral"])
def test_waves_are_not_damped_by_a_long_step(space):
    walls = {"boundaries": {"h": {"x": "periodic"}, "u": {"x": "periodic"}}} if space == "grid" else {}
    equations = {"h": "-ddx(h*u)", "u": "-u*ddx(u) - ddx(h)"}
    tables = deck(
        space, line(128), equations, start={"h": "1 + 1e-3*sin(4*pi*x)"}, time={"dt": 0.125, "end": 2}, **walls
    )
    (x,) = points(tables)
    np.testing.assert_allclose(run(tables).final["h"], 1 + 1e-3 * np.sin(4 * np.pi * x), atol=5e-5)


def test_an_oscillator_keeps_its_energy_and_is_drawn_in_time():
    tables = deck("grid", {"nx": 1}, {"x": "v", "v": "-x"}, start={"x": 1}, time={"dt": 1, "end": 100})
    result = run(tables | {"diagnostics": {"energy": "x^2 + v^2"}, "output": {"plots": True}})
    assert result.summary["diagnostics"]["energy"] == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(result.history["x"].squeeze(), np.cos(np.arange(101)), atol=1e-3)


def test_a_term_that_stiffens_later_is_foreseen():
    tables = deck("spectral", square(16), {"u": "laplacian(u) + 1000*(u - u^3)"}, time={"dt": 2e-3, "end": 0.1})
    final = run(tables | {"fields": {"u": {"function": 0.01, "noise": {"amplitude": 1e-3}}}}).final
    np.testing.assert_allclose(final["u"], 1, atol=1e-4)


def test_the_tolerance_follows_a_small_field_from_zero():
    final = run(deck("grid", {"nx": 1}, {"c": "1e-9*cos(20*t) - c^2"}, time={"dt": 1, "end": 2})).final
    assert final["c"].item() == pytest.approx(1e-9 * np.sin(40) / 20, rel=1e-4, abs=0)


def test_a_front_runs_into_a_medium_that_is_empty():
    # Barenblatt's solution, from t = 1.
    def profile(x, t):
        return t ** (-2 / 7) * np.maximum(1 - 3 / 14 * x**2 * t ** (-4 / 7), 0) ** (2 / 3)

    tables = deck("grid", line(100, 5), {"u": "diffuse(u^1.5, u)"}, start={"u": "max(0, 1 - 3/14*x^2)^(2/3)"})
    tables |= {"boundaries": {"u": {"x": {"neumann": 0}}}, "time": {"dt": 1, "end": 3}}
    assert np.abs(run(tables).final["u"] - profile(*points(tables), 4)).mean() < 1e-3


def decay(rate):
    tables = deck(
        "spectral", line(32, 2 * np.pi), {"u": "k*laplacian(u)"}, start={"u": "sin(x)"}, parameters={"k": 0.1}
    )
    tables |= {"diagnostics": {"peak": "max(u)"}, "time": {"dt": 0.1, "end": 1}}
    return tables | {"fit": {"free": {"k": {"min": 0}}, "target": {"peak": float(np.exp(-rate))}}}


def test_a_fit_may_leave_the_range_in_which_its_start_is_stable():
    assert in_new_folder(ws.fit, decay(0.8)).values["k"] == pytest.approx(0.8, rel=1e-6)


def test_a_fit_that_ends_at_a_stability_limit_fails():
    with pytest.raises(ws.Error, match=r"barely stable|unstable"):
        in_new_folder(ws.fit, decay(0.8), set={"time.method": "rk4", "time.end": 10, "fit.target.peak": 3e-4})


def test_a_resumed_run_ends_at_its_time(tmp_path):
    tables = deck("grid", {"nx": 1}, {"u": "1"}, time={"dt": 0.01, "end": 0.5})
    ws.run(tables, output_dir=tmp_path)
    for end in (0.777, 1):
        with pytest.warns(ws.WorkflowWarning, match=r"time\.dt"):
            result = ws.run(tables, set={"time.end": end}, resume=True, output_dir=tmp_path)
        assert result.final["u"].item() == pytest.approx(end, rel=1e-12)
