"""The scikit-learn estimators."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from harness import TrainpickClassifier, TrainpickRegressor
from support.studies import houses

pytestmark = pytest.mark.slow
QUICK = {"hidden": [8], "algorithms": ["lbfgs", "cg"], "repeats": 1, "settings": {"folds": 2}}


@pytest.mark.parametrize("kind", [TrainpickRegressor, TrainpickClassifier])
def test_scikit_learns_own_checks(kind):
    results = check_estimator(kind(**QUICK), on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 40


def test_a_parallel_search_over_a_pipeline_with_text_columns():
    frame = houses()
    x, y = frame.drop(columns="price"), np.log(frame["price"])
    pipeline = make_pipeline(FunctionTransformer(), TrainpickRegressor(**QUICK))
    search = GridSearchCV(pipeline, {"trainpickregressor__hidden": [[], [6]]}, cv=2, n_jobs=2)
    best = search.fit(x, y).best_estimator_[-1]
    assert best.hidden == [6] and search.best_score_ > 0.9
    assert list(best.study_.card["targets"]) == ["price"]


def test_labels_that_a_table_would_merge_or_call_missing_stay_apart():
    frame = houses()
    labels = np.array(["NA", "north", "North"])[np.digitize(frame["area"], [90, 150])]
    fitted = TrainpickClassifier(**QUICK).fit(frame, labels)
    assert fitted.score(frame, labels) > 0.9
    assert (fitted.classes_[fitted.predict_proba(frame).argmax(1)] == fitted.predict(frame)).all()
