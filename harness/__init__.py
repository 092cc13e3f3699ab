"""Train small PyTorch networks with several algorithms, measure them and pick one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.algorithms.base import Algorithm
    from harness.api import compare
    from harness.common.errors import InputError
    from harness.estimators import TrainpickClassifier, TrainpickRegressor
    from harness.model.saved import Model, load_model
    from harness.problems.problem import Problem
    from harness.settings.loss import Loss, Regularization
    from harness.settings.stop import Stop
    from harness.study.stored import Study, load_study
    from harness.training.loop import Training
    from harness.training.minimize import minimize
    from harness.training.train import train

__all__ = [
    "Algorithm",
    "InputError",
    "Loss",
    "Model",
    "Problem",
    "Regularization",
    "Stop",
    "Study",
    "Training",
    "TrainpickClassifier",
    "TrainpickRegressor",
    "compare",
    "load_model",
    "load_study",
    "minimize",
    "train",
]

# Names load on first use, so that commands which need no torch do not wait for it.
_HOMES = {
    "Algorithm": "harness.algorithms.base",
    "InputError": "harness.common.errors",
    "Loss": "harness.settings.loss",
    "Model": "harness.model.saved",
    "Problem": "harness.problems.problem",
    "Regularization": "harness.settings.loss",
    "Stop": "harness.settings.stop",
    "Study": "harness.study.stored",
    "Training": "harness.training.loop",
    "TrainpickClassifier": "harness.estimators",
    "TrainpickRegressor": "harness.estimators",
    "compare": "harness.api",
    "load_model": "harness.model.saved",
    "load_study": "harness.study.stored",
    "minimize": "harness.training.minimize",
    "train": "harness.training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
