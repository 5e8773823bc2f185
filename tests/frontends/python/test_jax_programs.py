import functools
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import jax.scipy.sparse.linalg
import numpy as np
import pytest
import wholestep as ws
from jax import lax
from jax_checks import assert_same, check, check_gradients, check_values, noise

sys.path[:0] = [str(Path(__file__).parents[3] / "bench" / folder) for folder in ("jax", "common")]
from _twins import MODELS  # noqa: E402

SMALL = {
    "gray_scott": (12, 10),
    "acoustic": (9, 10, 11),
    "lbm": (8, 6),
    "nbody": (20, 3),
    "lorenz96": (3, 8),
    "nls2d": (8, 8),
    "ns3d": (3, 6, 6, 6),
    "pic": (2, 300),
    "closure": (6, 5),
    "cavity": (7, 8),
}


@pytest.mark.parametrize("name", SMALL)
def test_ordinary_models(name):
    start = np.random.default_rng(1).random(SMALL[name])
    both = jax.value_and_grad(MODELS[name][1])
    expected = jax.jit(both)(1.0, start)
    assert_same(ws.jax.compile(both)(1.0, start), expected, 1e-9)
    assert_same(ws.value_and_grad(ws.jax.to_tensor_function(MODELS[name][1]))(1.0, start), expected, 1e-9)


def test_loops_and_branches():
    def function(x):
        def step(total, row):
            total = lax.switch((row[0] > 0) + (row[1] > 0) * 1, [jnp.sin, jnp.cos, jax.checkpoint(jnp.tanh)], total)
            return total * row, {"sum": total.sum()}

        return [
            lax.scan(step, x[0], x),
            lax.scan(step, x[0], x, reverse=True),
            lax.scan(step, x[0], x[:0]),
            lax.fori_loop(1, 4, lambda i, y: y.at[i].add(y[i - 1] ** 2), x),
            lax.associative_scan(jnp.multiply, x),
            jax.checkpoint(lambda y: jnp.exp(y) * x)(x),
        ]

    check(function, noise(5, 3))


def test_a_loop_with_an_exit_is_reversed_where_jax_cannot():
    def root(x):
        return lax.while_loop(lambda y: abs(y * y - x) > 1e-14 * x, lambda y: (y + x / y) / 2, x)

    x = np.array([0.3, 2.0, 90.0])
    check_values(jax.vmap(root), x)
    np.testing.assert_allclose(ws.grad(ws.jax.to_tensor_function(root))(2.0), 0.5 / np.sqrt(2))


def test_custom_rules_are_used_and_not_the_code():
    @jax.custom_jvp
    def steep(x, count):
        return count * x, count

    steep.defjvp(lambda at, change: (steep(*at), (7 * jnp.cos(at[0]) * change[0], np.zeros((), jax.dtypes.float0))))

    @jax.custom_vjp
    def clipped(z):
        return z * z

    clipped.defvjp(lambda z: (clipped(z), z), lambda z, seed: (jnp.tanh(seed) * z * 1j,))
    check(lambda x: [steep(x, 3)[0], clipped(x * (1 + 2j)), jax.nn.relu(x), jax.nn.softplus(x)], noise(4))

    def scalar(x):
        return steep(x * x, 2)[0]

    np.testing.assert_allclose(ws.hessian(ws.jax.to_tensor_function(scalar))(0.4), jax.hessian(scalar)(0.4))


def test_an_iterative_solve_has_implicit_derivatives():
    def function(x):
        return jax.scipy.sparse.linalg.cg(lambda v: (3 + x * x) * v - jnp.roll(v, 1) - jnp.roll(v, -1), x, tol=1e-13)[0]

    check(function, noise(6))


def test_arguments_are_taken_as_by_jit():
    @functools.partial(ws.jax.compile, static_argnums=1, static_argnames="mode")
    def function(state, count, scale=1.0, *, mode="wrap"):
        return {"padded": jnp.pad(state["u"], count, mode) * scale, "none": None}

    u = noise(3).astype(np.float32)
    for count, named in [(1, {}), (2, {"mode": "edge"}), (2, {"scale": 3}), (2, {"scale": np.float64(3)})]:
        expected = jax.jit(function.__wrapped__, static_argnums=1, static_argnames="mode")({"u": u}, count, **named)
        actual = function({"u": jnp.asarray(u)}, count=count, **named)
        assert isinstance(actual["padded"], jax.Array)
        assert_same(actual, expected)


def test_single_precision_is_the_default_as_in_jax():
    with jax.enable_x64(False):
        check_values(
            lambda x, n: (jnp.sin(x).sum(), jnp.arange(3) * n, jax.random.normal(jax.random.key(n))), noise(4), 2
        )


def test_an_unsupported_primitive_is_named_with_its_line():
    def function(x):
        return jax.jit(lambda y: jnp.linalg.eigvals(y))(x)

    line = function.__code__.co_firstlineno + 1
    with pytest.raises(ws.jax.UnsupportedPrimitive, match=rf"test_jax_programs.py:{line}.*'eig'"):
        ws.jax.compile(function)(noise(3, 3))
    with pytest.raises(ws.jax.UnsupportedPrimitive, match="pure_callback"):
        ws.jax.compile(lambda x: jax.pure_callback(np.sin, x, x))(noise(3))
    with pytest.raises(ws.ModelError, match="float16"):
        ws.jax.compile(lambda x: x.astype("float16"))(noise(3))


def test_constant_indices_and_rolls_become_stencils():
    def function(u):
        halo = u[jnp.arange(-1, 17) % 16]
        return (halo[2:] - halo[:-2] + jnp.roll(u, 1, 1) + u[:, jnp.clip(jnp.arange(8) - 1, 0)]).at[0].set(u[1])

    check_values(function, noise(16, 8))
    plan = ws.jax.compile(function).dump("plan", noise(16, 8))
    assert "shift" in plan
    assert not any(word in plan for word in ("gather", "segment_sum", "dynamic_"))


def test_a_budget_of_memory_applies_to_jax_code():
    def loss(u):
        return lax.fori_loop(0, 200, lambda _, v: v + 0.1 * jnp.sin(jnp.roll(v, 1)), u).sum()

    program = ws.compile(ws.grad(ws.jax.to_tensor_function(loss)), memory="16K")
    np.testing.assert_allclose(program(noise(100)), jax.grad(loss)(noise(100)), rtol=1e-9)
    assert program.report().reversals[0].repeated_steps > 0


def test_our_functions_work_inside_jax():
    def ours(parameters, steps):
        return {"last": ws.scan(steps, parameters["z"], lambda z: z + parameters["rate"] * z * z), "steps": steps}

    def theirs(parameters, steps):
        return {"last": lax.fori_loop(0, steps, lambda _, z: z + parameters["rate"] * z * z, parameters["z"])}

    def loss(function, parameters):
        return jnp.sum(jnp.sin(function(parameters, 3)["last"]).imag)

    point = {"z": noise(2, 3) + 0.3j, "rate": np.array([0.1, 0.05])}
    results = [
        jax.jit(jax.vmap(jax.value_and_grad(functools.partial(loss, f))))(point) for f in (ws.jax.wrap(ours), theirs)
    ]
    assert_same(*results)


def test_compiled_jax_code_nests_under_either_side():
    inner = ws.jax.compile(lambda x: jnp.sum(jnp.sin(x) ** 2))
    x = noise(4)
    np.testing.assert_allclose(jax.grad(inner)(x), np.sin(2 * x))
    np.testing.assert_allclose(ws.grad(inner)(x), np.sin(2 * x))
    check_gradients(lambda y: 2 * y, x)
    np.testing.assert_allclose(ws.jax.compile(jax.grad(inner))(x), np.sin(2 * x))


def test_a_derivative_that_jax_lacks_is_an_error():
    slope = ws.grad(ws.jax.to_tensor_function(lambda x: jax.lax.betainc(jnp.ones(3), x * x, 0.5).sum()))
    with pytest.raises(ws.ModelError, match="no derivative"):
        slope(noise(3))


def test_a_rule_is_asked_only_about_operands_that_vary():
    @jax.custom_vjp
    def scaled(x, factor):
        return x * factor

    def forward(x, factor):
        assert not factor.perturbed
        return x.value * factor.value, factor.value

    scaled.defvjp(forward, lambda factor, seed: (3 * factor * seed, None), symbolic_zeros=True)

    def function(x):
        def step(state, _):
            return (scaled(*state), state[1] + jax.lax.stop_gradient(state[0])), None

        return jax.lax.scan(step, (x, jnp.ones(3)), length=2)[0][0]

    check_gradients(function, noise(3))


def test_containers_of_jax_keep_their_fixed_parts():
    @jax.tree_util.register_pytree_node_class
    class Layer:
        def __init__(self, count, weights, activation):
            self.count, self.weights, self.activation = count, weights, activation

        def tree_flatten(self):
            return (self.weights, self.activation), self.count

        @classmethod
        def tree_unflatten(cls, count, parts):
            return cls(count, *parts)

    def loss(layer):
        return layer.activation(layer.weights[: layer.count]).sum()

    layer = Layer(2, np.zeros(3), jnp.exp)
    assert ws.jax.compile(loss, donate_argnums=0)(layer) == 2
    np.testing.assert_array_equal(ws.compile(ws.grad(ws.jax.to_tensor_function(loss)))(layer).weights, [1, 1, 0])


def test_an_inner_program_may_capture_what_is_being_traced():
    result = ws.jax.compile(lambda x: x + ws.jax.compile(lambda y: x * y)(np.ones(3)))(noise(3))
    np.testing.assert_array_equal(result, 2 * noise(3))
