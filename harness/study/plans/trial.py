"""Trying a study's network and loss on a few rows, so that a misfit is refused before any run."""

import numpy as np
import torch
from torch import Tensor, nn

from harness.common.errors import InputError
from harness.objective.chunks import Rows
from harness.objective.losses import FittedLoss
from harness.replay import Replayer
from harness.settings.loss import Loss
from harness.settings.stop import Stop
from harness.study.measure.job import Recipe
from harness.training.train import network_of, train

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


@torch.no_grad()
def with_meaning(loss: Loss, network: nn.Module, x: Tensor, y: Tensor, classifies: bool) -> Loss:
    """Find whether the user's own loss wants outputs equal to `y`, or else logits.

    For numbers it must, or the error would be measured on something that predicts nothing.
    """
    flat = network_of(network, x, autograd=True, replay=Replayer())
    try:
        is_fit = FittedLoss(loss, flat, Rows(x, y)).is_least_at(y)
    finally:
        flat.release()
    if not (is_fit or classifies):
        raise InputError(
            "the loss is not least where the outputs equal the targets, so they are no predictions:"
            " move any sigmoid or exponential from the loss into the model, or set task="
        )
    return loss.model_copy(update={"takes_logits": not (is_fit and classifies)})
