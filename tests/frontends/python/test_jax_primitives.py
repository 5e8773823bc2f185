import itertools

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
import pytest
from jax import lax
from jax.experimental import sparse
from jax.scipy import special
from jax_checks import check, check_gradients, check_values, noise


def test_elementary_functions():
    def function(x):
        inside, positive = jnp.tanh(x), 0.1 + x * x
        anywhere = "abs asinh atan cbrt cos cosh erf erfc exp exp2 expm1 logistic neg sin sinh square tan tanh"
        return (
            {name: getattr(lax, name)(x) for name in anywhere.split()},
            {name: getattr(lax, name)(inside) for name in ("acos", "asin", "atanh", "erf_inv")},
            {name: getattr(lax, name)(positive) for name in ("log", "log1p", "rsqrt", "sqrt", "lgamma")},
            [lax.acosh(1 + positive), lax.atan2(x, inside), positive**x, x**3, x**-2, lax.rem(3 * x, positive)],
            [lax.clamp(-0.5, x, 0.5), lax.max(x, -inside), lax.min(x, 0.3), jnp.hypot(x, 2.0), jnp.logaddexp(x, 1.0)],
        )

    check(function, noise(9))


def test_special_values():
    x = np.array(
        [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -2.5, -3.0, 1e-9, 1 - 1e-12, 40.3, np.inf, -np.inf, np.nan]
    )
    names = ["sign", "floor", "ceil", "round", "is_finite", "erf_inv", "lgamma", "cbrt", "logistic"]
    check_values(lambda x: {name: getattr(lax, name)(x) for name in names}, x, tolerance=1e-5)
    check_values(lambda x: [jnp.round(x), lax.digamma(x[:-3] + 0.25), lax.rem(x, 2.0), lax.nextafter(x, 9.0)], x)


def test_complex_arithmetic():
    def function(z):
        return [
            z * z.conj(),
            abs(z),
            jnp.exp(z),
            z / (1 + z.real),
            jnp.angle(z),
            jnp.sqrt(z),
            z**2,
            z.astype("complex64"),
        ]

    check_values(function, noise(5) + 1j * noise(5, seed=1))
    check_gradients(lambda z: function(z)[:-1], noise(5) + 1j * noise(5, seed=1))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_integers_wrap_divide_and_compare_as_in_xla(dtype):
    limits = np.iinfo(dtype)
    values = np.array([0, 1, 2, 7, 100, limits.max, limits.max - 5, limits.min + 3, limits.max // 2 + 1], dtype)
    values = np.concatenate([values, np.array([-1, -7]).astype(dtype)])
    a, b = (np.array(column, dtype) for column in zip(*itertools.product(values, values), strict=True))

    def function(a, b):
        pairs = "add sub mul div rem min max lt ge eq bitwise_xor shift_left shift_right_logical"
        return (
            {name: getattr(lax, name)(a, b) for name in pairs.split()},
            [~a, lax.clz(a), lax.population_count(a), lax.sign(a), a.max(), a.argmin(), jnp.sort(a), lax.cummax(a)],
            [a.astype(other) for other in ("float64", "int64", "uint8", "bool")],
            [(0.5 * a.astype(float)).astype(dtype), lax.reduce_xor(a, (0,)), lax.shift_right_arithmetic(a, b % 8)],
        )

    check_values(function, a, b)


def test_rearrangement():
    def function(x):
        return [
            jnp.roll(x, (1, -2), (0, 2)),
            jnp.roll(x, np.array(3), 1),
            lax.pad(x, 0.0, [(-1, 1, 0), (2, -1, 1), (0, 0, 0)]),
            lax.pad(x, x[0, 0, 0], [(1, 0, 2), (-5, 3, 0), (0, 2, 0)]),
            lax.reshape(x, (5, 12), (2, 0, 1)),
            [jnp.pad(x, 2, mode) for mode in ("edge", "wrap", "reflect")],
            jnp.tile(x, (2, 1, 2)),
            jnp.split(x, [1, 3], 2),
            jnp.unstack(x, axis=1),
            jnp.stack([x, -x], -1)[::-1, 1::2],
            jnp.repeat(x, 2, 1),
            jnp.tril(x),
            x[:0],
        ]

    check(function, noise(3, 4, 5))


# JAX leaves derivatives undefined where an index is out of range, and not asked to be clipped, filled or dropped.
BEYOND = np.array([[2, 0, -2], [7, 1, 1]])
WITHIN = np.array([[2, 0, -2], [2, 1, 1]])


def gathers(x, i):
    return [
        x[i],
        x[:, i[0]],
        x[i[0], :, i[1] % 5],
        x[jnp.ix_(i[0], i[1] % 4)],
        x[i[0, 0], 1:, i[1, 1]],
        jnp.take(x, 3 * i, 2, fill_value=3.0),
        jnp.take(x, i, 1, mode="wrap"),
        jnp.take_along_axis(x[:2, :3, 0], i % 3, 1),
        lax.dynamic_slice(x, i[1], (2, 2, 3)),
        jax.vmap(lambda j: lax.dynamic_slice(x, j, (2, 1, 3)))(i),
    ]


def scatters(x, i):
    return [
        x.at[i[0] + jnp.array([0, 0, 9])].set(2 * x),
        x.at[:, i].add(x[:, :1, None]),
        x.at[i[0], :, i[1]].subtract(x[..., 0]),
        x.at[i[1]].max(0.5 * x),
        x.at[i[1], 1:3].min(-0.3),
        x.at[i[0]].multiply(x, unique_indices=True),
        x.at[i[1, 0], 0].set(1.0),
        x.at[i[1, 0], 0].add(1.0, mode="clip"),
        x.at[1:-1, 0, ::2].set(x[1:-1, 1, ::2]),
        x.at[:, 1:3, -1].add(x[:, :2, 0]),
        lax.dynamic_update_slice(x, x[:2, :2, :1] ** 2, i[1]),
        jax.vmap(lambda row, j: row.at[j].add(row[:3]))(x[:2, 0], i),
        jax.ops.segment_sum(x[0].T, i.ravel()[:5], 3),
    ]


@pytest.mark.parametrize("function", [gathers, scatters])
def test_indices_that_are_arguments(function):
    check_values(function, noise(3, 4, 5), BEYOND)
    check_gradients(function, noise(3, 4, 5), WITHIN)


@pytest.mark.parametrize("function", [gathers, scatters])
def test_indices_that_are_constants(function):
    check_values(lambda x: function(x, jnp.asarray(BEYOND)), noise(3, 4, 5))
    check_gradients(lambda x: function(x, jnp.asarray(WITHIN)), noise(3, 4, 5))


def test_reductions_and_sorting():
    def function(x):
        return [
            [total(x, axes) for total in (jnp.sum, jnp.prod, jnp.max, jnp.min) for axes in (1, (0, 2))],
            [x.argmax(1), (x > 0).all(0), (x > 1).any(), jnp.median(x), jnp.var(x), jax.nn.softmax(x)],
            [total(x, 2, reverse=True) for total in (lax.cumsum, lax.cumprod, lax.cummax, lax.cumlogsumexp)],
            lax.sort((jnp.round(x), x), 1, num_keys=2),
            lax.top_k(x, 2),
            jnp.searchsorted(jnp.sort(x[0, 0]), x[1]),
            jnp.interp(x[0], jnp.arange(5.0) - 2, x[1, 1]),
        ]

    check(function, noise(3, 4, 5))
    check_values(lambda x: lax.reduce(x, 0.0, jnp.hypot, (0, 2)), noise(3, 4, 5))


def test_fourier_transforms():
    def function(x):
        f = jnp.fft
        return [
            f.fft2(x),
            f.ifftn(x * (1 + 2j)).real,
            f.rfftn(x),
            f.irfft2(f.rfft2(x) * 1j),
            f.fft(x, 7, 1),
            f.irfft(x, 5),
        ]

    check(function, noise(3, 4, 6))


def test_products_and_factorisations():
    def function(x):
        square, tall = x[:, :4, :4], x[0]
        definite = square @ square.mT + jnp.eye(4)
        values, vectors = jnp.linalg.eigh(definite)
        return [
            jnp.einsum("bij,bkj->kbi", x, x),
            jnp.tensordot(x, x, ((0, 2), (0, 2))),
            jnp.linalg.cholesky(definite),
            (vectors * jnp.log(values)[:, None]) @ vectors.mT,
            jnp.linalg.solve(square, x),
            jnp.linalg.inv(square[0]),
            jnp.linalg.slogdet(square),
            jax.scipy.linalg.lu_factor(tall),
            lax.linalg.triangular_solve(definite, square, left_side=False, lower=True, transpose_a=True),
            lax.linalg.tridiagonal_solve(tall[0].at[0].set(0), 9 + tall[1], tall[2].at[-1].set(0), tall.T),
        ]

    check(function, noise(2, 4, 5))


def test_convolutions_and_pooling():
    def function(x):
        kernel = x.reshape(-1)[:48].reshape(4, 2, 3, 2)
        window = (1, 1, 2, 3), (1, 1, 2, 1), "SAME"
        return [
            lax.conv_general_dilated(x, kernel, (2, 1), [(1, 2), (0, -1)], (1, 2), (2, 1), feature_group_count=2),
            lax.conv_general_dilated(
                x, kernel[:, :, :, :1], (1, 1), "VALID", dimension_numbers=("CNHW", "OIHW", "NHWC")
            ),
            jnp.convolve(x[0, 0, 0], x[1, 1, 1, :3]),
            lax.reduce_window(x, 0.0, lax.add, *window),
            lax.reduce_window(x, -jnp.inf, lax.max, *window),
        ]

    check(function, noise(2, 4, 6, 5))


def test_random_numbers_are_those_of_jax():
    def function(key, old_key, seed):
        keys = jax.random.split(jax.random.fold_in(key, seed), 3)
        return [
            keys,
            jax.random.key(seed),
            jax.random.normal(keys[0], (4, 2)),
            jax.random.uniform(old_key, (3,), "float32"),
            jax.vmap(lambda each: jax.random.randint(each, (2,), -3, 1000))(keys),
            jax.random.permutation(keys[1], 6),
            jax.random.bernoulli(keys[2], 0.4, (5,)),
        ]

    check_values(function, jax.random.key(2**40 + 1), jax.random.PRNGKey(7), 3)


def test_derivatives_at_ties_are_those_of_jax():
    def function(x):
        return (
            abs(x),
            lax.clamp(0.0, x, 1.0),
            (x * x).max(),
            lax.reduce_window(x, -jnp.inf, lax.max, (2, 2), (1, 1), "VALID"),
        )

    check(function, np.array([[0.0, 1, 1], [-1, 0, 1]]))


def test_qr_has_the_signs_of_lapack():
    x = noise(2, 4, 3)
    check_gradients(jnp.linalg.qr, x)
    matrices = [x, x[0].T + 1j * x[1].T, x[0] * [1, 0, 1], -np.eye(2)]
    check_values(lambda each: [jnp.linalg.qr(a, "complete") for a in each], matrices)


def test_singular_values_and_vectors():
    def without_signs(a):
        u, values, vh = jnp.linalg.svd(a)
        count = values.shape[-1]
        return values, (u[..., :count] * values[..., None, :]) @ vh[..., :count, :], u.conj().mT @ u, vh @ vh.conj().mT

    x = noise(2, 6, 5)
    matrices = [x, x[0].T + 1j * x[1].T, np.outer(x[0, 0], x[1, 0])]
    check_values(lambda each: [without_signs(a) for a in each], matrices)
    check_gradients(lambda a: (jnp.linalg.pinv(a), jnp.linalg.norm(a, 2)), x[0])


def test_higher_functions():
    def function(x):
        orders = jnp.array([[0], [1], [6]])
        return special.i0e(x), special.i1e(x), special.polygamma(orders, abs(x)), special.gammainc(2.5, abs(x))

    x = np.array([-30.3, -2.5, -0.3, 0.7, 19.9, 20.1, 300])
    check(function, x)
    check_values(
        lambda x: (special.zeta(2.5, abs(x)), special.polygamma(2, x[1:]), special.betainc(2, 3, abs(x) / 301)), x
    )


@pytest.mark.parametrize(("real", "whole"), [("float32", "int32"), ("float64", "uint64")])
def test_the_bits_of_real_numbers(real, whole):
    limits = np.finfo(real)
    powers = np.ldexp(np.ones((), real), np.arange(limits.minexp - limits.nmant, limits.maxexp))
    x = np.concatenate([powers, -np.nextafter(powers, 0), [0, np.inf, -np.inf, np.nan, limits.max]], dtype=real)
    check_values(lambda x: (lax.bitcast_convert_type(x, whole), jnp.signbit(x)), x)


def test_primitives_that_are_defined_by_others():
    def function(x, key):
        return [
            sparse.BCOO.fromdense(x * (x > 0), nse=9) @ x[0],
            jax.random.gamma(key, abs(x[0])),
            lax.reduce_window(x, 1.0, lax.mul, (2, 2), (2, 1), "SAME"),
            jnp.sort(jnp.round(x[0]) + 1j * x[1]),
            x[:0].max(initial=1.0),
        ]

    check_values(function, noise(3, 4), jax.random.key(1))
