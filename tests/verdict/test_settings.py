"""The decision's settings, and the units in them."""

import pytest

from harness.common.errors import InputError
from harness.common.units import format_interval, format_quantity, parse_quantity
from harness.settings.decision import DecisionSettings, preset


def settings(**given):
    return DecisionSettings.checked(given, "decision")


@pytest.mark.parametrize(
    ("given", "full"),
    [
        ({}, {"epr": 0.95, "atp": 0.04, "urv": 0.01}),
        ({"atp": 0.52}, {"epr": 0.475, "atp": 0.52, "urv": 0.005}),
        ({"epr": 0.8, "atp": None}, {"epr": 0.8, "atp": 0.1, "urv": 0.1}),
        ({"atp": 1}, {"epr": 0, "atp": 1, "urv": 0}),
        ({"epr": [0.6, 0.8]}, {"epr": (0.6, 0.8), "atp": (0.1, 0.2), "urv": (0.1, 0.2)}),
        ({"epr": 3, "atp": 2, "urv": 1}, {"epr": 3, "atp": 2, "urv": 1}),
        (None, None),
    ],
)
def test_weights_are_completed(given, full):
    assert settings(weights=given).full_weights() == full


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"weights": {"epr": 0.8, "atp": 0.5}}, "add up to 1.3.*nothing for 'urv'"),
        ({"weights": {"epr": -1}}, "weights.epr.*zero or more"),
        ({"weights": {"epr": "heavy"}}, "weights.epr.*must be a number"),
        ({"weights": {"epr": [0.8, 0.5]}}, "weights.epr.*low end"),
        ({"weights": {"epr": 0, "atp": 0, "urv": 0}}, "all zero"),
        ({"weights": {"eprr": 1}}, "did you mean 'epr'"),
        ({"limits": {"cpu_seconds": 1}}, "not among the criteria"),
        ({"limits": {"atp": "64MB"}}, "does not fit atp"),
        ({"limits": {"urv": "5%"}}, "does not fit urv"),
        ({"limits": {"atp": "soon"}}, "cannot read 'soon'"),
        ({"limits": {"atp": -2}}, "zero or more"),
        ({"limits": {"atp": [1, 2]}}, "limits.atp"),
        ({"criteria": ["epr", "epr"]}, "more than once"),
        ({"criteria": []}, "between 1 and"),
        ({"criteria": ["epr", "operations"]}, "no default weights"),
        ({"larger_is_better": {"epr": "yes"}}, "larger_is_better.epr"),
        ({"coverage": 90}, "coverage"),
        ({"standardise": "max"}, "did you mean 'standardize'"),
    ],
)
def test_impossible_settings_are_refused_in_one_line(given, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        settings(**given)
    assert "\n" not in str(refusal.value)


def test_criteria_must_be_measured():
    own = settings(criteria=["epr", "failure_rate", "sparsity"], weights=None)
    own.require_measures(["sparsity"])
    with pytest.raises(InputError, match="unknown criterion 'sparsity'"):
        own.require_measures([])


def test_settings_survive_being_stored():
    original = settings(
        criteria=["epr", "atp", "speed"],
        weights={"epr": [0.5, 0.7], "atp": 0.2},
        limits={"atp": "500ms", "epr": 0.1},
        larger_is_better={"speed": "reciprocal"},
    )
    assert settings(**original.model_dump(mode="json")) == original


def test_the_papers_rules_keep_their_ranges_and_equal_shares():
    paper = preset("paper")
    assert settings(**paper).full_weights() == {
        "epr": (0.5, 0.8),
        "atp": (0.1, 0.4),
        "urv": (0.05, 0.2),
    }
    timed = settings(**paper | {"weights": {"atp": 0.5}})
    assert timed.full_weights() == {"epr": 0.25, "atp": 0.5, "urv": 0.25}


def test_none_lifts_a_limit():
    assert settings(limits={"epr": "none", "atp": "1s"}).limit_values() == {"atp": 1}


@pytest.mark.parametrize(
    ("text", "criterion", "value"),
    [
        ("9ms", "atp", 0.009),
        ("2 min", "cpu_seconds", 120),
        ("250\u00b5s", "atp", 0.00025),
        ("1e-3", "atp", 0.001),
        ("64MB", "urv", 64e6),
        ("64 mib", "urv", 64 * 2**20),
        ("7%", "epr", 0.07),
        ("2s", "time_ms", 2000),
        ("1GB", "Memory (MB)", 1000),
        ("5%", "error %", 5),
        ("500ms", "time", 0.5),
    ],
)
def test_quantities_are_read_exactly_in_the_criterions_unit(text, criterion, value):
    assert parse_quantity(text, criterion) == value


@pytest.mark.parametrize(
    ("value", "criterion", "text"),
    [
        (0.01234, "atp", "12.3 ms"),
        (0.99996, "atp", "1 s"),
        (0, "atp", "0 s"),
        (1_622_040, "urv", "1.62 MB"),
        (1500, "time_ms", "1.5 s"),
        (12345.6, "evaluations", "12,346"),
        (3.21e-7, "epr", "3.21e-07"),
        (3, "loss_min", "3"),
    ],
)
def test_quantities_are_shown_in_a_fitting_unit(value, criterion, text):
    assert format_quantity(value, criterion) == text


def test_an_interval_has_one_unit():
    assert format_interval(0.8, 1.5, "atp") == "0.8 to 1.5 s"
    assert format_interval(0.8, float("inf"), "atp") == "800 ms or more"
