import numpy as np
import pandas as pd
import pytest

from decision.weights import WeightRanges
from harness.report.charts.convergence import curve_of
from harness.report.charts.intervals import interval_chart
from harness.report.charts.scale import Scale, in_units_of
from harness.report.charts.triangle import allowed_corners, triangle_charts
from harness.report.palette import palette_of


def test_an_algorithm_keeps_its_colour_and_no_two_look_alike():
    many = palette_of([*(f"mine{n}" for n in range(18)), "lm", "adam"])
    assert many["lm"] == palette_of(["gd", "lm"])["lm"]
    assert len({(look.colour, look.shape) for look in many.values()}) == 20


@pytest.mark.parametrize(
    ("values", "criterion", "labels"),
    [
        ([0.001, 1000], "atp", ["1 ms", "100 ms", "10 s", "1,000 s"]),
        ([0, 2.1e6], "urv", ["0", "1 MB", "2 MB"]),
        ([0.951, 0.989, np.inf], "accuracy", ["0.96", "0.98"]),
    ],
)
def test_ticks_are_round_and_in_human_units(values, criterion, labels):
    scale = Scale.around(values, in_units_of(criterion))
    shown = [scale.label(tick) for tick in scale.ticks(7)]
    assert set(labels) <= set(shown)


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
    drawing = interval_chart(
        study.verdict, study.runs, "atp", palette_of(study.matrix.index)
    ).drawing

    def xs(line):
        return [float(point.split(",")[0]) for point in line.get("points").split()]

    bars = {group.findtext("title"): xs(group.find("polyline")) for group in drawing.iter("g")}
    limit = xs(drawing.find("polyline[@class='limit']"))[0]
    assert max(bars["lm"]) < min(bars["adam"]) < max(bars["adam"]) < limit < min(bars["gd"])


def test_the_corner_of_a_criterion_has_the_colour_of_its_best(study_of):
    verdict = study_of().verdict
    palette = palette_of(verdict.matrix.index)
    (chart,) = triangle_charts(verdict, palette)
    regions = {
        each.get("fill"): np.array(
            [point.split(",") for point in each.get("points").split()], float
        )
        for each in chart.drawing.iter("polygon")
    }
    labels = {
        each.text: [float(each.get(axis)) for axis in "xy"] for each in chart.drawing.iter("text")
    }

    def nearest_region(label):
        drawn = [name for name, look in palette.items() if look.colour in regions]
        return min(
            drawn, key=lambda n: np.hypot(*(regions[palette[n].colour] - labels[label]).T).min()
        )

    assert (nearest_region("only error"), nearest_region("only memory")) == ("lm", "adam")
    assert palette["gd"].colour not in regions


def test_the_outline_of_the_ranges_goes_round_their_corners():
    corners = allowed_corners(WeightRanges(np.array([0.5, 0.1, 0.05]), np.array([0.8, 0.4, 0.2])))
    assert sorted(corners[:, :2].tolist()) == [
        *([0.5, 0.3], [0.5, 0.4], [0.55, 0.4], [0.7, 0.1], [0.8, 0.1], [0.8, 0.15])
    ]
    # Along a side, one weight stays at an end of its range.
    assert np.isclose(corners, np.roll(corners, 1, axis=0)).any(axis=1).all()
