"""Both engines against torch's autograd and optimisers."""

import numpy as np
import pytest
import torch

from upright.agents.networks.engine import Engine
from upright.agents.networks.network import random_layers
from upright.agents.networks.torch_engine import sequential

ENGINES = pytest.mark.parametrize("engine", ["compiled", "torch"])


def module(network):
    return sequential(network.freeze()).double()


def tensor(array):
    return torch.as_tensor(array.astype(float) if array.dtype == np.float32 else array)


@ENGINES
@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize(("optimiser", "max_norm"), [("adam", 0.0), ("adam", 0.05), ("sgd", 0.05)])
def test_an_engine_steps_as_torch_does(engine, activation, optimiser, max_norm):
    rng = np.random.default_rng(0)
    network = Engine(engine).build(random_layers((5, 9, 6, 3), activation, 1.0, rng), optimiser, max_norm)
    twin = module(network)
    steps = (
        torch.optim.Adam(twin.parameters(), 0.01, eps=1e-7)
        if optimiser == "adam"
        else torch.optim.SGD(twin.parameters(), 0.01)
    )
    for batch in (1, 17, 2, 4, 17):  # the compiled engine has its own paths for one row and for a few
        x, y = rng.standard_normal((batch, 5), np.float32), rng.standard_normal((batch, 3), np.float32)
        network.descend((network.forward(x) - y) / batch, 0.01)
        steps.zero_grad()
        (((twin(tensor(x)) - tensor(y)) ** 2).sum() / 2 / batch).backward()
        torch.nn.utils.clip_grad_norm_(twin.parameters(), max_norm or np.inf)
        steps.step()
    np.testing.assert_allclose(network(x), twin(tensor(x)).detach(), atol=1e-4)


@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("sizes", [(3, 16, 1), (5, 64, 64, 2), (40, 17, 33, 47), (2, 70, 7, 32), (9, 170, 161, 3)])
def test_every_path_through_the_compiled_products_gives_torchs_numbers(sizes, activation):
    """Widths under, at and past the vector's, overhanging blocks, and layers and batches large enough for BLAS."""
    rng = np.random.default_rng(0)
    start = random_layers(sizes, activation, 1.0, rng)
    start.weights += rng.normal(0, 0.05, len(start.weights))
    network = Engine().build(start, "adam", 0.0)
    for batch in (1, 2, 5, 6, 7, 13, 100, 1700):
        x, top = (rng.standard_normal((batch, size), np.float32) for size in (sizes[0], sizes[-1]))
        twin, inputs = module(network), tensor(x).requires_grad_()
        ((outputs := twin(inputs)) * tensor(top)).sum().backward()
        for found in (network(x), network.forward(x)):
            np.testing.assert_allclose(found, outputs.detach(), atol=1e-4)
        np.testing.assert_allclose(network.backward(top), inputs.grad, atol=1e-4)
        wanted = torch.cat([one.grad.t().ravel() for one in twin.parameters()])
        np.testing.assert_allclose(network.gradient(), wanted, atol=1e-4 * batch**0.5, rtol=1e-4)


@ENGINES
@pytest.mark.parametrize("hidden", [(), (9, 6)])
def test_backward_gives_the_inputs_gradient_and_moves_nothing_until_step(engine, hidden):
    rng = np.random.default_rng(0)
    start = random_layers((5, *hidden, 3), "tanh", 1.0, rng)
    apart, together = (Engine(engine).build(start, "adam", 0.0) for _ in range(2))
    for batch in (1, 2, 17):
        x, top = rng.standard_normal((batch, 5), np.float32), rng.standard_normal((batch, 3), np.float32)
        before, inputs = apart(x), tensor(x).requires_grad_()
        (module(apart)(inputs) * tensor(top)).sum().backward()
        apart.forward(x), together.forward(x)
        np.testing.assert_allclose(apart.backward(top), inputs.grad, atol=1e-5)
        assert np.array_equal(apart(x), before)
        apart.step(0.01), together.descend(top, 0.01)
        np.testing.assert_allclose(apart(x), together(x), atol=1e-6)
        assert not np.allclose(apart(x), before)
