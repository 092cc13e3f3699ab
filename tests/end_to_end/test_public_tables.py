"""Default studies on real tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neural_network import MLPClassifier, MLPRegressor

from harness import compare
from harness.study.plans.planning import plan_of
from support import public_data
from support.studies import quick

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("name", "target"), [("concrete", "strength"), ("penguins", "species")])
def test_every_algorithm_learns_and_the_best_matches_scikit_learn(name, target):
    study = compare(
        public_data(f"tables/{name}.csv"), target, hidden=[20], workers=0, progress=False
    )
    assert (study.runs["epr"] < 0.3 * study.runs["baseline_epr"]).all()
    plan = plan_of(study.settings)
    for solver in ("adam", "lbfgs"):
        errors = []
        for problem in map(plan.repeat, range(10)):
            (x, y), (test_x, test_y) = problem.training.arrays(), problem.test.arrays()
            settings = {"activation": "tanh", "solver": solver, "random_state": problem.repeat}
            if problem.scorer.heads:
                peer = MLPClassifier([20], max_iter=1000, **settings).fit(x, y.argmax(1))
                errors.append(1 - peer.score(test_x, test_y.argmax(1)))
            else:
                peer = MLPRegressor(hidden_layer_sizes=[20], max_iter=1000, **settings)
                errors.append(1 - peer.fit(x, y[:, 0]).score(test_x, test_y[:, 0]))
        assert study.runs.groupby("algorithm")["epr"].median().min() <= np.median(errors) + 1e-12


def test_the_targets_unit_changes_nothing():
    table = pd.read_csv(public_data("tables/concrete.csv"))
    settings = {"algorithms": ["gd", "lbfgs", "lm", "adam"], "stop": {"max_epochs": 40}}
    tiny, usual, huge = (
        quick(table.assign(strength=table["strength"] * unit), **settings).runs
        for unit in (1e-6, 1, 1e6)
    )
    for runs in (tiny, huge):
        assert runs["epr"].tolist() == pytest.approx(usual["epr"].tolist(), rel=0.02)
        assert (runs["epochs"] > 10).all()


@pytest.mark.parametrize(
    ("name", "target", "settings"),
    [
        ("airfoil_self_noise.csv", None, {}),
        ("concrete.csv", None, {}),
        ("Concrete_Data.xls", None, {}),
        ("concrete_slump.csv", ["SLUMP(cm)", "FLOW(cm)", "Compressive Strength (28-day)(Mpa)"], {}),
        ("yacht_hydrodynamics.data", None, {}),
        ("winequality-red.csv", "quality", {}),
        ("breast-cancer-wisconsin.data", None, {}),
        ("bank-additional.csv", "y", {}),
        ("heart.csv", "target", {}),
        ("letterdata.csv", "letter", {}),
        ("AirQualityUCI.csv", "C6H6(GT)", {"data": {"missing": [-200]}}),
        ("penguins.csv", "species", {}),
        ("titanic.csv", "Survived", {}),
    ],
)
def test_each_public_table_gives_a_model_that_predicts_on_it(name, target, settings):
    path = public_data(f"tables/{name}")
    study = quick(
        path, target=target, algorithms=["lbfgs"], hidden=[8], stop={"max_epochs": 40}, **settings
    )
    assert study.runs["epr"].mean() < study.runs["baseline_epr"].mean()
    predicted = study.model.predict(path)
    assert len(predicted) >= study.environment["data"]["rows"]
    assert predicted.notna().all(axis=None)
