"""Indices of every kind beside NumPy's, to read and to write."""

import numpy as np
import pytest
import wholestep as ws
import wholestep.numpy as wnp
from oracle import assert_same, sample

UFUNCS = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


def random_item(rng, extents):
    """An item of an index, and how many axes it uses. It need not be valid."""
    n, kind = extents[0] if extents else 1, rng.integers(12)
    if kind < 4:
        start, stop = (rng.choice([None, int(rng.integers(-n - 2, n + 2))]) for _ in range(2))
        return slice(start, stop, rng.choice([None, None, -1, 2, -2, 3, 9])), 1
    if kind < 6:
        return int(rng.integers(-n, n + 1)), 1
    if kind < 8:
        return rng.integers(-n, max(n, 1), [(), (2,), (2,), (3, 1), (1,)][rng.integers(5)]), 1
    if kind == 8:
        count = rng.integers(3)
        return rng.random(extents[:count]) < 0.6, count
    return (Ellipsis, 0) if kind == 9 else (None, 0)


def random_case(rng):
    x = sample(rng, tuple(rng.choice([0, 1, 3, 4, 4, 5, 5], rng.integers(5))))
    key, used = [], 0
    for _ in range(rng.integers(x.ndim + 2)):
        item, count = random_item(rng, x.shape[used:])
        key.append(item)
        used += count
    return x, tuple(key)


def changed(x, key, how, values):
    result = x.copy()
    if how == "set":
        result[key] = values
    else:
        places = np.arange(x.size).reshape(x.shape)[key]
        UFUNCS[how].at(result.reshape(-1), np.ravel(places), np.broadcast_to(values, np.shape(places)).ravel())
    return result


def valid_cases(seed, count):
    rng = np.random.default_rng(seed)
    while count:
        x, key = random_case(rng)
        try:
            shape = x[key].shape
        except IndexError:
            continue
        # NumPy does not check indices that broadcast to nothing.
        if x.size == 0 and any(np.ndim(item) for item in key):
            continue
        count -= 1
        yield x, key, rng.choice(["set", "set", *UFUNCS]), sample(rng, shape[rng.integers(len(shape) + 1) :])


def test_reading_and_writing_agree_with_numpy():
    for x, key, how, values in valid_cases(0, 1500):
        tensor = wnp.asarray(x)
        assert_same([tensor[key], tensor.at[key].get()], [x[key]] * 2, (x.shape, key))
        assert_same(getattr(tensor.at[key], how)(values), changed(x, key, how, values), (x.shape, key, how))


def test_what_numpy_refuses_is_refused():
    rng = np.random.default_rng(1)
    for x, key in (random_case(rng) for _ in range(1000)):
        try:
            x[key]
        except IndexError:
            with pytest.raises(IndexError):
                wnp.asarray(x)[key]


@pytest.mark.parametrize("indices_are_arguments", [False, True])
def test_the_same_when_compiled(indices_are_arguments):
    cases = [case for case in valid_cases(2, 150) if case[0].ndim > 1 and case[0][case[1]].size][:25]

    def is_argument(item):
        return (
            indices_are_arguments and isinstance(item, (int, np.ndarray, np.integer)) and np.asarray(item).dtype != bool
        )

    def run(arrays):
        results = []
        for (x, given, values), (_, key, how, _) in zip(arrays, cases, strict=True):
            key = tuple(item if argument is None else argument for item, argument in zip(key, given, strict=True))
            results.append((x[key], getattr(x.at[key], how)(values)))
        return results

    arguments = [(x, [item if is_argument(item) else None for item in key], values) for x, key, _, values in cases]
    for ours, (x, key, how, values) in zip(ws.compile(run)(arguments), cases, strict=True):
        assert_same(ours, (x[key], changed(x, key, how, values)), (x.shape, key, how))


def test_slices_rolls_and_halos_record_no_gathers():
    def step(u):
        halo = sum(wnp.pad(u, 2, mode)[1:-3, 3:-1] for mode in ("wrap", "edge", "reflect", "symmetric", "constant"))
        u = u.at[1:-1, 1:-1].add(u[2:, 1:-1] - u[-3::-1, :-2]).at[0].set(u[1]).at[:, -1].multiply(2)
        return u.at[::2, 1::3].set(0) + wnp.roll(halo, (1, -1), (0, 1))

    graph = ws.compile(step).dump("graph", np.ones((16, 12)))
    assert "slice" in graph
    assert not any(op in graph for op in ("gather", "segment", "dynamic"))


def test_a_mask_that_is_an_argument_takes_a_scalar():
    x = np.array([[1.0, -2.0], [-3.0, 4.0]])
    ours = ws.compile(lambda x: (x.at[x < 0].set(0), x.at[:, x[0] < 0].add(x[0, 0])))(x)
    assert_same(ours, (np.maximum(x, 0), x + [0, 1]))


def test_an_index_that_is_an_argument_is_checked_as_the_program_runs():
    program = ws.compile(lambda x, i, j: x[i, j])
    x = np.arange(6.0).reshape(2, 3)
    assert program(x, np.array([-1]), np.array([-3])).tolist() == [3]
    with pytest.raises(ws.ModelError, match="3"):
        program(x, np.array([0]), np.array([3]))


def test_derivatives_pass_through_reads_and_writes():
    def f(x):
        y = x.at[[0, 2, 0], 1].multiply(x[1, :3]).at[::2].add(x[1] ** 2).at[[1, 1], [0, 3]].set(x[0, :2])
        return y[[2, 0, 1], ::-1] * y[-1]

    assert ws.check_gradient(f, sample(np.random.default_rng(3), (3, 4)))


def test_a_change_keeps_the_type():
    assert wnp.zeros(2, "float32").at[0].set(np.float64(1)).dtype == "float32"
    assert wnp.zeros(2, bool).at[1].set(1).tolist() == [False, True]


@pytest.mark.parametrize(
    ("use", "error", "text"),
    [
        (lambda x: x[0.5], IndexError, "integers or bools"),
        (lambda x: x["a"], IndexError, "not str"),
        (lambda x: x[0, 0, 0], IndexError, r"for 3 axes, and the tensor has shape \(2, 3\)"),
        (lambda x: x[:, [3]], IndexError, "index 3 is out of range for an axis of 3"),
        (lambda x: x[[True]], IndexError, r"a mask of shape \(1,\)"),
        (lambda x: x[::0], ValueError, "zero"),
        (lambda x: x.at[0].set([1, 2]), ws.ModelError, r"shape \(2,\) do not fit"),
        (lambda x: x.at[0].set(1j), ws.ModelError, "complex128 values do not fit"),
        (lambda x: x.__setitem__(0, 1), TypeError, r"x = x.at\[index\].set"),
        (lambda x: ws.compile(lambda i: x[i : i + 1])(0), ws.ModelError, "dynamic_slice"),
    ],
)
def test_bad_indices_are_named(use, error, text):
    with pytest.raises(error, match=text):
        use(wnp.zeros((2, 3)))
