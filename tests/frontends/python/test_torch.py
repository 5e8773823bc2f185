"""Our functions inside PyTorch, against the same functions in PyTorch and against its finite differences."""

import importlib

import numpy as np
import pytest
import wholestep as ws
import wholestep.numpy as wnp

torch = pytest.importorskip("torch")
wrap = importlib.import_module("wholestep.torch").wrap


def diffuse(nu, u, steps):
    return ws.scan(steps, u, lambda u: u + nu * (wnp.roll(u, 1) - 2 * u + wnp.roll(u, -1)))


def diffuse_in_torch(nu, u, steps):
    for _ in range(steps):
        u = u + nu * (u.roll(1) - 2 * u + u.roll(-1))
    return u


def random(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(1)).requires_grad_()


def test_a_network_trains_through_a_simulation_as_it_does_in_pytorch():
    def train(simulate):
        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
        optimiser = torch.optim.Adam(network.parameters(), 0.05)
        x = torch.arange(32) * (2 * torch.pi / 32)
        target, losses = diffuse_in_torch(0.2 + 0.1 * x.sin(), (3 * x).cos(), 10), []
        for _ in range(30):
            optimiser.zero_grad()
            loss = (simulate(0.1 * network(x[:, None])[:, 0].exp(), (3 * x).cos(), 10) - target).square().mean()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        return losses

    ours = train(wrap(diffuse))
    assert ours[-1] < ours[0] / 5
    np.testing.assert_allclose(ours, train(diffuse_in_torch), rtol=1e-2)


def test_nests_complex_numbers_and_integers():
    def model(inputs, power):
        z = inputs["z"] ** power * inputs["x"]
        return {"z": z, "more": (wnp.sum(wnp.abs(z)), wnp.argmax(inputs["x"]))}

    wrapped = wrap(model, static_argnames="power")

    def flat(z, x):
        found = wrapped({"z": z.conj(), "x": x[::2]}, 3)
        assert found["more"][1] == x[::2].argmax() and not found["more"][1].requires_grad
        return found["z"], found["more"][0]

    assert torch.autograd.gradcheck(flat, (random(3, dtype=torch.complex128), random(6)))


def test_arrays_cross_with_no_copy_and_results_are_pytorchs_own(monkeypatch):
    seen = []
    values = ws._foreign.Foreign.values

    def spy(self, form, leaves):
        results, result_form = values(self, form, leaves)
        seen.extend(np.asarray(wnp.asarray(x)).ctypes.data for x in (leaves[0], results[0]))
        return results, result_form

    monkeypatch.setattr(ws._foreign.Foreign, "values", spy)
    x, constant = torch.ones(5), wnp.ones(5)
    wrapped = wrap(lambda x: (2 * x, x, x, constant))
    results = wrapped(x)
    assert seen == [x.data_ptr(), results[0].data_ptr()]
    for result in results:
        result += 1
    assert [y.tolist() for y in (x, *results, wrapped(x)[3])] == [[value] * 5 for value in (1, 3, 2, 2, 2, 1)]


def test_an_array_that_changes_before_the_backward_pass_never_gives_a_wrong_gradient():
    product = wrap(lambda a, b: wnp.sum(a * b))
    x, factor = random(3), np.ones(3)
    total = product(x, factor)
    factor[:] = 7
    assert torch.autograd.grad(total, x)[0].tolist() == [1, 1, 1]
    factor = torch.ones(3)
    total = product(x, factor)
    factor += 1
    with pytest.raises(RuntimeError, match="inplace"):
        total.backward()


def test_empty_and_narrow_types():
    square = wrap(lambda x: x * x)
    assert square(torch.zeros(0, 2)).shape == (0, 2)
    for dtype in (torch.float16, torch.bfloat16):
        x = torch.tensor([3.0], dtype=dtype, requires_grad=True)
        square(x).backward()
        assert (x.grad.item(), x.grad.dtype) == (6, dtype)


def test_a_second_derivative_is_refused_and_not_taken_for_zero():
    x = random(3)
    with pytest.raises(NotImplementedError, match="first derivatives"):
        torch.autograd.grad(wrap(lambda x: wnp.sum(x**3))(x), x, create_graph=True)
