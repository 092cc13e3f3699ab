"""One untimed training, as a worker does it."""

from math import ceil
from typing import NamedTuple

import numpy as np

from harness.algorithms.catalog import build
from harness.model.outputs import outputs_of, weights_of
from harness.study.measure.job import Job, RepeatData
from harness.study.measure.trainer import RowTrainer
from harness.study.measure.trainers import trainer_for

WATCHED_ROWS = 4096  # of the training rows, where an error on them is wanted


class Fitted(NamedTuple):
    """A trained network."""

    seed: int
    weights: dict[str, np.ndarray]
    best_epoch: int
    selection_errors: np.ndarray  # at the start, and after each epoch
    training_epr: float  # on some of the rows that it learnt from
    is_late: bool  # whether the deadline ended it


def get_ready(job: None, device: str) -> None:
    """Have a worker load this module, and torch with it."""


def fit(job: Job, device: str) -> Fitted:
    """Train on the job's training rows, and keep the weights that its selection rows prefer."""
    with trainer_for(job, device) as trainer:
        assert isinstance(trainer, RowTrainer) and isinstance(job.data, RepeatData)
        algorithm, network = build(job.algorithm, job.recipe.definitions), trainer.network()
        referee = trainer.referee(algorithm, job.terms)
        training = trainer.train(network, algorithm, job.recipe.stop, referee=referee)
        x, y = (each[:: ceil(len(each) / WATCHED_ROWS)] for each in trainer.training[:2])
        epr = job.data.scorer.epr(outputs_of(network, x), y.cpu().numpy())
    errors = np.array([epoch.selection_error for epoch in training.history])
    weights = weights_of(network)
    return Fitted(job.data.seed, weights, training.best_epoch, errors, epr, referee.is_late)


def fit_on_cpu(job: Job, device: str) -> Fitted:
    """For a small network, which a GPU would only slow. Its weights are not wanted."""
    return fit(job, "cpu")._replace(weights={})
