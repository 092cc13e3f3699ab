"""The built-in problems' solutions solve their equations."""

from math import pi

import pytest
import torch

from harness.problems import burgers, poisson


def test_poissons_solution_leaves_no_residual():
    problem = poisson.poisson()
    assert max(part.abs().max() for part in problem.residuals(poisson.solution)) < 1e-12
    assert problem.error(lambda x: 1.01 * poisson.solution(x)) == pytest.approx(0.01)


@pytest.mark.parametrize("viscosity", [0.05, 0.01 / pi])
def test_burgers_solution_has_converged_and_leaves_no_residual(viscosity):
    problem = burgers.burgers(points=200, viscosity=viscosity)
    assert problem.error(lambda x: burgers.solution(x, viscosity, nodes=1601)) < 1e-12
    residuals = problem.residuals(lambda x: burgers.solution(x, viscosity))
    assert max(part.abs().max() for part in residuals) < 1e-9


def test_burgers_front_is_as_steep_as_basdevant_and_others_found():
    point = torch.tensor([[0, 1.6037 / pi]], dtype=torch.float64, requires_grad=True)
    (slope,) = torch.autograd.grad(burgers.solution(point, 0.01 / pi), point)
    assert slope[0, 0].item() == pytest.approx(-152.00516, abs=1e-4)
