"""Cases worked out in exact fractions, and input that must be refused."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from decision import DecisionError, decide


def load(name):
    entries = json.loads(Path(__file__).with_name(name).read_text())
    return [pytest.param(e["case"], e["expected"], id=e["case"]["name"]) for e in entries]


def decide_case(case):
    low, high = (pd.DataFrame(case[end], index=case["algorithms"]) for end in ("low", "high"))
    low.columns = high.columns = case["criteria"]
    options = {key: case[key] for key in ("weights", "limits", "standardize")}
    return decide(low, high, **options)


@pytest.mark.parametrize(("case", "expected"), load("cases.json"))
def test_exact_case(case, expected):
    result = decide_case(case).to_dict()
    json.dumps(result, allow_nan=False)
    for field, value in expected.items():
        is_numeric = isinstance(value, dict | float)
        assert result[field] == (pytest.approx(value, abs=1e-9) if is_numeric else value), field


@pytest.mark.parametrize(("case", "expected"), load("invalid.json"))
def test_refusal(case, expected):
    if case["name"] == "ragged_rows":  # pandas would pad a short row with a missing cell
        with pytest.raises(DecisionError, match="DataFrame"):
            decide(case["low"], case["high"], weights=case["weights"])
        return
    with pytest.raises(DecisionError):
        decide_case(case)


TABLE = pd.DataFrame({"error": [1.0, 2.0], "time": [40.0, 10.0]}, index=["a", "b"])
EVEN = {"error": 1, "time": 1}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"low": TABLE.iloc[:0]}, "between 1 and 1000 algorithms, not 0"),
        ({"low": pd.DataFrame(np.ones((1001, 2)))}, "not 1001"),
        ({"low": TABLE.assign(time=["slow", "1"])}, "must be a number.*slow"),
        ({"high": TABLE[["error"]]}, "'time' is in only one"),
        ({"weights": [0.5, 0.5]}, "by criterion name"),
        ({"weights": EVEN | {"time": np.nan}}, "weight of 'time'"),
        ({"weights": EVEN | {"time": np.inf}}, "finite"),
        ({"weights": EVEN | {"time": (0.1, 0.2, 0.3)}}, "pair"),
        ({"weights": EVEN | {"size": 1}}, "unknown criterion 'size'"),
        ({"limits": {"time": np.nan}}, "limit of 'time'"),
        ({"typical": TABLE.assign(time=np.nan)}, "needs a typical value"),
        ({"standardize": "sum"}, "max or limit"),
        ({"rule": "best"}, "romanuke or constrained"),
    ],
)
def test_refusal_names_its_cause(arguments, cause):
    with pytest.raises(DecisionError, match=cause):
        decide(**{"low": TABLE, "weights": EVEN} | arguments)


def test_high_is_matched_by_label_not_position():
    shuffled = (2 * TABLE).iloc[::-1, ::-1]
    assert decide(TABLE, shuffled, weights=EVEN, standardize="max").scores == pytest.approx(
        {"a": 0.75, "b": 0.625}
    )


@pytest.mark.parametrize("pair", [list, tuple, np.array, pd.Series])
def test_a_range_is_any_pair(pair):
    weights = {"error": pair([0.8, 0.9]), "time": pair([0.1, 0.2])}
    assert decide(TABLE, weights=weights).winners == ["a"]


def test_result_displays_its_answer_first():
    assert repr(decide(TABLE, weights=EVEN)).splitlines()[0] == "Decision: b"
    assert repr(decide(TABLE, weights=None)).splitlines()[0] == "Decision: mix a 33.3%, b 66.7%"
    assert "no algorithm" in repr(decide(TABLE, weights=EVEN, limits={"time": 1}))


def test_the_package_stands_alone():
    code = "import sys, decision; print(*{'torch', 'hydra', 'harness'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
