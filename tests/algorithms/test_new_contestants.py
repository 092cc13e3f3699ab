"""Self-scaled Broyden, and Adam followed by a quasi-Newton method."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from harness import InputError, Stop, train
from harness.algorithms.ssbroyden import SelfScaledBroyden
from support.networks import objective_of, perceptron, regression
from support.studies import quick


def published_update(inverse, s, y):
    """As the paper writes it, with the Hessian's estimate found by inversion."""
    h, size = inverse @ y, len(s)
    b, ratio = s @ np.linalg.solve(inverse, s) / (y @ s), y @ h / (y @ s)
    a = b * ratio - 1
    least = min(1, ratio * (1 - np.sqrt(a / (1 + a))))
    theta = max((least - 1) / a, min(1 / least, (1 - b) / b))
    sigma, most = 1 + theta * a, min(1, 1 / b)
    root = abs(sigma) ** (1 / (1 - size))
    tau = most * min(root, 1 / theta) if theta > 0 else min(most * root, sigma)
    v = np.sqrt(y @ h) * (s / (y @ s) - h / (y @ h))
    kept = inverse - np.outer(h, h) / (y @ h) + (1 - theta) / sigma * np.outer(v, v)
    return kept / tau + np.outer(s, s) / (y @ s)


@pytest.mark.parametrize("seed", range(4))
@torch.no_grad()
def test_each_update_is_the_published_one_and_meets_the_secant_equation(seed):
    torch.manual_seed(seed)
    objective, algorithm = (
        objective_of(perceptron([4, 3, 1]), *regression())[0],
        SelfScaledBroyden(),
    )
    state, points, inverses = algorithm.start(objective), [], []
    for _ in range(12):
        points.append(torch.stack([objective.parameters, objective.gradient]).numpy())
        algorithm.step(objective, state)
        inverses.append(state.memory.matrix.numpy().copy())
    s, y = points[1] - points[0]
    inverses[0] *= 8 * (s @ y) / (y @ y)  # as BFGS sizes its first matrix
    for (s, y), before, after in zip(np.diff(points, axis=0), inverses, inverses[1:], strict=False):
        np.testing.assert_allclose(after, published_update(before, s, y), rtol=1e-6, atol=1e-8)
        np.testing.assert_allclose(after @ y, s, rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("then", ["lbfgs", "bfgs", "ssbroyden"])
def test_a_handover_is_one_training_after_another(then):
    model, rows = perceptron([4, 5, 1]), regression()
    twin, adam = deepcopy(model), {"learning_rate": 0.01, "seed": 0}
    found = train(model, *rows, f"adam_{then}", stop=Stop(max_epochs=40), **adam)
    train(twin, *rows, "adam", stop=Stop(max_epochs=10), **adam)
    expected = train(twin, *rows, then, stop=Stop(max_epochs=30))
    assert (found.epochs, found.loss) == (40, pytest.approx(expected.loss, rel=1e-6))


def test_patience_waits_for_the_second_algorithm():
    model, rows = perceptron([4, 5, 1]), regression()
    result = train(model, *rows, "adam_bfgs", learning_rate=1e-30, switch_epoch=150)
    assert result.loss < result.history[150].loss / 100


@pytest.mark.slow
def test_a_study_tunes_the_first_algorithm():
    assert quick(algorithms=["adam_lbfgs"]).runs["tuned"].str.startswith("adam.learning_rate").all()
    with pytest.raises(InputError, match="itself made of stages"):
        quick(algorithms=["adam_lbfgs"], algorithm={"adam_lbfgs": {"then": "adam_bfgs"}})
