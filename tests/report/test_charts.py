import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from decision.weights import WeightRanges
from harness.report.charts.convergence import curve_of
from harness.report.charts.figure import fit_axis, in_units_of
from harness.report.charts.intervals import interval_charts
from harness.report.charts.triangle import allowed_corners, triangle_charts
from harness.report.palette import palette_of


def test_an_algorithm_keeps_its_colour_and_no_two_look_alike():
    many = palette_of([*(f"mine{n}" for n in range(18)), "lm", "adam"])
    assert many["lm"] == palette_of(["gd", "lm"])["lm"]
    assert len({(look.colour, look.shape) for look in many.values()}) == 20


def drawn(chart):
    chart.draw(axes := Figure().add_subplot())
    return axes


def test_the_quasi_newton_methods_differ_even_in_grey():
    looks = palette_of(["bfgs", "lbfgs"]).values()
    first, second = (np.dot(to_rgb(look.colour), [0.21, 0.72, 0.07]) for look in looks)
    assert second > 1.5 * first


@pytest.mark.parametrize(
    ("values", "criterion", "labels"),
    [
        ([0.001, 1000], "atp", ["1 ms", "100 ms", "10 s"]),
        ([0, 2.1e6], "urv", ["0", "1 MB", "2 MB"]),
        ([0.951, 0.989, np.inf], "accuracy", ["0.96", "0.98"]),
    ],
)
def test_ticks_are_round_and_in_human_units(values, criterion, labels):
    fit_axis(axes := Figure().add_subplot(), "x", "", values, in_units_of(criterion))
    assert set(labels) <= {label.get_text() for label in axes.get_xticklabels()}


def test_a_curve_follows_the_best_so_far_and_holds_it_after_a_stop():
    history = pd.DataFrame(
        [(0, 1, 8), (0, 2, 4), (0, 3, 9), (0, 4, np.nan), (1, 1, 8), (1, 9, 6), (1, 11, np.inf)],
        columns=["repeat", "seconds", "loss"],
    )
    curve = curve_of(history, "loss")
    assert np.interp([1, 5, 9], curve.seconds, curve.quartiles[1]).tolist() == [8, 6, 5]
    assert curve.median_end == 6


def test_the_limit_is_drawn_between_the_algorithms_that_it_separates(study_of):
    study = study_of(decision={"limits": {"atp": "1s"}})
    axes = drawn(interval_charts(study.verdict, study.runs, palette_of(study.matrix.index))[1])
    names = [label.get_text() for label in axes.get_yticklabels()]
    bars = {names[bar.get_ydata()[0]]: bar.get_xdata() for bar in axes.lines if bar.get_lw() > 9}
    (limit,) = (line.get_xdata()[0] for line in axes.lines if line.get_gid() == "limit")
    assert max(bars["lm"]) < min(bars["adam"]) < max(bars["adam"]) < limit < min(bars["gd"])


def test_the_corner_of_a_criterion_has_the_colour_of_its_best(study_of):
    verdict = study_of().verdict
    palette = palette_of(verdict.matrix.index)
    axes = drawn(*triangle_charts(verdict, palette))
    owners = {look.colour: name for name, look in palette.items()}
    regions = {owners.get(to_hex(each.get_facecolor())): each.xy for each in axes.patches}
    del regions[None]
    labels = {text.get_text(): text.get_position() for text in axes.texts}

    def nearest_region(label):
        return min(regions, key=lambda name: np.hypot(*(regions[name] - labels[label]).T).min())

    assert (nearest_region("only error"), nearest_region("only memory")) == ("lm", "adam")
    assert "gd" not in regions


def test_the_outline_of_the_ranges_goes_round_their_corners():
    corners = allowed_corners(WeightRanges(np.array([0.5, 0.1, 0.05]), np.array([0.8, 0.4, 0.2])))
    assert sorted(corners[:, :2].tolist()) == [
        *([0.5, 0.3], [0.5, 0.4], [0.55, 0.4], [0.7, 0.1], [0.8, 0.1], [0.8, 0.15])
    ]
    # Along a side, one weight stays at an end of its range.
    assert np.isclose(corners, np.roll(corners, 1, axis=0)).any(axis=1).all()
