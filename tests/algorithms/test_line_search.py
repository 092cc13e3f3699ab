"""The line search, and each way in which a line can be awkward."""

from math import cos, exp, inf, log, nan, sin

import numpy as np
import pytest

from harness.algorithms.line_search import SUFFICIENT_DECREASE, Trial, search


def searched(function, step, curvature=0.1):
    probed = []

    def probe(at):
        probed.append(Trial(at, *function(at)))
        return probed[-1]

    start = Trial(0.0, *function(0.0))
    end = search(probe, start, step, curvature, eps=2e-16)
    assert end == probed[-1]
    return start, end


def assert_wolfe(start, end, curvature=0.1):
    assert end.loss <= start.loss + SUFFICIENT_DECREASE * end.step * start.slope
    assert abs(end.slope) <= curvature * abs(start.slope)


@pytest.mark.parametrize("seed", range(50))
def test_finds_a_wolfe_point_on_a_wavy_line_from_any_first_step(seed):
    random = np.random.default_rng(seed)
    waves, size = random.uniform(1, 30), random.uniform(0, 0.9)
    curvature = random.choice([0.1, 0.9])

    def line(t):
        return (t - 1) ** 2 + size * sin(waves * t) / waves, 2 * (t - 1) + size * cos(waves * t)

    assert_wolfe(*searched(line, 10 ** random.uniform(-10, 10), curvature), curvature)


@pytest.mark.parametrize("beyond", [nan, inf, -inf])
def test_shortens_a_step_that_leaves_the_domain(beyond):
    def line(t):
        return (-t - log(2 - t), 1 / (2 - t) - 1) if t < 2 else (beyond, nan)

    assert_wolfe(*searched(line, 1e9))


def test_lengthens_a_step_too_short_to_change_the_loss():
    assert_wolfe(*searched(lambda t: (1e6 + (t - 1) ** 2, 2 * (t - 1)), 1e-14))


def test_survives_a_wall():
    assert_wolfe(*searched(lambda t: (exp(min(t, 700)) - 3 * t, exp(min(t, 700)) - 3), 600))


def test_takes_the_lowest_point_at_a_kink_where_no_slope_is_flat():
    _, end = searched(lambda t: (abs(t - 1), 1.0 if t > 1 else -1.0), 0.3)
    assert end.step == pytest.approx(1, abs=1e-6)


def test_returns_to_the_start_when_the_gradient_lies():
    start, end = searched(lambda t: (1 + t, -1.0), 1.0)
    assert end == start
