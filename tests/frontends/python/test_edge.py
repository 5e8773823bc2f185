"""Flows through faces on field lines, sheaths, and the model of edge turbulence that is written with them."""

import tomllib

import numpy as np
import pytest
import wholestep as ws
from decks import EXAMPLES
from written import deck, in_new_folder, orders, run

START = {"time": {"dt": 1, "steps": 0, "method": "rk4"}}


def on_lines(cells, geometry, equations, **tables):
    mesh = dict(zip(("nx", "ny", "nz"), cells, strict=True))
    return deck("field-lines", mesh, equations, geometry=geometry, **tables)


def test_upwind_flows_tend_to_the_centred_operators():
    start = {"f": "2 + x*cos(y - z)", "phi": "x^2*sin(y + z)", "T": "1 + x*sin(y)"}
    drifts = "(bracket(phi, f) + 2*f*curvature(phi) + 2*curvature(f*T))/B"
    inner = "(abs(x - 0.6) < 0.3)*"
    misses = {
        "across": f"mean({inner}abs(advect_perp(f, phi, T) - {drifts}))",
        "along": f"mean({inner}abs(advect_par(f, T) - div_par(f*T)))",
    }
    errors = []
    for n in (16, 32):
        tables = on_lines((n, 2 * n, n), {"kind": "island", "open": False}, {"f": "0"}, start=start, diagnostics=misses)
        errors.append(run(tables | START).summary["diagnostics"])
    for name in misses:
        assert orders([each[name] for each in errors]) > 1.8


def test_a_flow_conserves_and_keeps_a_density_positive():
    rate = "-advect_perp(f, 0.2*sin(3*y)*cos(z)*x, 0.1) - advect_par(f, cos(y))"
    tables = on_lines((8, 12, 6), {"kind": "island", "x_lim": 0.7}, {"f": rate}, start={"f": "H(x - 0.5)*H(2 - y)"})
    result = run(tables | {"diagnostics": {"total": "integral(f)"}, "time": {"dt": 0.01, "end": 1}})
    assert result.summary["settings"]["time.method"] == "ssprk3"
    assert result.final["f"].min() >= 0
    assert np.diff(result.history["total"]).item() == pytest.approx(0, abs=1e-13)


def test_a_flow_along_a_wall_of_one_potential_compresses_nothing():
    tables = on_lines((8, 12, 4), {"kind": "slab"}, {"phi": "0"}, start={"phi": "sin(7*x)*cos(2*pi*y)"})
    tables |= {"boundaries": {"phi": {"x": {"dirichlet": 0}}}, "diagnostics": {"most": "max(abs(advect_perp(1, phi)))"}}
    assert run(tables | START).summary["diagnostics"]["most"] < 1e-12


@pytest.mark.parametrize(
    "geometry", [{"kind": "shifted-torus"}, {"kind": "island", "open": True}], ids=lambda g: g["kind"]
)
def test_diffusion_between_targets_conserves_and_is_of_second_order(geometry):
    rate = "diffuse_par(2 + sin(y), f)"
    miss = f"mean(exp(-((x - 0.55)/0.08)^2)*abs({rate} - div_par((2 + sin(y))*grad_par(f))))"
    tables = {"start": {"f": "x*cos(y - z)"}, "diagnostics": {"miss": miss, "net": f"integral({rate})"}} | START
    found = [
        run(on_lines((n, 2 * n, n), geometry | {"x_lim": 0.85}, {"f": "0"}, **tables)).summary["diagnostics"]
        for n in (24, 48)
    ]
    assert orders([each["miss"] for each in found]) > 1.8
    assert found[0]["net"] == pytest.approx(0, abs=1e-12)


def test_diffusion_between_targets_damps_the_difference_of_neighbouring_planes():
    def damping(geometry):
        tables = {
            "start": {"f": "cos(4*z) + sin(4*z)"},
            "diagnostics": {"rate": "-mean((x < 0.5)*f*diffuse_par(1, f))"},
        }
        return run(on_lines((8, 16, 8), geometry, {"f": "0"}, **tables) | START).summary["diagnostics"]["rate"]

    closed = damping({"kind": "shifted-torus"})
    assert closed > 0.01
    assert damping({"kind": "shifted-torus", "x_lim": 0.8}) == pytest.approx(closed, rel=0.02)


@pytest.mark.parametrize(("rows", "planes", "is_deep"), [(16, 12, False), (192, 3, True)])
def test_traced_lines_bring_the_whole_flux_to_a_wall(rows, planes, is_deep):
    def sheaths(parallel):
        diagnostics = {"flux": "integral(target_area*B)", "by_row": "integral(target_area, y, z)"}
        tables = on_lines((rows, 24, planes), {"kind": "island", "open": True}, {"f": "0"}, diagnostics=diagnostics)
        tables["model"]["parallel"] = parallel
        return run(tables | START).history.isel(time=0)

    traced = sheaths("traced")
    assert float(traced.flux) == pytest.approx(float(sheaths("centred").flux), rel=0.2)
    assert (np.count_nonzero(traced.by_row) > 1) == is_deep


def test_a_step_that_has_become_too_long_is_named_at_the_end():
    tables = deck("grid", {"nx": 1}, {"u": "-k*u", "k": "1"})
    with pytest.warns(ws.WorkflowWarning, match="in the last state, time.dt = 0.1 is unstable"):
        run(tables | {"time": {"dt": 0.1, "end": 200, "method": "rk4"}})


def test_the_targets_of_a_limiter():
    geometry = {"kind": "shifted-torus", "x_min": 0.5, "x_max": 1.2, "x_lim": 0.85, "alpha": 0, "iota": 0.4}
    diagnostics = {"area": "integral(target_area/sine)", "net": "integral(target_area*target_side)"}
    tables = on_lines((8, 8, 4), geometry, {"f": "0"}, diagnostics=diagnostics | {"R": "R", "side": "target_side"})
    result = run(tables | {"define": {"sine": "max(target_incidence, 1e-9)"}} | START)
    assert result.summary["diagnostics"] == pytest.approx({"area": 2 * np.pi * (1.25**2 - 0.85**2), "net": 0})
    np.testing.assert_array_equal(result.final["side"][:, 0], np.outer(np.arange(8) > 3, [-1, 0, 0, 1]))
    assert result.final["R"].max() == pytest.approx(4.2)


def test_the_edge_model_balances_its_particles_and_its_heat():
    settings = {"mesh": {"nx": 8, "ny": 12, "nz": 4}, "time.end": 1, "time.average_after": 50}
    settings |= {"output": {"plots": False, "trace_every": 1}, "parameters.rho": 0.04}
    with pytest.warns(ws.WorkflowWarning, match="average"):
        traces = run(EXAMPLES / "edge.toml", set=settings).traces
    gains = {
        "particles": traces.particles_in + traces.particles_floor - traces.particles_out,
        "heat": traces.heat_in + traces.heat_floor - traces.heat_out - traces.heat_to_flows,
    }
    for name, gain in gains.items():
        assert float(traces[name][-1] - traces[name][0]) == pytest.approx(float(gain.integrate("time")), rel=1e-3)


@pytest.mark.parametrize("name", ["edge_tokamak", "edge_divertor", "edge_stellarator"])
def test_the_decks_for_devices_have_the_same_model(name):
    usual, other = (tomllib.loads((EXAMPLES / f"{stem}.toml").read_text()) for stem in ("edge", name))
    for table in ("solve", "define", "equations", "boundaries", "diagnostics"):
        # A wall lies across x, and a limiter across z.
        assert str(other[table]).replace("load, x", "load, z") == str(usual[table])


def leading_branch(equations, **tables):
    mesh = {"nx": 8, "ny": 8, "lx": 10.0, "ly": 10.0}
    arrays = in_new_folder(ws.modes, deck("spectral", mesh, equations, **tables)).arrays
    kx, ky = np.meshgrid(arrays["kx"], arrays["ky"], indexing="ij")
    return kx, ky, arrays["dispersion"][0]


def test_the_dispersion_of_alfven_waves_with_electron_inertia():
    # x lies along the field.
    solve = {"psi": "psi - 0.3*ddy(ddy(psi)) = momentum"}
    kx, ky, rate = leading_branch({"phi": "4*ddx(psi)", "momentum": "ddx(phi)"}, solve=solve)
    np.testing.assert_allclose(rate**2, -4 * kx**2 / (1 + 0.3 * ky**2), atol=1e-12)


def test_the_dispersion_of_the_interchange():
    define = {"phi": "inverse_laplacian(w)"}
    kx, ky, rate = leading_branch({"w": "-0.5*ddy(n)", "n": "-3*ddy(phi)"}, define=define)
    np.testing.assert_allclose(rate**2, 1.5 * ky**2 / np.maximum(kx**2 + ky**2, 1e-30), atol=1e-12)


@pytest.mark.parametrize(("sheath", "power"), [(0.0, 0.5), (30.0, -2)], ids=["inertial", "sheath-connected"])
def test_the_speed_of_a_blob_scales_with_its_width(sheath, power):
    equations = {
        "n": "-bracket(phi, n) + 1e-3*laplacian(n)",
        "w": "-bracket(phi, w) - ddy(n) + sheath*phi + 1e-3*laplacian(w)",
    }
    mesh = {"nx": 192, "ny": 192, "lx": 60.0, "ly": 60.0, "x0": -30.0, "y0": -30.0}
    tables = deck("spectral", mesh, equations, start={"n": "exp(-(x^2 + y^2)/(2*width^2))"})
    tables |= {"define": {"phi": "inverse_laplacian(w)"}, "diagnostics": {"speed": "-mean(n*ddy(phi))/mean(n)"}}
    tables |= {"time": {"dt": 0.05, "end": 12, "method": "etdrk4"}, "output": {"every": 4}}
    speeds = [
        run(tables | {"parameters": {"sheath": sheath, "width": width}}).history["speed"].max() for width in (2.0, 1.0)
    ]
    assert orders(speeds) == pytest.approx(power, abs=0.06)
    if sheath:
        assert speeds[0] == pytest.approx(1 / (16 * sheath), rel=0.01)
