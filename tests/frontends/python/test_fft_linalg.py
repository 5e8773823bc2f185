"""The two extensions of the standard, and the operations that NumPy lacks, beside NumPy and SciPy."""

import itertools

import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.signal
import scipy.special
import wholestep as ws
import wholestep.numpy as wnp
from oracle import INEXACT, REAL, assert_same, sample

NORMS = ("backward", "ortho", "forward")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_transforms_along_one_axis(rng, name):
    dtypes = REAL if name in ("rfft", "ihfft") else INEXACT
    for dtype, n, axis, norm in itertools.product(dtypes, [None, 1, 4, 13], [0, -1], NORMS):
        x = sample(rng, (5, 6), dtype)
        ours, theirs = (getattr(fft, name)(x, n=n, axis=axis, norm=norm) for fft in (wnp.fft, scipy.fft))
        assert_same(ours, theirs, (dtype, n, axis, norm))


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2"])
def test_transforms_along_several(rng, name):
    x = sample(rng, (3, 4, 5), "float64" if name[0] == "r" else "complex128")
    for options in [{}, {"s": (5, 3)}, {"axes": (2, 0)}, {"s": (2, 7), "axes": (-1, 1), "norm": "ortho"}]:
        assert_same(*(getattr(fft, name)(x, **options) for fft in (wnp.fft, scipy.fft)), options)


def test_frequencies_and_shifts(rng):
    for n, name in itertools.product([1, 4, 7], ["fftfreq", "rfftfreq"]):
        assert_same(*(getattr(fft, name)(n, d=0.3) for fft in (wnp.fft, np.fft)))
    x = sample(rng, (4, 5))
    for axes, name in itertools.product([None, 1, (0,)], ["fftshift", "ifftshift"]):
        assert_same(*(getattr(fft, name)(x, axes=axes) for fft in (wnp.fft, np.fft)))


def test_a_large_transform_outside_a_program(rng):
    x = sample(rng, (128, 128))
    assert_same(wnp.fft.rfft2(x, norm="ortho"), np.fft.rfft2(x, norm="ortho"))


# a is square and h is positive definite. t is tall, and a matrix of its batch has rank 1.
LINALG = """
    solve(a, a[0, 0]); solve(a, a.mT[0]); solve(a[0], a); inv(a); det(a); slogdet(a); matrix_power(a, 5); cond(a)
    matrix_power(a, -2); matrix_power(a, 0); cholesky(h); cholesky(h, upper=True); eigvalsh(h); svdvals(t); pinv(a)
    svdvals(t.mT); matrix_rank(t); matrix_rank(a, rtol=0.5); pinv(t, rtol=1e-5); pinv(t.mT, rtol=1e-5)
    trace(a, offset=1)
    diagonal(t, offset=-1); outer(a[0, 0], a[1, 0]); vector_norm(t); vector_norm(t, axis=(0, 2), ord=3, keepdims=True)
    vector_norm(t, axis=1, ord=-np.inf); vector_norm(t, ord=0); vector_norm(t, axis=0, ord=1); matrix_norm(t)
    matrix_norm(t, ord="nuc", keepdims=True); matrix_norm(t, ord=2); matrix_norm(a, ord=-2); matrix_norm(t, ord=-1)
    matrix_norm(t, ord=np.inf); norm(t); norm(t[0], 1); norm(t, 1, (2, 0), True); norm(t, axis=1); norm(t[0, 0], np.inf)
"""


@pytest.mark.parametrize("call", [call.strip() for call in LINALG.strip().replace("\n", ";").split(";")])
def test_linear_algebra(rng, call):
    for dtype, n in itertools.product(INEXACT, [1, 2, 3, 5]):
        a, t = sample(rng, (2, n, n), dtype), sample(rng, (2, n + 2, n), dtype)
        t[1] = t[1, :, :1] * t[1, :1]
        arrays = {"a": a, "h": a @ a.mT.conj() + np.eye(n, dtype=dtype), "t": t, "np": np}
        ours, theirs = (eval(f"linalg.{call}", arrays | {"linalg": each}) for each in (wnp.linalg, np.linalg))
        assert_same(ours, theirs, (dtype, n), slack=100)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_factors_multiply_back(rng, dtype):
    for shape, mode in itertools.product([(2, 5, 3), (3, 5), (1, 1), (0, 2), (3, 0)], ["reduced", "complete"]):
        a = sample(rng, shape, dtype)
        a[..., :1] *= mode == "reduced"
        q, r = map(np.asarray, wnp.linalg.qr(a, mode=mode))
        assert (q.shape, r.shape) == tuple(x.shape for x in np.linalg.qr(a, mode))
        assert np.allclose(q @ r, a) and np.allclose(q.mT.conj() @ q, np.eye(q.shape[-1])) and not np.tril(r, -1).any()
    a = sample(rng, (4, 4), dtype)
    values, vectors = wnp.linalg.eigh(a + a.T.conj())
    assert_same((vectors * values) @ vectors.T.conj(), a + a.T.conj())


def test_pivots_and_singular_matrices():
    swap = np.eye(4)[[1, 0, 2, 3]]
    assert_same([wnp.linalg.inv(swap), wnp.linalg.det(swap)], [swap, -1.0])
    singular = np.ones((4, 4))
    assert_same(wnp.linalg.slogdet(singular), (0.0, -np.inf))
    assert not np.isfinite(wnp.linalg.inv(singular)).all()
    assert_same(
        [wnp.linalg.det(np.ones((2, 0, 0))), wnp.linalg.inv(np.ones((0, 2, 2)))], [np.ones(2), np.ones((0, 2, 2))]
    )


def test_derivatives_of_factorisations(rng):
    def f(a):
        return wnp.linalg.solve(a, a[0] ** 2), wnp.linalg.det(a), wnp.linalg.qr(a[:, :2]), wnp.linalg.svdvals(a)

    assert ws.check_gradient(f, sample(rng, (4, 4), "complex128"))


def test_second_derivatives_of_a_determinant(rng):
    a, v = sample(rng, (2, 4, 4))
    inverse = np.linalg.inv(a)
    assert_same(ws.hvp(lambda a: wnp.linalg.slogdet(a).logabsdet, a, v), -(inverse @ v @ inverse).T, slack=100)


def test_functions_of_matrices(rng):
    a, b = sample(rng, (4, 4)), sample(rng, 4)
    h = a @ a.T + np.eye(4)
    assert_same(ws.expm(a), scipy.linalg.expm(a), slack=10)
    assert_same(ws.matrix_function(h, wnp.sqrt), scipy.linalg.sqrtm(h), slack=10)
    assert_same(ws.matrix_function(h, lambda x: 1 / x, b), np.linalg.solve(h, b), slack=10)
    assert_same(ws.cho_solve(np.linalg.cholesky(h), b), np.linalg.solve(h, b), slack=10)
    assert_same(ws.solve_triangular(h, b, lower=True), scipy.linalg.solve_triangular(h, b, lower=True))
    assert_same(ws.expm_multiply(a, b, 0.5, max_steps=1), scipy.linalg.expm(0.5 * a) @ b, slack=100)
    decayed = ws.expm_multiply(lambda x: -h @ x, b, numerical_range=ws.NumericalRange(-np.trace(h), 0), max_steps=1)
    assert_same(decayed, scipy.linalg.expm(-h) @ b, slack=100)
    with pytest.raises(TypeError, match="numerical_range"):
        ws.expm_multiply(lambda x: x, b)


def test_cosine_transforms_and_convolutions(rng):
    x, kernel = sample(rng, (5, 6)), sample(rng, (2, 3))
    for name, kind, norm in itertools.product(["dct", "idct", "dst", "idst"], [1, 2, 3, 4], NORMS):
        assert_same(*(getattr(each, name)(x, kind, axis=0, norm=norm) for each in (ws, scipy.fft)))
    for name, mode in itertools.product(["convolve", "correlate"], ["full", "same", "valid"]):
        assert_same(*(getattr(each, name)(x, kernel, mode) for each in (ws, scipy.signal)))
    assert_same([ws.erf(x), ws.erfc(x)], [scipy.special.erf(x), scipy.special.erfc(x)])


def test_shifts_segments_and_scatters():
    x, places = np.array([1, 2, 3, 4]), [2, 0, 2, 0]
    assert ws.shift(x, 1, 0).tolist() == [2, 3, 4, 0]
    assert [f(x, places, 3).tolist()[::2] for f in (ws.segment_sum, ws.segment_min, ws.segment_max)] == [
        [6, 4],
        [2, 1],
        [4, 3],
    ]
    assert ws.scatter(x, [0, 9], 5, how="add", mode="clip").tolist() == [6, 2, 3, 9]
    assert ws.scatter_along_axis(x, [-1], [0], 0).tolist() == [1, 2, 3, 0]
    assert ws.dynamic_update(x, 0, 2, ws.dynamic_slice(x, 0, 0, 2)).tolist() == [1, 2, 1, 2]
    with pytest.raises(ws.InputError, match="must be one of 'set', 'add', 'min', 'max'"):
        ws.scatter(x, [0], 1, how="times")


def test_random_numbers_follow_from_their_key():
    first, second = ws.random.split(ws.random.key(7))
    assert second.tolist() == ws.random.fold_in(ws.random.key(7), 1).tolist()
    normal, uniform = ws.random.normal(first, 4000), ws.random.uniform(second, (40, 100), "float32")
    assert abs(normal.mean()) < 0.06 and abs(normal.std() - 1) < 0.05 and abs(uniform.mean() - 0.5) < 0.02
    assert set(ws.random.integers(first, 99, -1, 2).tolist()) == {-1, 0, 1}
    assert_same(ws.compile(lambda key: ws.random.bits(key, 3))(first), ws.random.bits(first, 3))


@pytest.mark.parametrize(
    ("use", "text"),
    [
        (lambda x: wnp.fft.fft(x, norm="unit"), "must be one of 'backward'"),
        (lambda x: wnp.fft.fft(x, 0), "at least 1 point"),
        (lambda x: wnp.fft.rfft(1j * x), "takes real data"),
        (lambda x: wnp.fft.fft2(x, (2,)), "1 lengths for 2 axes"),
        (wnp.linalg.inv, r"inv: takes square matrices, not shape \(2, 3\)"),
        (lambda x: wnp.linalg.solve(x[:, :2], x[0]), "does not suit"),
        (lambda x: wnp.linalg.norm(x, 3), "for matrices must be"),
    ],
)
def test_bad_input_is_named(use, text):
    with pytest.raises(ValueError, match=text):
        use(np.ones((2, 3)))
