"""Trying a study's network and loss on a few rows, so that a misfit is refused before any run."""

import numpy as np
from torch import Tensor, nn

from harness.settings.stop import Stop
from harness.study.measure.job import Recipe
from harness.training.train import train

TRIAL_ROWS = 8


def tried_objective(
    network: nn.Module, recipe: Recipe, x: Tensor, y: Tensor, weights: np.ndarray | None
) -> str:
    """How its derivatives will be found. The network may be changed."""
    stop, loss, objective = Stop(max_epochs=0), recipe.loss, recipe.objective
    return train(
        network,
        x,
        y,
        "sgd",
        loss=loss,
        sample_weight=weights,
        seed=0,
        stop=stop,
        objective=objective,
    ).objective
