"""The operators and boundaries of written equations, against manufactured solutions and closed forms."""

import tomllib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import wholestep as ws
from decks import EXAMPLES
from written import PERIODIC, deck, line, orders, points, run, square, steady

jax.config.update("jax_enable_x64", True)

EXACT = {"u_exact": "2 + sin(2*x + 0.3)*cos(1.5*y + 0.2)", "k": "1 + x*y/2"}
SLOPES = {"x": "2*cos(2*x + 0.3)*cos(1.5*y + 0.2)", "y": "-1.5*sin(2*x + 0.3)*sin(1.5*y + 0.2)"}


def exact(x, y):
    return 2 + jnp.sin(2 * x + 0.3) * jnp.cos(1.5 * y + 0.2)


def ddx(f):
    return jax.grad(f, 0)


def ddy(f):
    return jax.grad(f, 1)


def condition(kind, side, carried):
    """That which the exact solution meets. `carried` is the flux along each axis."""
    outward = "-" if side.endswith("low") else ""
    slope = f"{outward}({SLOPES[side[0]]})"
    robin = {"a": "2 + y", "b": 0.5, "value": f"(2 + y)*u_exact + 0.5*{slope}"}
    return {
        kind: {"dirichlet": "u_exact", "neumann": slope, "robin": robin, "flux": f"{outward}({carried[side[0]]})"}[kind]
    }


@pytest.mark.parametrize("order", [2, 4])
@pytest.mark.parametrize(
    "kinds", [("dirichlet", "neumann", "robin", "flux"), ("flux", "robin", "neumann", "dirichlet")], ids="-".join
)
def test_a_grid_has_its_order_with_every_kind_of_wall(order, kinds):
    def along_x(x, y):
        return (1 + x * y / 2) * ddx(exact)(x, y) - y * exact(x, y) ** 2 / 4

    def along_y(x, y):
        return (1 + x * y / 2) * ddy(exact)(x, y)

    carried = {"x": f"k*({SLOPES['x']}) - y*u_exact^2/4", "y": f"k*({SLOPES['y']})"}
    sides = {
        side: condition(kind, side, carried)
        for side, kind in zip(("x_low", "x_high", "y_low", "y_high"), kinds, strict=True)
    }
    errors = []
    for n in (16, 32):
        equations = {"u": "diffuse(k, u) - ddx(y*u^2)/4 + source"}
        tables = deck(
            "grid",
            square(n),
            equations,
            order=order,
            start={"u": 2, "source": 0},
            define=EXACT,
            boundaries={"u": sides},
        )
        x, y = points(tables)
        source = -jnp.vectorize(lambda x, y: ddx(along_x)(x, y) + ddy(along_y)(x, y))(x, y)
        np.save("source.npy", source)
        tables["fields"]["source"] = {"file": "source.npy"}
        errors.append(np.abs(steady(tables).final["u"] - exact(x, y)).max())
    assert orders(errors) > order - 0.25


@pytest.mark.parametrize(
    ("constraint", "walls", "order"),
    [
        ("laplacian(p) - p = -7.25*u_exact + 12.5", ("dirichlet", "neumann", "neumann", "dirichlet"), 2),
        ("laplacian(p) = -6.25*(u_exact - 2)", ("neumann",) * 4, 4),
        (
            f"diffuse(k, p) = -6.25*k*(u_exact - 2) + y/2*{SLOPES['x']} + x/2*({SLOPES['y']})",
            ("flux", "robin", "dirichlet", "flux"),
            2,
        ),
    ],
)
def test_a_constraint_is_solved_to_the_order_of_the_grid(constraint, walls, order):
    carried = {axis: f"k*({slope})" for axis, slope in SLOPES.items()}
    sides = {
        side: condition(kind, side, carried)
        for side, kind in zip(("x_low", "x_high", "y_low", "y_high"), walls, strict=True)
    }
    level = " + mean(u_exact)" if set(walls) == {"neumann"} else ""
    errors = []
    for n in (16, 32):
        tables = deck(
            "grid", square(n), {"u": "0"}, order=order, define=EXACT, solve={"p": constraint}, boundaries={"p": sides}
        )
        tables |= {
            "diagnostics": {"error": f"max(abs(p - u_exact{level}))", "size": "max(k)"},
            "time": {"dt": 1, "steps": 0, "method": "rk4"},
        }
        errors.append(run(tables).summary["diagnostics"]["error"])
    assert orders(errors) > order - 0.25


@pytest.mark.parametrize(("space", "order"), [("grid", 2), ("grid", 4), ("spectral", None)])
def test_periodic_operators_have_their_order(space, order):
    wanted = {
        "bracket(a, b)": "cos(x)*cos(y)*cos(x + 2*y)*2 + sin(x)*sin(y)*cos(x + 2*y)",
        "diffuse(2 + a, b)": "-5*(2 + a)*b + cos(x + 2*y)*(cos(x)*cos(y) - 2*sin(x)*sin(y))",
        "ddx(ddy(b)) + laplacian(laplacian(a))": "-2*b + 4*a",
        "ddx(b*ddx(a))": "cos(x + 2*y)*cos(x)*cos(y) - a*b",
        "p": "-b/6",
        "q": "a",
        "integral(a^2, y)": "pi*sin(x)^2",
    }
    diagnostics = {f"error_{i}": f"max(abs({term} - ({value})))" for i, (term, value) in enumerate(wanted.items())}
    solve = {"p": "laplacian(p) - p = b", "q": "diffuse(2 + cos(y), q) = sin(x)*(sin(y)^2 - 2*cos(y)*(2 + cos(y)))"}
    errors = []
    for n in (24, 48) if order else (24,):
        tables = deck(
            space,
            square(n, 2 * np.pi),
            {"a": "0", "b": "0"},
            order=order,
            start={"a": "sin(x)*cos(y)", "b": "sin(x + 2*y)"},
        )
        tables |= {"solve": solve, "diagnostics": diagnostics, "time": {"dt": 1, "steps": 0, "method": "rk4"}}
        if order:
            tables["boundaries"] = dict.fromkeys("abpq", PERIODIC)
        errors.append([run(tables).summary["diagnostics"][name] for name in diagnostics])
    assert np.all(orders(np.array(errors)[:, :-1]) > order - 0.2) if order else np.max(errors) < 1e-9
    assert errors[0][-1] < 1e-13


def test_a_cubic_product_is_free_of_aliasing():
    # On 16 points, cos(5 x)^3 holds cos(15 x), which looks like cos(x).
    tables = deck(
        "spectral",
        line(16, 2 * np.pi),
        {"u": "0", "v": "u^3"},
        start={"u": "cos(5*x)"},
        time={"dt": 1, "steps": 1, "method": "rk4"},
    )
    np.testing.assert_allclose(run(tables).final["v"], 0.75 * np.cos(5 * points(tables)[0]), atol=1e-14)


@pytest.mark.parametrize("order", [2, 4])
def test_a_flux_is_all_that_enters(order):
    equations = {"u": "D*laplacian(u) + diffuse(u^2, u)/7 - ddx(sin(y)*u)"}
    sides = {"x_low": {"flux": "2*y"}, "x_high": {"flux": -0.25}, "y": {"flux": 0}}
    tables = deck(
        "grid",
        square(12),
        equations,
        order=order,
        start={"u": "1 + x*y"},
        parameters={"D": 0.1},
        boundaries={"u": sides},
    )
    tables |= {"diagnostics": {"total": "integral(u)"}, "time": {"dt": 1e-3, "steps": 100, "method": "rk4"}}
    assert np.diff(run(tables).history["total"]).item() == pytest.approx(0.1 * 0.75, abs=1e-13)


def test_advect_keeps_a_front_sharp_and_within_its_bounds():
    tables = deck(
        "grid", line(200), {"n": "-advect(n, 1)"}, start={"n": "(x > 0.1)*(x < 0.3)"}, time={"dt": 2e-3, "end": 0.5}
    )
    tables["boundaries"] = {"n": {"x_low": {"dirichlet": 0}, "x_high": "free"}}
    result = run(tables)
    n, (x,) = result.final["n"], points(tables)
    assert result.summary["settings"]["time.method"] == "ssprk3"
    assert n.min() >= 0 and n.max() <= 1
    assert n.sum() / 200 == pytest.approx(0.2, abs=1e-12)
    assert np.abs(n - (abs(x - 0.7) < 0.1)).mean() < 0.02


def test_advect_is_of_second_order_from_an_inflow():
    errors = []
    for n in (40, 80):
        tables = deck(
            "grid",
            line(n),
            {"n": "-advect(n, 1)"},
            start={"n": "exp(x)"},
            time={"dt": 0.2 / n, "end": 0.5, "method": "ssprk3"},
        )
        tables["boundaries"] = {"n": {"x_low": {"dirichlet": "exp(-t)"}, "x_high": "free"}}
        errors.append(np.abs(run(tables).final["n"] - np.exp(points(tables)[0] - 0.5)).mean())
    assert orders(errors) > 1.8


def test_a_wall_may_use_its_own_field():
    # The slope is -T^4 at x = 1, so T = 2 - x there and everywhere.
    sides = {"x_low": {"dirichlet": 2}, "x_high": {"neumann": "-T^4"}}
    tables = deck("grid", line(16), {"T": "laplacian(T)"}, start={"T": 2}, boundaries={"T": sides})
    np.testing.assert_allclose(steady(tables).final["T"], 2 - points(tables)[0], atol=1e-10)


def test_a_definition_with_conditions_gives_a_fourth_derivative_its_second_pair():
    closed = {"x": {"neumann": 0}}
    tables = deck(
        "grid",
        line(32),
        {"c": "laplacian(mu)"},
        start={"c": "1e-6*cos(pi*x)"},
        define={"mu": "c^3 - c - 0.01*laplacian(c)"},
    )
    tables |= {"boundaries": {"c": closed, "mu": closed}, "time": {"dt": 0.1, "steps": 1}}
    k2 = (64 * np.sin(np.pi / 64)) ** 2
    wanted = 1e-6 * np.exp(0.1 * (k2 - 0.01 * k2**2)) * np.cos(np.pi * points(tables)[0])
    np.testing.assert_allclose(run(tables).final["c"], wanted, atol=1e-11)


def test_field_lines_are_of_second_order_with_every_kind_of_wall():
    errors = []
    for n in (12, 24):
        tables = deck(
            "field-lines",
            {"nx": n, "ny": n, "nz": n},
            {"u": "diffuse(1 + x, u) - u + source", "v": "laplacian_perp(v) + diffuse_par(2, v) - v + other"},
        )
        tables |= {
            "geometry": {"kind": "slab", "Lx": 1, "Ly": 2 * np.pi, "Lz": 2 * np.pi},
            "define": {"wave": "sin(y)*cos(z)", "f": "exp(x)*wave", "source": "(1 + x)*f", "other": "3*f"},
            "boundaries": {
                "u": {"x_low": {"dirichlet": "f"}, "x_high": {"flux": "2*f"}},
                "v": {"x_low": {"neumann": "-f"}, "x_high": {"robin": {"a": 1, "b": 1, "value": "2*f"}}},
            },
            "diagnostics": {"u_error": "max(abs(u - f))", "v_error": "max(abs(v - f))"},
        }
        errors.append(list(steady(tables).summary["diagnostics"].values()))
    assert np.all(orders(np.array(errors)) > 1.8)


@pytest.mark.parametrize(
    ("name", "mesh", "tolerance"),
    [
        ("hasegawa-wakatani", {"nx": 32, "ny": 32}, 1e-13),
        ("two-field", {"nx": 8, "ny": 8, "nz": 8}, 1e-13),
        ("four-field", {"nx": 8, "ny": 8, "nz": 4}, 1e-9),
    ],
)
def test_a_shipped_model_as_equations_gives_the_same_fields(name, mesh, tolerance):
    text = tomllib.loads((EXAMPLES / f"{name}.toml").read_text())
    text = {key: value for key, value in text.items() if key != "output"} | {
        "time": {"dt": text["time"]["dt"], "steps": 20}
    }
    text["mesh"] |= mesh
    shipped = {key: text[key] for key in ("mesh", "geometry", "parameters", "fields", "time") if key in text}
    found, wanted = run(text).final, run(shipped | {"model": {"kind": name}}).final
    for field, values in wanted.items():
        np.testing.assert_allclose(found[field], values, atol=tolerance * np.abs(values).max())


def test_the_kdv_soliton():
    tables = deck(
        "spectral",
        line(384, 50.0, x0=-25),
        {"u": "-6*u*ddx(u) - ddx(ddx(ddx(u)))"},
        start={"u": "2*sech(x + 8)^2"},
        time={"dt": 1e-3, "end": 2},
    )
    result = run(tables)
    assert result.summary["settings"]["time.method"] == "etdrk4"
    assert np.abs(result.final["u"] - 2 / np.cosh(points(tables)[0]) ** 2).max() < 1e-6


def test_the_schroedinger_soliton():
    equations = {"psi": "i*laplacian(psi)/2 + i*abs(psi)^2*psi"}
    tables = deck(
        "spectral",
        line(384, 50.0, x0=-25),
        equations,
        start={"psi": "exp(2*i*x)/cosh(x + 4)"},
        time={"dt": 0.01, "end": 2, "method": "etdrk4"},
    )
    result = run(
        tables
        | {"diagnostics": {"momentum": "integral(-i*conj(psi)*ddx(psi))", "phase": "max(imag(exp(i*real(psi))))"}}
    )
    (x,) = points(tables)
    wanted = np.exp(1j * (2 * x - 3)) / np.cosh(x)
    assert np.abs(result.final["psi"] - wanted).max() < 1e-6
    assert result.summary["diagnostics"]["momentum_real"] == pytest.approx(4, abs=1e-6)
    assert result.summary["diagnostics"]["phase"] == pytest.approx(np.sin(wanted.real).max(), abs=1e-6)
    stored = next(file for file in result.files if file.name.endswith("final.npz"))
    again = tables | {"fields": {"psi": {"file": stored}}, "time": {"dt": 1, "steps": 0, "method": "etdrk4"}}
    np.testing.assert_allclose(run(again).final["psi"], np.load(stored)["psi"], atol=1e-14)


def test_a_fixed_field_can_be_differentiated():
    sides = {"x_low": {"flux": 1}, "x_high": {"dirichlet": 0}}
    tables = deck(
        "grid",
        line(12),
        {"T": "diffuse(k, T)"},
        start={"k": "1 + x"},
        boundaries={"T": sides},
        time={"dt": 0.05, "steps": 4},
    )
    case = ws.load(tables | {"diagnostics": {"heat": "integral(T)"}})
    k, change = case.fields["k"], np.cos(np.arange(12))

    def heat(values):
        return case.rollout(fields={"k": values}, of="heat")["heat"]

    slope = np.asarray(ws.grad(heat)(k)) @ change
    assert slope == pytest.approx(float(heat(k + 1e-5 * change) - heat(k - 1e-5 * change)) / 2e-5, rel=1e-6)


def at_start(tables):
    return run(tables | {"time": {"dt": 1e-6, "steps": 0}}).final


@pytest.mark.parametrize("space", ["spectral", "grid"])
def test_a_background_gradient_is_exact_along_a_periodic_axis(space):
    tables = deck(space, square(64, "2*pi"), {"u": "0"}, start={"u": "sin(x)*cos(y)"}, parameters={"g": 3.0})
    tables["diagnostics"] = {"a": "bracket(u - y, g*x + u)", "b": "diffuse(2 + u, x/2)", "c": "laplacian(u + g*y)"}
    tables |= {"boundaries": {"u": PERIODIC}} if space == "grid" else {}
    final = at_start(tables)
    x, y = points(tables)
    u_x, u_y = np.cos(x) * np.cos(y), -np.sin(x) * np.sin(y)
    for name, wanted in {"a": u_x + 3 - 3 * u_y, "b": u_x / 2, "c": -2 * final["u"]}.items():
        np.testing.assert_allclose(final[name], wanted, atol=1e-11 if space == "spectral" else 1e-2)


def test_names_and_functions_mean_the_same_in_every_table():
    tables = deck("grid", line(4, x0=-0.5), {"u": "0"}, start={"u": "z*e"}, parameters={"e": 0.5, "z": 4.0, "q": "2*e"})
    final = at_start(tables | {"diagnostics": {"ramp": "q*max(0, x) + min(1 - x, x)"}})
    (x,) = points(tables)
    np.testing.assert_array_equal(final["u"], 2)
    np.testing.assert_allclose(final["ramp"], np.maximum(0, x) + x)


def test_a_flux_wall_leaves_a_bracket_alone():
    tables = deck("grid", square(16), {"T": "-bracket(x + 1, T) + 0.01*laplacian(T)"}, start={"T": "sin(2*pi*y)"})
    tables |= {"boundaries": {"T": {"x": {"flux": 0}, "y": "periodic"}}, "time": {"dt": 0.01, "end": 0.25}}
    assert np.ptp(run(tables).final["T"], axis=0).max() < 1e-12


@pytest.mark.parametrize(
    ("rate", "held", "order"),
    [
        ("0.1*laplacian(u) - advect(u, 1)", "u", 4),
        ("k*diffuse(1 + u^2, u)", "u", 2),
        ("diffuse(k, u)/(3*k)", "3*k*u", 2),
        ("1/(1 + x)*diffuse(1 + x, u)", "(1 + x)*u", 4),
    ],
)
def test_a_flux_is_what_is_gained_with_the_capacity(rate, held, order):
    tables = deck("grid", line(16), {"u": rate}, order=order, parameters={"k": 2.0, "q": "k/4"})
    tables |= {"boundaries": {"u": {"x_low": {"flux": "q"}, "x_high": {"flux": 0}}}, "time": {"dt": 0.1, "end": 1}}
    result = run(tables | {"diagnostics": {"total": f"integral({held})"}})
    assert result.summary["diagnostics"]["total"] == pytest.approx(0.5, rel=1e-6)


def test_a_wall_stops_a_uniform_flux():
    tables = deck("grid", line(8), {"u": "laplacian(u) - ddx(V)"}, parameters={"V": 2.0})
    tables |= {"boundaries": {"u": {"x": {"flux": 0}}}}
    np.testing.assert_allclose(steady(tables).final["u"], 2 * points(tables)[0] - 1, atol=1e-7)


@pytest.mark.parametrize("constraint", ["laplacian(p) = ddx(u)", "ddx(u) = laplacian(p)"])
def test_the_flux_of_a_constraint_is_that_of_its_field(constraint):
    walls = {"p": {"x_low": {"dirichlet": 0}, "x_high": {"flux": 1}}, "u": {"x": {"neumann": 0}}}
    tables = deck("grid", line(8), {"u": "0"}, start={"u": 1}, solve={"p": constraint}, boundaries=walls)
    np.testing.assert_allclose(at_start(tables)["p"], *points(tables))


def test_a_shock_keeps_its_height_and_speed():
    tables = deck("grid", line(100), {"u": "-advect(u, u/2)"}, time={"dt": 0.004, "end": 1})
    u = run(tables | {"boundaries": {"u": {"x_low": {"dirichlet": 1}, "x_high": "free"}}}).final["u"]
    assert 0 <= u.min() <= u.max() <= 1 + 1e-12
    np.testing.assert_allclose(np.delete(u, range(47, 53)), np.repeat([1, 0], 47), atol=0.01)


@pytest.mark.parametrize("terms", ["p + 3*ddx(p)^2", "3*ddx(p)^2 + p"])
def test_a_nonlinear_term_is_seen_through_a_constraint(terms):
    walls = {"x": {"dirichlet": 0}}
    tables = deck("grid", line(8), {"w": f"0.1*laplacian(w) + {terms}"}, start={"w": "5*sin(pi*x)"})
    tables |= {"solve": {"p": "laplacian(p) = w"}, "boundaries": {"w": walls, "p": walls}}
    wanted, found = (run(tables | {"time": {"dt": 0.01, "end": 0.2, "method": m}}).final["w"] for m in ("rk4", "imex"))
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_many_fields_may_share_their_conditions():
    names = [f"c{i}" for i in range(12)]
    walls = {c: {"x_low": {"dirichlet": 1}, "x_high": {"neumann": f"-{c}/(1 + total)"}} for c in names}
    tables = deck("grid", line(4), {c: f"laplacian({c})" for c in names}, define={"total": " + ".join(names)})
    final = run(tables | {"boundaries": walls, "time": {"dt": 0.01, "end": 10, "method": "rk4"}}).final
    on_wall = (10 + np.sqrt(148)) / 24
    np.testing.assert_allclose(final["c7"], 1 + (on_wall - 1) * (np.arange(4) + 0.5) / 4)


def test_a_constraint_that_loses_its_solution_is_reported():
    walls = {"n": {"x_low": {"neumann": 0}, "x_high": {"flux": 1}}, "p": {"x": {"neumann": 0}}}
    tables = deck("grid", line(8), {"n": "laplacian(n)"}, solve={"p": "diffuse(1 + x, p + x^2*(3 - 2*x)) = n"})
    with pytest.warns(ws.WorkflowWarning, match="constraint on p has no solution"):
        run(tables | {"boundaries": walls, "time": {"dt": 0.1, "end": 1}})
