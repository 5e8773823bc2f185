import collections
import dataclasses
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import wholestep as ws
import wholestep.numpy as wnp

U = np.random.default_rng(0).random(16)


@ws.compile
def loss(nu, u0, steps):
    return wnp.sum(ws.scan(steps, u0, lambda u: u + nu * (wnp.roll(u, 1) - 2 * u + wnp.roll(u, -1))) ** 2)


def exact_loss(nu, u0, steps):
    """With its derivative, from the factor by which each Fourier mode falls."""
    rate = 2 * np.cos(2 * np.pi * np.fft.fftfreq(len(u0))) - 2
    power = abs(np.fft.fft(u0)) ** 2 / len(u0)
    factor = 1 + nu * rate
    return np.sum(power * factor ** (2 * steps)), np.sum(power * 2 * steps * rate * factor ** (2 * steps - 1))


def test_new_values_and_counts_reuse_the_code():
    both = ws.value_and_grad(loss)
    for nu, steps in [(0.1, 1000), (0.2, 3), (0.05, 0)]:
        np.testing.assert_allclose(both(nu, U, steps), exact_loss(nu, U, steps), rtol=1e-9, atol=1e-12)
        if steps == 1000:
            kernels = len(both.report().kernels)
    assert len(ws.value_and_grad(loss).report().kernels) == kernels


def test_a_python_number_takes_the_precision_of_the_arrays():
    value, slope = ws.value_and_grad(loss)(0.1, U.astype(np.float32), 5)
    assert value.dtype == np.float32
    np.testing.assert_allclose([value, slope], exact_loss(0.1, U, 5), rtol=1e-4)
    assert ws.compile(lambda a, x: (a / 2 + 1) * x)(np.float64(1), U.astype(np.float32)).dtype == np.float64


Pair = collections.namedtuple("Pair", "x y")


@dataclasses.dataclass(frozen=True)
class State:
    fields: dict
    pair: Pair
    label: str = "sum"

    def __post_init__(self):
        assert float(self.pair.x) > 0


def test_nests_of_every_kind_go_in_and_come_out():
    def total(state, scale):
        return scale * getattr(wnp, state.label)(state.fields["n"][0] * state.pair.x + state.pair.y**2)

    slopes = ws.grad(ws.compile(total))(State({"n": [U], "absent": None}, Pair(2.0, 3.0)), scale=2)
    assert type(slopes) is State and type(slopes.pair) is Pair and slopes.fields["absent"] is None
    np.testing.assert_allclose(slopes.fields["n"][0], np.full(16, 4.0))
    np.testing.assert_allclose(slopes.pair, [2 * U.sum(), 2 * 16 * 6])


def test_loops_and_branches():
    last, rows = ws.scan(4, {"a": 0.0, "b": 1.0}, lambda s, i: ({"b": s["a"] + s["b"], "a": s["b"]}, (i, s["b"])))
    assert (float(last["a"]), float(last["b"])) == (3, 5)
    np.testing.assert_array_equal(rows, [[0, 1, 2, 3], [1, 1, 2, 3]])

    def collatz(pair):
        return ws.cond(pair[0] % 2 == 0, lambda: pair[0] // 2, lambda: 3 * pair[0] + 1), pair[1] + 1

    assert int(ws.while_loop(lambda pair: pair[0] > 1, collatz, (27, 0))[1]) == 111


def test_transforms_against_closed_forms():
    def cubes(x):
        return wnp.sum(x**3)

    x, v = U[:3], U[3:6]
    np.testing.assert_allclose(ws.jvp(cubes, x, v)[1], 3 * x**2 @ v)
    np.testing.assert_allclose(ws.vjp(wnp.sin, x)[1](v), np.cos(x) * v)
    np.testing.assert_allclose(ws.hvp(cubes, x, v), 6 * x * v)
    np.testing.assert_allclose(ws.hessian(ws.checkpoint(cubes))(x), np.diag(6 * x))
    np.testing.assert_allclose(ws.jacobian(lambda a, b: {"p": a * b}, (0, 1))(x, v)["p"], [np.diag(v), np.diag(x)])
    np.testing.assert_allclose(
        ws.vmap(lambda a, b: a * b, (1, None), 1)(U.reshape(4, 4), U[:4]), U.reshape(4, 4) * U[:4, None]
    )
    slope, more = ws.grad(lambda y: (cubes(y) + wnp.sum(ws.stop_gradient(y)), 2 * y), has_aux=True)(x)
    np.testing.assert_allclose([slope, more], [3 * x**2, 2 * x])
    for custom in (ws.custom_jvp, ws.custom_vjp):
        assert float(ws.grad(custom(wnp.floor, lambda y, result, change: change * (y + result)))(2.5)) == 4.5


def test_errors_name_the_line_and_leave_the_program_usable():
    @ws.compile
    def function(a, b):
        return ws.scan(2, a, lambda x: x + b)

    line = function.function.__code__.co_firstlineno + 2
    with pytest.raises(ws.ModelError, match=rf"test_programs.py:{line}: .*\[3\].*\[4\]"):
        function(U[:3], U[:4])
    np.testing.assert_allclose(function(U[:3], U[:3]), 3 * U[:3])
    with pytest.raises(ws.ModelError, match="neither the state"):
        ws.scan(2, (U, U), lambda pair: pair[0])
    with pytest.raises(ZeroDivisionError):
        ws.grad(lambda x: ws.scan(2, x, lambda y: 1 // 0))(1.0)
    with pytest.raises(ws.ModelError, match="the density is negative"):
        ws.compile(lambda n: ws.require(wnp.all(n > 0), n, "the density is negative"))(-U)
    with pytest.raises(TypeError, match="no option 'thread'"):
        ws.compile(function, thread=2)
    for bad in (np.array(["a"]), np.ma.masked_less(U, 0.5), [object()]):
        with pytest.raises(TypeError, match="tensor"):
            function(bad, 1.0)


def test_arrays_are_shared_and_kept_alive():
    source = U.copy()
    tensor, alive = wnp.asarray(source), weakref.ref(source)
    assert np.shares_memory(source, np.from_dlpack(tensor))
    del source
    gc.collect()
    np.testing.assert_array_equal(tensor, U)
    del tensor
    assert alive() is None

    result = ws.compile(lambda x: 2 * x)(U)
    view = np.asarray(result)
    assert np.shares_memory(view, np.asarray(result)) and not view.flags.writeable
    del result
    np.testing.assert_array_equal(view, 2 * U)


def test_what_a_program_captures_is_read_once_and_a_transform_reads_afresh():
    weights = np.ones(16)

    def function(x):
        return wnp.sum(weights * x)

    program, gradient = ws.compile(function), ws.grad(function)
    first = float(program(U)), np.asarray(gradient(U))[0]
    weights[:] = 2
    assert (float(program(U)), np.asarray(gradient(U))[0]) == (first[0], 2 * first[1])


def test_arrays_of_any_layout():
    grid = U.reshape(4, 4)
    frozen = grid.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + grid.tobytes(), offset=1).reshape(4, 4)
    double = ws.compile(lambda x: x + x)
    layouts = [grid.T, grid[::-1], frozen, unaligned, grid.astype(">f8"), np.broadcast_to(U[:4], (4, 4))]
    for array in [*layouts, (9 * grid).astype(np.uint8), grid[:0], grid[0, 0]]:
        np.testing.assert_array_equal(double(array), array + array)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n: x + n,
        lambda x, n: x + n * n,
        lambda x, n: ws.numpy.where(x > 0, n, x),
        lambda x, n: ws.numpy.clip(x, n, n),
        lambda x, n: x.at[0].set(n),
        lambda x, n: ws.numpy.full_like(x, n),
        lambda x, n: ws.numpy.pad(x, 1, constant_values=n),
    ],
)
def test_a_python_integer_never_wraps_around_in_an_int32_array(function):
    ones = np.ones(2, np.int32)
    as_argument = ws.compile(function)
    assert as_argument(ones, 3).dtype == np.int32
    assert np.array_equal(as_argument(ones, -5), as_argument(ones.astype(np.int64), -5))
    for n in [2**31, -(2**31) - 1]:
        with pytest.raises(ws.ModelError, match="does not fit the int32"):
            as_argument(ones, n)
        with pytest.raises(ws.ModelError, match="does not fit the int32"):
            ws.compile(function, static_argnums=1)(ones, n)


def test_a_large_python_integer_leaves_float32_as_it_is():
    assert ws.compile(lambda x, n: x * n)(np.ones(2, np.float32), 2**40).dtype == np.float32


def test_ctrl_c_ends_a_long_run():
    loss.prepare(0.1, U, 10**15)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        loss(0.1, U, 10**15)
    np.testing.assert_allclose(loss(0.1, U, 7), exact_loss(0.1, U, 7)[0])


def test_threads_share_a_program_while_it_compiles():
    program = ws.compile(loss.function)
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda steps: float(program(0.1, U, steps)), range(24)))
    np.testing.assert_allclose(values, [exact_loss(0.1, U, steps)[0] for steps in range(24)])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_run_programs_and_return_tensors():
    large = np.resize(U, 1 << 17)
    loss(0.1, large, 2)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        values = pool.starmap_async(loss, [(0.1, large, 3), (0.1, U[:5], 4)]).get(60)
    np.testing.assert_allclose(values, [exact_loss(0.1, large, 3)[0], exact_loss(0.1, U[:5], 4)[0]])
    assert pickle.loads(pickle.dumps(ws.SolveError("stalled", 0.5, 3))).args == ("stalled",)


def test_a_transform_of_a_program_is_pickled():
    slope = pickle.loads(pickle.dumps(ws.vmap(ws.grad(ws.compile(abs)))))
    np.testing.assert_array_equal(slope(np.array([-2.0, 3.0])), [-1, 1])


def test_forms_that_a_transform_cannot_take_are_named():
    with pytest.raises(ws.ModelError, match="each whole argument"):
        ws.vmap(abs, in_axes=({"a": 0},))
    with pytest.raises(ws.ModelError, match="a pair"):
        ws.grad(lambda x: {"loss": x, "other": x}, has_aux=True)(1.0)


def test_the_interpreter_ends_while_daemon_threads_run_and_compile():
    script = """
import threading, time, wholestep as ws
def work(steps, cache):
    while True:
        ws.compile(lambda x, n: ws.scan(n, x, ws.numpy.sin), cache=cache)(1.0, steps)
for arguments in [(2, True), (10**15, True), (2, False)]:
    threading.Thread(target=work, args=arguments, daemon=True).start()
time.sleep(0.3)
"""
    ended = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, timeout=50, check=False)
    assert (ended.returncode, ended.stderr) == (0, b"")
