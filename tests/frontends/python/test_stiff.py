"""The integrators, steady states and modes, in decks and as functions."""

import numpy as np
import pytest
import wholestep as ws
import wholestep.numpy as wnp
from decks import EXAMPLES
from written import deck, in_new_folder, line, orders, points, run, square, steady

FIXED = {"rk4": 4, "ssprk3": 3, "etdrk4": 4, "imex": 3}
METHODS = [*FIXED, "adaptive", "implicit"]
ROBERTSON = {"a": "-0.04*a + 1e4*b*c", "b": "0.04*a - 1e4*b*c - 3e7*b^2", "c": "3e7*b^2"}


def waves(method, dt=0.05, **time):
    """u = cos(t) sin(x) and v = sin(t) cos(x) solve it."""
    sources = {
        "u": "(2*sin(t) + cos(t) - sin(t))*sin(x) - cos(t)*sin(t)*sin(x)*cos(x)",
        "v": "(sin(t) - cos(t))*cos(x)",
    }
    equations = {
        "u": f"laplacian(u) + c*ddx(v) + u*v + {sources['u']}",
        "v": f"laplacian(v) + 2*ddx(u) + {sources['v']}",
    }
    tables = deck("spectral", line(8, 2 * np.pi), equations, start={"u": "sin(x)"}, parameters={"c": 2.0})
    return tables | {"diagnostics": {"size": "mean(u^2 + v)"}, "time": {"dt": dt, "end": 1, "method": method} | time}


def error_of(tables):
    final, (x,) = run(tables).final, points(tables)
    return max(np.abs(final["u"] - np.cos(1) * np.sin(x)).max(), np.abs(final["v"] - np.sin(1) * np.cos(x)).max())


@pytest.mark.parametrize("method", FIXED)
def test_a_method_has_its_order(method):
    assert orders([error_of(waves(method, dt)) for dt in (0.025, 0.0125)]) == pytest.approx(FIXED[method], abs=0.15)


@pytest.mark.parametrize("method", ["adaptive", "implicit"])
def test_a_method_follows_its_tolerance(method):
    for tolerance in (1e-5, 1e-9):
        assert 1e-4 * tolerance < error_of(waves(method, 1.0, tolerance=tolerance)) < 10 * tolerance


def test_the_implicit_method_has_order_4():
    # So loose a tolerance leaves dt to set the steps.
    errors = [error_of(waves("implicit", dt, tolerance=1e-5)) for dt in (0.05, 0.025)]
    assert orders(errors) > 3.7


def test_imex_has_order_3_on_a_grid_with_moving_walls():
    sides = {"x_low": {"dirichlet": "sin(3*t)"}, "x_high": {"neumann": "t"}, "y": {"robin": {"a": 1, "b": 1}}}
    tables = deck("grid", square(6), {"u": "0.05*laplacian(u) - u^2 + x"}, boundaries={"u": sides})

    def last(method, dt):
        return run(tables | {"time": {"dt": dt, "end": 1, "method": method}}).final["u"]

    wanted = last("rk4", 1e-3)
    assert orders([np.abs(last("imex", dt) - wanted).max() for dt in (0.01, 0.005)]) == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize("method", METHODS)
def test_gradients_agree_with_differences(method):
    case = ws.load(waves(method, 0.1, tolerance=1e-9))

    def size(c):
        return case.rollout({"c": c}, of="size")["size"]

    wanted = float(size(2 + 1e-4) - size(2 - 1e-4)) / 2e-4
    for mode in ("forward", "reverse"):
        assert in_new_folder(case.grad, "size", "c", mode=mode).derivatives["c"] == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize("method", ["ssprk3", "etdrk4", "imex", "implicit"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("turbulence", {"mesh.nx": 16, "mesh.ny": 16}),
        ("stellarator", {"mesh.nx": 6, "mesh.ny": 8, "mesh.nz": 4, "time.dt": 1e-4, "solver.tolerance": 1e-10}),
    ],
)
def test_a_shipped_model_takes_every_method(name, settings, method):
    settings = settings | {"time.steps": 5, "output": {"plots": False, "movie": False}}
    wanted = run(EXAMPLES / f"{name}.toml", set=settings).final
    found = run(EXAMPLES / f"{name}.toml", set=settings | {"time.method": method}).final
    for field, values in wanted.items():
        np.testing.assert_allclose(found[field], values, atol=1e-3 * np.abs(values).max())


def test_robertsons_chemistry():
    result = run(deck("grid", {"nx": 1}, ROBERTSON, start={"a": 1}, time={"dt": 1e4, "end": 1e5}))
    assert result.summary["settings"]["time.method"] == "implicit"
    # By Radau IIA at a tolerance of 1e-12, in SciPy.
    wanted = {"a": 1.786592114e-2, "b": 7.274751468e-8, "c": 0.9821340061}
    assert {name: x.item() for name, x in result.final.items()} == pytest.approx(wanted, rel=2e-5)


def conduction(n=200):
    sides = {"x_low": {"flux": "q"}, "x_high": {"dirichlet": 0.1}}
    tables = deck(
        "grid", line(n), {"T": "diffuse(T^(5/2), T)"}, start={"T": 0.1}, parameters={"q": 10.0}, boundaries={"T": sides}
    )
    return tables | {"diagnostics": {"heat": "integral(T)"}, "time": {"dt": 1, "end": 10}}


def test_conduction_reaches_its_profile_in_time_and_by_newton():
    (x,) = points(conduction())
    by_newton = steady(conduction())
    assert by_newton.summary["residual"] < 1e-8
    np.testing.assert_allclose(run(conduction()).final["T"], by_newton.final["T"], rtol=1e-6)
    np.testing.assert_allclose(by_newton.final["T"][:180], ((0.1**3.5 + 35 * (1 - x)) ** (2 / 7))[:180], rtol=3e-3)


def test_a_steady_state_has_implicit_derivatives():
    case = ws.load(conduction(20)).at_steady_state()

    def heat(q):
        return case.rollout({"q": q}, of="heat")["heat"]

    wanted = float(heat(10.001) - heat(9.999)) / 0.002
    for mode in ("forward", "reverse"):
        assert in_new_folder(case.grad, "heat", "q", mode=mode).derivatives["q"] == pytest.approx(wanted, rel=1e-6)


def test_a_steady_state_keeps_what_is_conserved():
    walls = {"x": {"flux": 0}, "y": {"flux": 0}}
    tables = deck(
        "grid",
        square(16),
        {"n": "laplacian(n) + ddx(g*n)"},
        start={"n": "m*(1 + x*y)"},
        parameters={"g": 2.0, "m": 1.0},
    )
    tables |= {"boundaries": {"n": walls}, "diagnostics": {"total": "integral(n)"}}
    result = steady(tables)
    assert result.summary["diagnostics"]["total"] == pytest.approx(1.25, rel=1e-7)
    np.testing.assert_allclose(result.final["n"][1:] / result.final["n"][:-1], 15 / 17, rtol=1e-8)
    slopes = in_new_folder(ws.load(tables).at_steady_state().grad, "total", "g,m").derivatives
    assert slopes == pytest.approx({"g": 0, "m": 1.25}, abs=1e-5)


@pytest.mark.parametrize("rate", ["1", "exp(-u)", "1 + u^2"])
def test_newton_reports_no_state_that_it_has_not_reached(rate, tmp_path):
    with pytest.raises(ws.Error, match="found no steady state"):
        ws.steady(deck("grid", {"nx": 1}, {"u": rate}))
    assert not list(tmp_path.glob("output/*.npz"))


def test_a_small_field_is_not_lost_beside_a_large_one():
    final = steady(deck("grid", {"nx": 1}, {"n": "1e19 - n", "T": "1e-4*(2 - T)"}, start={"n": 2e19, "T": 1})).final
    assert {name: x.item() for name, x in final.items()} == pytest.approx({"n": 1e19, "T": 2}, rel=1e-9)


def bratu(**tables):
    """Its peak is 2 log cosh(a/4), where a = sqrt(2 lam) cosh(a/4). Beyond lam = 3.51 there is none."""
    tables |= {"parameters": {"lam": 1.0}, "boundaries": {"u": {"x": {"dirichlet": 0}}}}
    equations = {"u": "laplacian(u) + lam*exp(u)"}
    return ws.load(deck("grid", line(51), equations, diagnostics={"peak": "max(u)"}, **tables)).at_steady_state()


def test_a_scan_of_steady_states():
    with pytest.warns(ws.WorkflowWarning, match="lam=3.6 failed"):
        result = in_new_folder(ws.parameter_scan, bratu(), {"lam": [1, 3, 3.6]})
    np.testing.assert_allclose(result.variables["peak"], [0.140539, 0.640147, np.nan], rtol=2e-3)


@pytest.mark.parametrize("method", ["lbfgs", "lm"])
def test_a_fit_draws_back_from_where_there_is_no_steady_state(method):
    case = bratu(fit={"free": {"lam": {"min": 0}}, "target": {"peak": 0.640147}, "method": method})
    assert in_new_folder(ws.fit, case).values["lam"] == pytest.approx(3, rel=2e-3)


def test_a_coefficient_field_is_found_from_data(tmp_path):
    bump = {"mesh.nx": 12, "fields.k.function": "1 + exp(-(5*x - 3)^2)"}
    measured = ws.run(EXAMPLES / "conductivity.toml", set=bump, case_name="measured")
    target = {"mesh.nx": 12, "fit.target.T.file": str(tmp_path / "output/measured_final.npz")}
    found = in_new_folder(ws.fit, EXAMPLES / "conductivity.toml", set=target).values["k"]
    np.testing.assert_allclose(found, measured.final["k"], rtol=1e-5)


def test_the_cavity_at_a_reynolds_number_of_100():
    result = steady(EXAMPLES / "cavity.toml", set={"mesh.nx": 32, "mesh.ny": 32, "parameters.Re": 100})
    centre_line = result.final["u"][15:17].mean(0)
    assert np.interp(0.4531, (np.arange(32) + 0.5) / 32, centre_line) == pytest.approx(-0.2109, rel=0.02)


@pytest.mark.parametrize("cells", [(16, 12), (32, 24)], ids=["whole matrix", "Arnoldi"])
def test_convection_sets_in_at_the_critical_rayleigh_number(cells):
    def growth(rayleigh):
        settings = {"mesh.nx": cells[0], "mesh.ny": cells[1], "parameters.Ra": rayleigh, "model.order": 4}
        return in_new_folder(ws.modes, EXAMPLES / "rayleigh_benard.toml", 2, set=settings).eigenvalues[0]

    # For Pr = 1 the rate is sqrt(Ra / 3) - 3 pi^2 / 2.
    for rayleigh in (27 * np.pi**4 / 4, 2000):
        assert growth(rayleigh) == pytest.approx(np.sqrt(rayleigh / 3) - 1.5 * np.pi**2, abs=0.02)


@pytest.mark.parametrize("name", ["hasegawa-wakatani", "turbulence"])
def test_a_homogeneous_state_gives_its_dispersion_relation(name):
    settings = {
        "mesh": {"nx": 24, "ny": 24, "lx": 20.0, "ly": 20.0},
        "parameters": {"alpha": 0.7, "kappa": 1.3, "nu": 0},
    }
    result = in_new_folder(ws.modes, EXAMPLES / f"{name}.toml", set=settings)
    kx, ky = np.meshgrid(result.arrays["kx"], result.arrays["ky"], indexing="ij")
    inertia = 0.7 / np.where(kx**2 + ky**2 > 0, kx**2 + ky**2, np.inf)
    matrices = np.array([[-inertia, inertia], [0.7 - 1.3j * ky, -0.7 + 0 * ky]]).transpose(2, 3, 0, 1)
    wanted = np.take_along_axis(values := np.linalg.eigvals(matrices), np.argsort(-values.real), -1)
    np.testing.assert_allclose(np.moveaxis(result.arrays["dispersion"], 0, -1), wanted, atol=1e-12)
    np.testing.assert_allclose(result.eigenvalues.real, np.sort(wanted.real, None)[:-7:-1], atol=1e-12)


def test_undamped_waves_come_by_their_frequency():
    tables = deck("grid", line(64), {"u": "v", "v": "laplacian(u)"}, boundaries={"u": {"x": {"dirichlet": 0}}})
    found = in_new_folder(ws.modes, tables, 4).eigenvalues
    np.testing.assert_allclose(found, np.pi * np.array([1j, -1j, 2j, -2j]), rtol=1e-3)


def test_modes_keep_a_fixed_field_and_a_function_but_not_the_noise_of_a_seed():
    noisy = {"function": 2, "noise": {"amplitude": 1}}
    tables = deck("grid", line(4), {"u": "V*u - u^2"}, fields={"u": noisy, "V": noisy})
    potential = run(tables | {"time": {"dt": 1, "steps": 0}}).final["V"]
    assert np.all(np.abs(potential - 2) < 1)
    np.testing.assert_allclose(in_new_folder(ws.modes, tables, 4).eigenvalues, np.sort(potential)[::-1] - 4)


def test_the_methods_as_functions():
    def nonlinear(u):
        return {"u": -(u["u"] ** 2)}

    def whole(u):
        return {"u": -3 * u["u"] - u["u"] ** 2}

    start = {"u": np.array([0.5, 2.0])}
    wanted = 3 / ((3 / start["u"] + 1) * np.exp(3) - 1)
    steps = {
        "ssprk3": lambda u: ws.ssprk3(whole, u, 0.001),
        "etdrk4": lambda u: ws.etdrk4({"u": -3.0}, nonlinear, u, 0.001),
        "imex": lambda u: ws.imex(lambda v: {"u": -3 * v["u"]}, nonlinear, u, 0.001, reach=0),
    }
    for step in steps.values():
        np.testing.assert_allclose(ws.scan(1000, start, step)["u"], wanted, rtol=1e-6)
    stacked = ws.Esdirk(whole, relative_tolerance=1e-8, absolute_tolerance=1e-10)(start, 0, [0.5, 1])["u"]
    np.testing.assert_allclose(stacked[1], wanted, rtol=1e-6)


def test_a_state_at_rest_has_accurate_derivatives():
    def last(push):
        return ws.Esdirk(lambda u: push - 5 * u, relative_tolerance=1e-8)(0.0, 0, 1)

    assert float(ws.grad(last)(0.0)) == pytest.approx((1 - np.exp(-5)) / 5, rel=1e-6)


def test_a_root_has_second_derivatives():
    def root(a):
        return ws.steady_state(lambda u: a - u**3, wnp.ones(())).state

    assert float(ws.grad(ws.grad(root))(8.0)) == pytest.approx(-2 / 9 * 8 ** (-5 / 3), rel=1e-7)
