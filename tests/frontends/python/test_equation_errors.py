"""Mistakes in written equations."""

import re
from pathlib import Path

import pytest
import wholestep as ws
from written import deck, line, run, square

WALLS = {"x": {"dirichlet": 0}}
STEP = {"time": {"dt": 1e-4, "steps": 1}}


def refusal(text):
    Path("case.toml").write_text(f'[model]\nkind = "equations"\nspace = "grid"\n[mesh]\nnx = 8\nlx = 1\n{text}')
    with pytest.raises(ws.InputError) as failure:
        ws.load("case.toml")
    return str(failure.value)


@pytest.mark.parametrize(
    ("rate", "marked", "cause"),
    [
        ("1 + nuu*u", "nuu", "unknown name 'nuu'; the nearest known one is 'nu'"),
        ("nu*2u", "u", "as in nu*2*u"),
        ("nu*lap(u)", "lap", "the nearest is 'laplacian'"),
        ("nu + inverse_laplacian(u)", "inverse_laplacian(u)", 'the space "grid" has no operator inverse_laplacian'),
        ("nu*ddy(u)", "ddy(u)", "the mesh has no ny"),
        ("nu - ddx(u*u) + 1", "ddx(u*u)", "needs a condition for u at x_low"),
        ("nu*mean(u, 2)", "2", "must name an axis"),
        ("nu*advect(u, 1, 1)", "advect(u, 1, 1)", "2 arguments, not 3"),
        ("nu*erf(i*u)", "erf(i*u)", "no meaning for a complex value"),
        ("nu + u*(1/0)", "1/0", "this is inf"),
        ("nu*(0 < u < 1)", "<", "comparisons do not chain"),
    ],
)
def test_an_error_gives_the_line_marks_the_term_and_names_the_cause(rate, marked, cause):
    message, text, marks = refusal(f'[parameters]\nnu = 1\n[equations]\nu = "{rate}"').splitlines()
    assert message.startswith("case.toml:10: equations.u")
    assert cause in message
    assert text[marks.index("^") : len(marks)] == marked


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"define": {"a": "b + 1", "b": "2*a"}}, "cycle: a -> b -> a"),
        ({"boundaries": {"u": {"x_low": {"dirichlet": 0}}}}, "condition for u at x_high"),
        ({"boundaries": {"u": WALLS | {"x_low": {"neumann": 0}}}}, "surplus, since boundaries.u.x covers both sides"),
        ({"boundaries": {"u": WALLS | {"y": "periodic"}}}, "surplus, since the mesh has no ny"),
        ({"boundaries": {"u": {"x": {"dirichlet": 0, "neumann": 0}}}}, "a side takes one condition"),
        ({"boundaries": {"u": {"x_low": "periodic"}}}, "cannot be periodic alone"),
        ({"boundaries": {"u": WALLS, "uu": WALLS}}, "for no field or definition; the nearest is 'u'"),
        ({"equations": {"u": "-u"}}, "would have no effect"),
        ({"equations": {"u": "-laplacian(laplacian(u))"}}, "needs a condition of its own at x_low"),
        ({"equations": {"u": "x*laplacian(u)"}, "boundaries": {"u": {"x": {"flux": 1}}}}, "no divergence along x"),
        (
            {"equations": {"u": "ddx(v)", "v": "ddx(u)"}, "boundaries": {"u": {"x": "periodic"}}},
            "condition for v along x",
        ),
        (
            {"equations": {"u": "ddx(v)", "v": "ddx(u)"}, "boundaries": {"u": WALLS, "v": {"x": "periodic"}}},
            "contradicts",
        ),
        ({"model": {"kind": "equations", "space": "spectral"}}, "a spectral space is periodic"),
        ({"solve": {"p": "p*p = u"}}, "must be linear in p"),
        ({"solve": {"p": "u = 1"}}, "does not involve p"),
        ({"solve": {"p": "p + u"}}, "expected '='"),
        ({"solve": {"p": "p = q", "q": "q = 2*p + 1"}}, "the constraints form a cycle"),
        (
            {"solve": {"p": "laplacian(p) = 1"}, "boundaries": {"u": WALLS, "p": {"x": {"neumann": 0}}}},
            "has no solution",
        ),
        ({"solve": {"p": "(x > 0.5)*p = 1"}}, "has no solution"),
        ({"fields": {"U": {"function": 1}}}, "did you mean 'u'"),
        ({"parameters": {"x": 1}}, "x is a coordinate"),
        ({"parameters": {"u": 1}}, "has the same name as parameters.u"),
        ({"equations": {"u": "(" * 200 + "u" + ")" * 200}}, "nested more than 100 deep"),
        ({"equations": {"u": "u+" * 5001 + "u"}}, "the limit is 10000"),
        ({"equations": {"u": "u+" * 2000 + "u"}}, "more than 1000 operations deep"),
        ({"time": {"dt": 1, "steps": 1, "method": "etdrk4"}}, "needs a spectral space"),
        ({"time": {"dt": 1, "steps": 1, "end": 1}}, "give only one"),
        ({"time": {}}, "time.dt is missing"),
    ],
)
def test_a_faulty_deck_is_refused(tables, cause):
    with pytest.raises(ws.InputError, match=re.escape(cause)):
        run(deck("grid", line(8), {"u": "laplacian(u)"}, boundaries={"u": WALLS}) | STEP | tables)


def test_a_name_that_does_nothing_is_refused_in_an_override_and_warned_of_in_a_file():
    Path("case.toml").write_text(
        'model = { kind = "equations", space = "spectral" }\nmesh = { nx = 4, lx = 1 }\ntime = { dt = 1, end = 0 }\n'
        'parameters = { alpha = 1, old = 2 }\nequations.u = "alpha"'
    )
    with pytest.warns(ws.WorkflowWarning, match="parameters.old is used by no expression"):
        run("case.toml")
    with pytest.raises(ws.InputError, match="the nearest other name is 'alpha'"):
        ws.load("case.toml", set={"parameters.alpah": 2})


def test_definitions_that_double_at_each_level_stay_small():
    define = {"a0": "u*ddx(u)"} | {f"a{i}": f"(a{i - 1} + a{i - 1})/2" for i in range(1, 60)}
    tables = deck("grid", square(4), {"u": "ddx(a59)"}, define=define, boundaries={"u": WALLS}) | STEP
    assert not run(tables).final["u"].any()
