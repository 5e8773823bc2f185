"""Integrators, solvers, optimisers and grids, beside closed forms and dense algebra."""

import os
import pickle
import signal
from typing import NamedTuple

import numpy as np
import pytest
import wholestep as ws
import wholestep.numpy as wnp
from numpy.testing import assert_allclose


class Oscillator(NamedTuple):
    position: float
    speed: float


def second_difference(x):
    return 2 * x - ws.shift(x, 1, 0) - ws.shift(x, -1, 0)


def dense_second_difference(n):
    return 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)


def rosenbrock(p):
    return (1 - p["x"]) ** 2 + 100 * (p["y"] - p["x"] ** 2) ** 2


def test_rk4_is_the_taylor_series_of_a_linear_system():
    after = ws.rk4(lambda s, k: {"b": 1, "a": k * s["a"]}, {"a": np.ones(2), "b": 0.0}, 0.1, -2.0)
    assert_allclose(after["a"], np.polyval([1 / 24, 1 / 6, 1 / 2, 1, 1], -0.2))
    assert_allclose(after["b"], 0.1)
    with pytest.raises(ws.ModelError, match="rk4: the rate has the form"):
        ws.rk4(lambda s: s[0], (1.0, 2.0), 0.1)


def test_rk4_with_a_solve_in_each_stage():
    def solve(state, guess):
        return ws.Solution(state / 2, wnp.asarray(3), wnp.asarray(0.25))

    step = ws.rk4_with_solve(solve, lambda state, x: -x, np.ones(2), np.zeros(2), 0.1)
    assert_allclose(step.state, np.exp(-0.05))
    assert (step.iterations.item(), step.residual.item()) == (12, 0.25)


def test_dormand_prince_follows_an_oscillator_and_its_derivative():
    times = np.linspace(0.5, 3, 4)

    def positions(rate):
        solver = ws.DormandPrince(lambda s: Oscillator(s.speed, -(rate**2) * s.position), relative_tolerance=1e-9)
        return solver(Oscillator(1.0, 0.0), 0, times).position

    values, slopes = ws.jvp(positions, 2.0, 1.0)
    assert_allclose(values, np.cos(2 * times), atol=1e-6)
    assert_allclose(slopes, -times * np.sin(2 * times), atol=1e-5)


def test_dormand_prince_by_steps_keeps_single_precision():
    solver = ws.DormandPrince(lambda y, t: t * y)
    step = solver.advance(solver.begin(np.ones(2, np.float32)), 1.0)
    assert step.clock.time >= 1 and step.clock.accepted > 0 and step.end.dtype == "float32"
    assert_allclose(solver.state_at(step, 1.0), np.exp(0.5), rtol=1e-5)


def test_an_integration_that_blows_up_is_an_exception():
    with pytest.raises(ws.SolveError):
        ws.DormandPrince(lambda y: y * y, max_attempts=50)(1.0, 0, 2)


def test_a_solve_its_derivative_and_its_failure():
    b = np.sin(np.arange(20.0))
    matrix = dense_second_difference(20) + 0.5 * np.eye(20)

    @ws.compile
    def total(shift, tolerance):
        options = {"method": "conjugate_gradients", "tolerance": tolerance, "max_iterations": 30}
        return ws.linear_solve(lambda x: second_difference(x) + shift * x, b, **options).x.sum()

    value, slope = ws.value_and_grad(total)(0.5, 1e-12)
    assert_allclose([value, slope], [np.linalg.solve(matrix, b).sum(), -np.linalg.solve(matrix @ matrix, b).sum()])
    with pytest.raises(ws.SolveError) as failure:
        ws.value_and_grad(total)(0.5, 1e-30)
    assert failure.value.iterations > 0 and failure.value.residual > 1e-30


def test_a_solve_for_a_nest_with_complex_parts():
    def a(x):
        return {"z": (2 + 1j) * x["z"] + x["r"], "r": 3 * x["r"] + x["z"].real.sum()}

    b = {"z": np.array([1j, 2]), "r": 1.0}
    solution = ws.linear_solve(a, b, guess=b, weights={"z": 2.0, "r": 1.0}, preconditioner=lambda x: x)
    ws.tree_map(lambda ours, theirs: assert_allclose(ours, theirs, atol=1e-9), a(solution.x), b)
    assert solution.residual < 1e-10


def test_multigrid_makes_a_solve_short():
    b = np.ones(64)
    solution = ws.linear_solve(second_difference, b, preconditioner=ws.multigrid(second_difference, 64, reach=1))
    assert_allclose(solution.x, np.linalg.solve(dense_second_difference(64), b))
    assert solution.iterations < 8


def test_direct_solves():
    b = np.arange(6.0)
    assert_allclose(ws.solve_tridiagonal(-1, 2, -1, b), np.linalg.solve(dense_second_difference(6), b))
    assert_allclose(ws.linear_recurrence(0.5, np.ones(3), 0, backwards=True), [1.75, 1.5, 1])
    x, z = np.meshgrid(np.pi * (np.arange(4) + 0.5) / 4, 2 * np.pi * np.arange(6) / 6, indexing="ij")
    mode = np.cos(x) * np.sin(z)
    eigenvalue = -((2 * np.sin(np.pi / 8)) ** 2) - 1 - 3
    found = ws.solve_helmholtz(eigenvalue * mode, dz=2 * np.pi / 6, constant=-3, low="zero_slope", high="zero_slope")
    assert_allclose(found, mode, atol=1e-12)


def test_a_spectral_grid_differentiates_exactly():
    grid = pickle.loads(pickle.dumps(ws.SpectralGrid((8, 12), 2 * np.pi)))
    x, y = np.asarray(grid.coordinate(0)), np.asarray(grid.coordinate(1))
    modes = grid.to_spectral(np.sin(x) * np.cos(2 * y))
    assert modes.shape == grid.spectral_shape == (grid.k_squared() + grid.wavenumber(0)).shape
    assert_allclose(grid.to_real(grid.ddx(grid.ddy(modes))), -2 * np.cos(x) * np.sin(2 * y), atol=1e-13)
    assert_allclose(grid.laplacian(modes), 25 * grid.inverse_laplacian(modes), atol=1e-13)


def test_differences_are_exact_for_a_parabola():
    centres, faces = np.arange(5) / 5 + 0.1, np.arange(6) / 5
    along = ws.GridAxis(0, 0.2, ws.Boundary("dirichlet", 0), ws.Boundary("neumann", 2))
    assert_allclose(ws.centred_difference(centres**2, along), 2 * centres)
    assert_allclose(ws.flux_divergence(ws.face_difference(centres**2, along), along), 2)
    assert_allclose(ws.face_mean(centres**2, along), faces**2 + 0.01)
    with pytest.raises(ws.InputError, match="must be one of 'periodic'"):
        ws.face_mean(centres, ws.GridAxis(low=ws.Boundary("wall")))


def test_lbfgs_finds_the_minimum_within_bounds():
    best = ws.lbfgs(rosenbrock, {"x": -1.2, "y": 1.0})
    assert best.converged and best.losses[-1] < 1e-12 < best.losses[0]
    assert_allclose([best.x["x"], best.x["y"]], 1, atol=1e-5)
    assert_allclose(
        ws.lbfgs(rosenbrock, {"x": 0.0, "y": 0.0}, lower=0, upper={"x": 0.5, "y": np.inf}).x["y"], 0.25, 1e-5
    )


def test_adam_takes_a_gradient_from_any_python():
    def parabola(x):
        return np.sum((np.asarray(x) - 3) ** 2), 2 * (np.asarray(x) - 3)

    options = {"learning_rate": 0.5, "has_gradient": True}
    assert_allclose(ws.adam(parabola, np.zeros(2), **options).x, 3, atol=1e-4)
    stopped = ws.adamw(parabola, np.ones(2), weight_decay=0.2, progress=lambda i, _: i < 1, **options)
    assert (stopped.reason, stopped.converged) == ("cancelled", False)
    assert_allclose(stopped.x, 0.9 + 0.5)


@pytest.mark.parametrize("matrix_free", [False, True])
def test_levenberg_marquardt_fits_a_decay(matrix_free):
    t = np.linspace(0, 2, 9)
    best = ws.levenberg_marquardt(
        lambda p: p[0] * wnp.exp(-p[1] * t) - 2 * np.exp(-t / 2), (1.0, 1.0), matrix_free=matrix_free
    )
    assert_allclose(best.x, (2, 0.5), rtol=1e-6)


def test_ctrl_c_ends_a_search():
    with pytest.raises(KeyboardInterrupt):
        ws.adam(
            rosenbrock,
            {"x": 0.0, "y": 0.0},
            max_iterations=10**9,
            progress=lambda *_: os.kill(os.getpid(), signal.SIGINT),
        )


@pytest.mark.parametrize(
    ("use", "error", "text"),
    [
        (lambda: ws.lbfgs(ws.value_and_grad(wnp.sum), 1.0), ws.ModelError, "has_gradient=True"),
        (lambda: ws.lbfgs(wnp.sum, 1.0, has_gradient=True), ws.ModelError, r"must return \(loss, gradient\)"),
        (lambda: ws.lbfgs(wnp.sum, 1.0, maxiter=3), TypeError, "no argument 'maxiter'"),
        (lambda: ws.lbfgs(wnp.sum, 1), ValueError, "real or complex"),
        (lambda: ws.lbfgs(wnp.sum, 1.0, lower=2, upper=1), ValueError, "bound"),
        (lambda: ws.adam(lambda x: 1 / 0, 1.0), ZeroDivisionError, "zero"),
        (lambda: ws.linear_solve(np.eye(2), np.ones(2)), TypeError, "must be a function"),
        (lambda: ws.linear_solve(lambda x: x[1:], np.ones(2)), ws.ModelError, "test_methods.py.*must match"),
        (lambda: ws.linear_solve(lambda x: x, np.ones(2), method="cg"), ws.InputError, "conjugate_gradients"),
    ],
)
def test_bad_input_is_named(use, error, text):
    with pytest.raises(error, match=text):
        use()


def test_a_wrong_rule_fails_the_check():
    assert not ws.check_gradient(ws.custom_jvp(wnp.sin, lambda x, y, dx: dx), 1.0)


def test_the_machine_is_described():
    assert ws.devices()[0][::2] == ("cpu", "")
    assert ws.available_cores() >= 1 and ws.memory_limit() > 0 and ws.cache_info().most_bytes > 0
