"""Each function of wholestep.numpy beside NumPy's."""

import inspect
import itertools

import numpy as np
import pytest
import wholestep as ws
import wholestep.numpy as wnp
from oracle import EVERY, INEXACT, INTEGER, REAL, assert_same, sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NUMERIC = (*INTEGER, *INEXACT)
ORDERED = (*INTEGER, *REAL)
BITS = ("bool", *INTEGER)

UNARY = {
    "acos acosh asin asinh atan atanh cos cosh exp exp2 expm1 log log1p log2 log10 sin sinh sqrt tan tanh": NUMERIC,
    "arccos arccosh arcsin arcsinh arctan arctanh angle sinc": NUMERIC,
    "negative positive square sign round around real imag conj conjugate nan_to_num": NUMERIC,
    "abs absolute isfinite isinf isnan logical_not": EVERY,
    "ceil floor trunc signbit cbrt deg2rad rad2deg radians degrees": ORDERED,
    "reciprocal rint": INEXACT,
    "fabs": REAL,
    "bitwise_invert invert": BITS,
}
BINARY = {
    "add multiply equal not_equal logical_and logical_or logical_xor isclose": EVERY,
    "subtract divide true_divide": NUMERIC,
    "pow power": INEXACT,
    "less less_equal greater greater_equal minimum maximum": ("bool", *ORDERED),
    "atan2 arctan2 copysign hypot logaddexp nextafter floor_divide remainder mod divmod heaviside": ORDERED,
    "bitwise_and bitwise_or bitwise_xor": BITS,
    "bitwise_left_shift bitwise_right_shift left_shift right_shift": INTEGER,
}
REDUCTIONS = {
    "sum prod all any count_nonzero": EVERY,
    "mean average std var nansum nanmean": NUMERIC,
    "min max amin amax": ("bool", *ORDERED),
    "ptp median": ORDERED,
}

# x is 3 by 4 by 5, m is 4 by 5, and v has 5 entries.
OF_EVERY_TYPE = """
    asarray(x); asarray([[v, v], [v, v]]); asarray([v[0], v[1]]); array(v, ndmin=3); copy(x); from_dlpack(x)
    astype(x, "complex128"); astype(x, bool); zeros_like(x); ones_like(x, dtype="int32"); full_like(m, 1)
    zeros_like(x, shape=(2,)); full((2, 5), v); tril(x, 1); triu(x, k=-1); diag(v); diag(v, 2); diag(v, -1); diag(m, 1)
    meshgrid(v, m[:, 0]); meshgrid(v, v[:2], v[:3], indexing="ij"); meshgrid(v, v[:2], sparse=True); meshgrid(v)
    reshape(x, (-1, 6)); reshape(x[:0], (5, 0)); reshape(v, 5); ravel(x); expand_dims(x, axis=-1)
    expand_dims(v, (3, 0, -2))
    squeeze(x[:1, :, :1]); squeeze(x[:1, :, :1], axis=-1); atleast_1d(v[0]); atleast_2d(v); atleast_2d(x)
    permute_dims(x, (-1, 0, 1)); transpose(x); transpose(v[0]); matrix_transpose(x); swapaxes(x, 0, -1)
    moveaxis(x, 0, -1); moveaxis(x, (0, 2), (1, 0)); broadcast_to(v, (2, 0, 5)); broadcast_arrays(x[:, :1], m, v)
    flip(x); flip(x, axis=(0, -1)); flip(x[:0]); roll(x, 7); roll(x, -1, axis=1); roll(x, (1, 2), axis=(0, 2))
    roll(x, 1, axis=(1, 2)); roll(x, (1, 2), axis=2); roll(x[:0], 1, 0); roll(v[0], 1); roll(v, (1, 2))
    concat([x, x[:1], x[:0]]); concatenate((m, v), axis=None); concatenate(x, 1); stack([m, m], axis=-1); stack(x, 1)
    hstack([v, v[0]]); hstack([m, m]); vstack([m, v]); column_stack([v, m.T]); append(m, v); unstack(x, axis=1)
    split(x, 2, axis=1); split(v, [1, 3, 9]); repeat(m, 2); repeat(x, 3, axis=1); repeat(m, [0, 2, 1, 3], axis=0)
    repeat(v, 0); tile(m, 2); tile(v, (2, 1, 3)); tile(x, (0, 2)); diagonal(x); diagonal(x, -2, 2, 1); diagonal(m, 7)
    diagonal(m, -4); diagonal(m[:, :0]); take(x, [[1, -1]], axis=1); take(x, 7); take(v, [-9, 9], mode="clip")
    take(v, [-9, 9], mode="wrap"); take_along_axis(m, np.array([[4, -1]]), axis=1); where(v, x, m); where(x)
    select([v == v[0], m == m[0]], [x, v], m); nonzero(x); flatnonzero(m); argwhere(x); unique(x); isin(m, v)
    isin(v, m[1], invert=True); unique(v, return_counts=True); unique_all(m); unique_counts(m); unique_inverse(x)
    cumsum(x); cumsum(x, 1); cumprod(m, axis=0); cumulative_sum(v, include_initial=True); diff(x); diff(x, 2, 1)
    cumulative_prod(m, axis=-1, include_initial=True); diff(m, axis=0, prepend=v[0], append=m); diff(v, n=7)
    sum(x, dtype="complex128"); sum(x[:0], axis=0); prod(x[:0]); all(x[:0]); allclose(v, v); array_equal(m, v)
    array_equal(m, m); pad(x, 1); pad(m, (1, 2), constant_values=(1, 0)); pad(m, ((0, 1), (2, 0)), "edge")
    pad(m, 11, "wrap"); pad(m, (9, 2), "reflect"); pad(m, (1, 12), "symmetric"); pad(m[:1], 2, "reflect")
    pad(m, np.array([[1], [2]]), "wrap"); outer(m, v); kron(m, x); matmul(x, m.T); dot(m, v); vdot(m, m)
"""
OF_NUMBERS = """
    matmul(v, v); matmul(v, x.mT); matmul(x, v); matmul(m[:, :0], m[:0]); dot(x, x.mT); dot(v[0], m); inner(x, m)
    tensordot(x, m); tensordot(v, m, axes=0); tensordot(x, x, axes=([0, -1], [0, 2])); vecdot(x, m)
    vecdot(x, m, axis=-2); cross(x[..., :3], v[:3]); cross(x, x[::-1, :1], axis=0); trace(x); trace(x, 1, 1, 2)
    einsum("...j,kj->k...", x, m); einsum("ii", m[:, :4]); var(x, axis=(0, 2), correction=1); std(m, ddof=1)
    average(m, axis=1, weights=abs(v) + 1); polyval(v, m); round(x, 1); round(x, -1); trapezoid(x, axis=1, dx=0.5)
    pad(m, (2, 9), "reflect", reflect_type="odd"); pad(v, 3, "symmetric", reflect_type="odd"); trapezoid(m, v)
    gradient(v); gradient(x, 0.5); gradient(m, 2.0, 0.1, edge_order=2); gradient(m[:2], axis=0)
    gradient(m, np.array([0, 1, 3, 3.5, 6]), axis=1); gradient(m, np.array([0, 1, 3, 3.5]), 2, edge_order=2)
"""
OF_ORDERED = """
    sort(x); sort(x, axis=0); sort(m, axis=None); argsort(x, axis=1, stable=True); argmin(x); argmax(x, axis=1)
    argmin(x, axis=-1, keepdims=True); searchsorted(np.sort(v), m); searchsorted(v, m, "right", np.argsort(v))
    clip(x, 0, 1); clip(x, min=v); clip(x, max=m); clip(x); unique_values(np.sort(v)[:1])
"""
OF_DOUBLES = """
    convolve(v, v[:2]); convolve(v[:2], m.ravel(), "same"); convolve(v[:4], v, "valid"); correlate(v, v[:2])
    correlate(v[:2], v, "full"); correlate(v[:2], v, "same"); correlate(v, v[:4], "same")
    interp(x.real, np.sort(v.real), v); interp(m.real, np.sort(v.real), v, 3, -3); interp(m.real, v.real, v, period=0.7)
    interp(m.real, [0.0], v[:1]); interp(v.real, np.sort(v.real), v); linspace(v, m, 4); logspace(v[0], 1, 3, base=2)
"""
OF_NOTHING = """
    arange(5); arange(2, 11, 4); arange(5, 0, -2); arange(3, 1); arange(0.5, 2, 0.25); arange(4, dtype="float32")
    arange(np.int64(3)); arange(2**62, 2**62 + 2); linspace(0, 1); linspace(2, 3, 4, endpoint=False, retstep=True)
    linspace(0, 1, 1); linspace(0, 1, 0); linspace(-4, 9, 4, dtype="int32"); linspace(0, 1j, num=3); eye(3); identity(2)
    eye(2, 4, k=1, dtype=bool); eye(0); zeros(3); zeros((), "int32"); ones((2, 0), dtype=complex); full(2, 7)
    full((2,), 1.5, dtype="float32"); asarray(1.5); asarray(3); asarray([]); asarray([[1, 2.5]])
    full(2, True); asarray(2, dtype="float32")
    pow([[-1], [0], [1]], [0, 1, 1000, 1001]); pow(2, np.arange(63)); power(np.int32(3), [0, 19])
    sqrt(2); add(1, 2); where(True, 1, 2.5); nan_to_num([np.nan, np.inf, -np.inf, 1]); median([1, np.nan, 3])
    isclose([np.inf, np.nan, 1], [np.inf, np.nan, np.inf], equal_nan=True); cbrt([0, -27, np.inf]); sinc([0, 1e-4])
    nanmean([[1, np.nan], [2, 4]], axis=1); heaviside([-1, 0, np.nan], 0.5); unique_counts([np.nan, 1, np.nan])
"""


def by_name(table):
    return [(name, dtypes) for names, dtypes in table.items() for name in names.split()]


def calls(text):
    return [call.strip() for line in text.strip().splitlines() for call in line.split(";")]


def operands(dtype):
    rng = np.random.default_rng(0)
    return {"x": sample(rng, (3, 4, 5), dtype), "m": sample(rng, (4, 5), dtype), "v": sample(rng, 5, dtype)}


def evaluated(library, call, arrays):
    return eval(f"library.{call}", {"library": library, "np": np} | arrays)


@pytest.mark.parametrize(("name", "dtypes"), by_name(UNARY))
def test_functions_of_one_element(name, dtypes):
    rng = np.random.default_rng(1)
    for dtype, shape in itertools.product(dtypes, [(), (0, 2), (3, 7)]):
        x = sample(rng, shape, dtype)
        if dtype in REAL and x.size > 1:
            x[0, :5] = [0, -0.0, np.nan, np.inf, -np.inf]
        assert_same(getattr(wnp, name)(x), getattr(np, name)(x), (dtype, shape))


@pytest.mark.parametrize(("name", "dtypes"), by_name(BINARY))
def test_functions_of_two_elements_broadcast_and_promote(name, dtypes):
    rng = np.random.default_rng(2)
    for first, second in itertools.product(dtypes, repeat=2):
        a, b = sample(rng, (3, 1), first), sample(rng, 4, second)
        assert_same(getattr(wnp, name)(a, b), getattr(np, name)(a, b), (first, second))
    for dtype in dtypes:
        x, number = sample(rng, 4, dtype), np.dtype(dtype).type(2).item()
        assert_same(getattr(wnp, name)(x, number), getattr(np, name)(x, number), dtype)
        assert_same(getattr(wnp, name)(number, x), getattr(np, name)(number, x), dtype)


@pytest.mark.parametrize(("name", "dtypes"), by_name(REDUCTIONS))
def test_reductions_over_any_axes(name, dtypes):
    for dtype, axis, keepdims in itertools.product(dtypes, [None, 1, -1, (0, 2), (2, 0, 1), ()], [False, True]):
        x = operands(dtype)["x"]
        ours, theirs = (getattr(library, name)(x, axis=axis, keepdims=keepdims) for library in (wnp, np))
        assert_same(ours, theirs, (dtype, axis, keepdims))


@pytest.mark.parametrize(
    ("call", "dtypes"),
    [
        (call, dtypes)
        for text, dtypes in [
            (OF_EVERY_TYPE, EVERY),
            (OF_NUMBERS, NUMERIC),
            (OF_ORDERED, ORDERED),
            (OF_DOUBLES, ("float64", "complex128")),
            (OF_NOTHING, ("float64",)),
        ]
        for call in calls(text)
    ],
)
def test_other_functions(call, dtypes):
    for arrays in map(operands, dtypes):
        tensors = {name: wnp.asarray(x) for name, x in arrays.items()}
        assert_same(evaluated(wnp, call, tensors), evaluated(np, call, arrays), arrays["x"].dtype)


def test_a_sample_gives_the_same_when_compiled():
    needs_values = ("unique", "nonzero", "argwhere", "where(x)")
    chosen = calls(OF_EVERY_TYPE) + calls(OF_NUMBERS) + calls(OF_ORDERED)
    chosen = [call for call in chosen if not any(word in call for word in needs_values)]
    arrays = operands("float64")

    def all_of(calls):
        return lambda tensors: [evaluated(wnp, call, tensors) for call in calls]

    ws.compile(all_of(chosen)).dump("graph", arrays)
    for call, ours in zip(chosen[::5], ws.compile(all_of(chosen[::5]))(arrays), strict=True):
        assert_same(ours, evaluated(np, call, arrays), call)


def test_descending_sorts_are_stable():
    x = wnp.asarray([1, 3, 1, 3])
    assert wnp.sort(x, descending=True).tolist() == [3, 3, 1, 1]
    assert wnp.argsort(x, descending=True).tolist() == [1, 3, 0, 2]


def test_questions_about_types():
    single = wnp.ones(2, wnp.float32)
    for a, b in itertools.product(EVERY, repeat=2):
        assert wnp.result_type(a, wnp.ones(1, b)) == (wnp.ones(1, a) * wnp.ones(1, b)).dtype
    assert wnp.result_type(single, 1j) == wnp.complex64
    assert wnp.can_cast(single, wnp.complex64) and not wnp.can_cast(wnp.float64, wnp.float32)
    assert wnp.finfo(single).bits == wnp.iinfo(wnp.int32).bits == 32
    assert wnp.isdtype(single.dtype, ("integral", "real floating")) and wnp.isrealobj(single)
    assert (wnp.shape([single]), wnp.ndim(1), wnp.size(single), wnp.broadcast_shapes(2, (3, 1))) == (
        (1, 2),
        0,
        2,
        (3, 2),
    )
    info = wnp.__array_namespace_info__()
    assert tuple(info.dtypes()) == EVERY and tuple(info.dtypes(kind="integral")) == INTEGER
    assert wnp.empty([1] * info.capabilities()["max dimensions"], device=info.default_device()).size == 1


def test_a_number_argument_takes_the_precision_it_meets_unless_a_type_is_named():
    def scaled(x, a, n):
        results = [x * a, x * wnp.asarray(a), x * wnp.sqrt(a), wnp.gradient(x, a), x * wnp.asarray(a, wnp.float64)]
        assert [result.dtype for result in results] == ["float32"] * 4 + ["float64"]
        assert (x * (-1) ** n).dtype == "float32"
        assert wnp.result_type(x, a) == wnp.float32

    ws.compile(scaled).dump("graph", np.ones(3, np.float32), 2.0, 3)


def test_asarray_shares_and_array_copies():
    source = np.zeros(4)
    shared, copies = wnp.asarray(source, copy=False), [wnp.array(source), wnp.asarray(source).copy()]
    source[0] = 1
    assert [float(x[0]) for x in (shared, *copies)] == [1, 0, 0]


def test_a_roll_by_an_argument():
    x = np.arange(6.0).reshape(2, 3)
    rolled = ws.compile(lambda x, count: wnp.roll(x, count, 1))
    for count in (-4, 0, 2):
        assert_same(rolled(x, count), np.roll(x, count, 1))


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        ("sum(x, axis=3)", ws.ModelError, "sum: there is no axis 3 among 3 axes"),
        ("mean(x, axis=(0, -3))", ws.ModelError, "named twice"),
        ("add(x, v[:2])", ws.ModelError, r"<string>:1"),
        ("zeros(2, 'uint8')", TypeError, "cannot hold uint8"),
        ("zeros(2.5)", TypeError, "integer"),
        ("zeros(-1)", ValueError, "-1"),
        ("zeros(2, device='tpu')", ws.InputError, "neither 'cpu' nor 'cuda'"),
        ("asarray(x[::2], copy=False)", ValueError, "needs a copy"),
        ("asarray('text')", TypeError, "cannot be made of str"),
        ("arange(0, 1, 0)", ws.InputError, "steps of 0"),
        ("squeeze(x, 0)", ws.ModelError, "just one entry"),
        ("transpose(x, (0, 1))", ws.ModelError, "not an order of 3 axes"),
        ("split(v, 2)", ws.ModelError, "2 equal parts"),
        ("roll(x, (1, 2, 3), (0, 1))", ws.ModelError, "3 shifts for 2 axes"),
        ("pad(v, 1, 'mean')", ws.InputError, "must be one of 'constant'"),
        ("pad(v, -1)", ws.ModelError, "negative"),
        ("pad(m, (1, 2, 3))", ws.ModelError, "a pair for each of 2 axes"),
        ("gradient(v[:1])", ws.ModelError, "at least 2 entries"),
        ("interp(v, v, m)", ws.ModelError, "vectors of one length"),
        ("tensordot(x, m, 1)", ws.ModelError, "do not match"),
        ("cumulative_sum(m)", ws.ModelError, "an axis is needed"),
        ("pow(2, [-1])", ws.ModelError, "no negative powers"),
        ("take(v, 5)", IndexError, "index 5 is out of range"),
    ],
)
def test_bad_input_is_named(call, error, text):
    with pytest.raises(error, match=text):
        evaluated(wnp, call, operands("float64"))


@pytest.mark.parametrize("function", [wnp.nonzero, wnp.unique_values, wnp.where, wnp.arange, lambda x: x[x > 0]])
def test_a_shape_cannot_depend_on_an_argument(function):
    with pytest.raises(ws.ModelError, match="not known while the function is being compiled"):
        ws.compile(function)(np.ones(1))


def test_a_shape_can_depend_on_constants():
    program = ws.compile(lambda x: x[wnp.nonzero(wnp.arange(5) % 2)] + x[wnp.arange(5) > 2])
    assert program(np.arange(5.0)).tolist() == [4, 7]


@pytest.mark.parametrize("module", [ws, wnp, wnp.fft, wnp.linalg, ws.random, ws.Tensor])
def test_public_names_are_documented(module):
    for name in getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"]):
        value = getattr(module, name)
        assert not (callable(value) or isinstance(value, property)) or inspect.getdoc(value), name
