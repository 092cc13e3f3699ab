"""Which network a table gets."""

import numpy as np
import pandas as pd
import pytest

from harness import load_study
from harness.settings.study import Settings
from harness.study import conduct
from harness.study.plans.planning import plan_of
from support import contestants
from support.studies import houses, quick


def candidates(table=None, **given):
    return plan_of(
        Settings.of(given), houses() if table is None and "dataset" not in given else table
    ).candidates


@pytest.mark.parametrize(
    "named",
    [
        {"model": {"hidden": [7]}},
        {"model": {"_target_": contestants.Residual}},
        {"dataset": "iris"},
    ],
)
def test_a_named_network_is_not_searched_and_gets_nothing_added(named):
    [only] = candidates(**named)
    assert (only.model.activation, only.model.ramps, only.regularization.name) == (
        "tanh",
        0,
        "none",
    )


def test_what_the_user_names_is_in_every_candidate():
    found = candidates(model={"activation": "gelu", "ramps": 2}, regularization={"name": "l1"})
    assert len(found) > 3 and all(each.model.hidden for each in found)
    named = {
        (e.model.activation, e.model.ramps, e.regularization.name, e.regularization.weight)
        for e in found
    }
    assert named == {("gelu", 2, "l1", 1e-4)}


def test_a_wide_table_gets_no_ramps():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 80)))
    assert (
        {each.model.ramps for each in candidates(wide)}
        == {0}
        < {e.model.ramps for e in candidates()}
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "noise", "suits"),
    [
        (lambda a, b: 3 * a - b, 0, lambda model: model.hidden == []),
        (lambda a, b: np.sin(2 * a) * b, 0, lambda model: model.activation in ("tanh", "silu")),
        (lambda a, b: np.floor(a * 1.5) % 2 + abs(b), 0.1, lambda model: model.ramps > 0),
    ],
)
def test_the_choice_suits_the_table(formula, noise, suits):
    a, b, errors = np.random.default_rng(0).uniform(-2, 2, (3, 300))
    study = quick(pd.DataFrame({"a": a, "b": b, "y": formula(a, b) + noise * errors}), hidden=None)
    assert suits(study.settings.model)


@pytest.mark.slow
def test_the_choice_ignores_the_contestants_and_is_made_once(tmp_path, monkeypatch):
    choice = quick(hidden=None, algorithms=["lm"], out=tmp_path).environment["choice"]
    assert quick(hidden=None, algorithms=["sgd"], workers=2).environment["choice"] == choice
    monkeypatch.delattr(conduct, "choose")
    again = quick(hidden=None, algorithms=["lm", "gd"], out=tmp_path)
    assert again.environment["choice"] == load_study(tmp_path).environment["choice"] == choice
    assert again.settings.model.hidden == choice["candidates"][choice["chosen"]]["hidden"]
    assert "The networks that were tried" in (tmp_path / "report.md").read_text()


@pytest.mark.slow
def test_given_test_rows_reach_neither_the_choice_nor_the_model():
    frame = houses().assign(part=["train"] * 110 + ["test"] * 40)
    spoilt = frame.assign(
        price=frame["price"].where(frame["part"] == "train", frame["price"] * 1.5)
    )
    settings = {"hidden": None, "target": "price", "algorithms": ["lbfgs"]}
    before, after = (
        quick(each, split={"method": "given", "column": "part"}, **settings)
        for each in (frame, spoilt)
    )
    assert before.environment["choice"]["candidates"] == after.environment["choice"]["candidates"]
    assert before.model.predict(frame).equals(after.model.predict(frame))
    errors = (after.model.predict(spoilt)["prediction"] - spoilt["price"])[110:]
    assert after.card["targets"]["price"]["mae"] == pytest.approx(errors.abs().mean())
