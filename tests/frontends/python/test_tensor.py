"""A tensor beside Python's numbers and NumPy's arrays."""

import copy
import operator

import numpy as np
import pytest
import scipy.special
import wholestep as ws
import wholestep.numpy as wnp
from oracle import assert_same, sample

OPERATORS = "add sub mul truediv floordiv mod pow lt le gt ge eq ne and_ or_ xor lshift rshift"
METHODS = """
    T; mT; real; imag; sum(); sum(0, keepdims=True); prod(1); mean((0, 1)); var(ddof=1); std(0); min(); max(1); all()
    any(0); argmin(); argmax(1); argsort(); nonzero(); cumsum(); cumprod(0); reshape(4, 3); reshape((-1,)); transpose()
    transpose(1, 0); transpose((0, 1)); swapaxes(0, 1); ravel(); flatten(); squeeze(); repeat(2, 1); take([1, 5])
    diagonal(1); trace(); conj(); clip(0, 1); round(1); dot([1, 2, 3, 4]); astype("int32"); copy(); __neg__(); __pos__()
    __abs__(); __divmod__(0.3); __rdivmod__(2); __matmul__([1, 2, 3, 4]); to_device("cpu")
"""


@pytest.mark.parametrize("name", OPERATORS.split())
def test_operators_give_tensors_from_either_side(name):
    apply, x = getattr(operator, name), np.array([1, 2, 3], np.int32)
    for other in (2, np.int64(2), np.array(2), np.array([[3], [1]]), [1, 2, 2]):
        assert_same(apply(wnp.asarray(x), other), apply(x, other), other)
        assert_same(apply(other, wnp.asarray(x)), apply(other, x), other)


def test_methods_are_those_of_arrays():
    x = sample(np.random.default_rng(0), (3, 4))
    for call in METHODS.strip().replace("\n", ";").split(";"):
        assert_same(*(eval(f"x.{call.strip()}", {"x": each}) for each in (wnp.asarray(x), x)), call)


def test_it_is_a_number_or_a_sequence():
    x = wnp.asarray([[1.5, 2], [3, 4]])
    assert (len(x), x.size, x.nbytes, [row.tolist() for row in x]) == (2, 4, 32, x.tolist())
    assert (float(x[0, 0]), int(x[0, 0]), complex(x[1, 1]), bool(x[0, 0]), x[:1, :1].item()) == (1.5, 1, 4, True, 1.5)
    assert "abc"[wnp.asarray(1)] == "b" and 3 in x and 5 not in x
    assert (x == None, x != "text") == (False, True)  # noqa: E711
    assert x.__array_namespace__() is wnp and copy.deepcopy(x).tolist() == x.tolist()
    for use, error in [(bool, ValueError), (float, TypeError), (hash, TypeError), (lambda x: x + None, TypeError)]:
        with pytest.raises(error):
            use(x)
    for use in (len, iter, operator.index):
        with pytest.raises(TypeError):
            use(x[0, 0])


def test_it_prints_like_an_array():
    x = wnp.asarray([[1.5, 2], [3, 4]])
    assert repr(x) == "Tensor([[1.5, 2. ],\n        [3. , 4. ]], dtype=float64)"
    assert repr(wnp.arange(2000)).endswith("1999], shape=(2000,), dtype=int64)")
    assert (str(x[0]), f"{x[0, 0]:.2f} {x[1, 1]}") == ("[1.5 2. ]", "1.50 4.0")
    seen = []
    ws.compile(lambda x: seen.extend([repr(x), f"{x:.2f}"])).dump("graph", x)
    assert seen == ["Tensor(<recorded>, shape=(2, 2), dtype=float64)"] * 2


def test_numpy_gives_its_own_arrays_outside_a_compiled_function():
    x, total = wnp.asarray([1.0, 4.0]), np.zeros(2)
    total += x
    results = [np.sqrt(x), np.concatenate([x, x]), np.histogram(x, 2)[0], np.add.accumulate(x), np.fft.rfft(x), total]
    assert all(type(result) is np.ndarray for result in results)
    assert (np.sum(x), np.mean(x), total.tolist()) == (5, 2.5, [1, 4])
    for write in (lambda: np.add(x, 1, out=x), lambda: np.add.at(x, 0, 1)):
        with pytest.raises(TypeError, match="never changes"):
            write()


def test_numpy_is_recorded_inside_one():
    def f(x):
        spectrum = np.fft.rfft(np.roll(np.sin(x), 1))
        return np.arange(3) * spectrum + np.linalg.norm(x) + np.sum(scipy.special.erf(x), axis=0)

    x = np.linspace(0, 1, 4)
    assert_same(ws.compile(f)(x), f(x))


@pytest.mark.parametrize(
    ("use", "text"),
    [
        (np.histogram, "NumPy's histogram needs the elements"),
        (np.add.reduce, "NumPy's add.reduce needs the elements"),
        (np.asarray, "use wholestep.numpy"),
        (lambda x: 1 if x > 0 else 2, "choose with where or cond"),
        (float, "in place of math"),
        (lambda x: range(x.astype(int)), "static_argnames"),
    ],
)
def test_what_needs_elements_says_so_while_recording(use, text):
    with pytest.raises(ws.ModelError, match=text):
        ws.compile(use)(1.0)
