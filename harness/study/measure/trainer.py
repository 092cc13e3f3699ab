"""Trains for one repeat, always from the same weights and the same random numbers."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from harness.algorithms.base import Algorithm
from harness.common.user_code import locate
from harness.model.architecture import build_network
from harness.model.outputs import outputs_of
from harness.settings.stop import Stop
from harness.study.measure.job import Part, Recipe, RepeatData, Terms
from harness.study.measure.referee import Referee
from harness.training.loop import Training
from harness.training.seeding import seeded
from harness.training.session import Callback
from harness.training.train import train


class Scores(NamedTuple):
    """Of a trained network."""

    epr: float
    baseline_epr: float
    measures: dict[str, float]


class Trainer(ABC):
    """One repeat's starting weights, and what they are trained on, on the device."""

    rows: int  # that an epoch visits
    residuals: int
    _start: nn.Module
    _default_dtype = torch.float32

    def __init__(self, seed: int, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device, self._seed = recipe, device, seed

    @abstractmethod
    def scores(self, network: nn.Module) -> Scores:
        """Its error, and the user's own measures."""

    @abstractmethod
    def _train(self, network: nn.Module, algorithm: Any, every: int, **how: Any) -> Training:
        """`how` holds the keywords that `train` and `minimize` share."""

    def network(self) -> nn.Module:
        """A new copy of the starting network."""
        return deepcopy(self._start)

    def referee(self, algorithm: Algorithm, terms: Terms) -> Referee:
        """A referee for one training."""
        parameters = sum(each.numel() for each in self._start.parameters() if each.requires_grad)
        return Referee(algorithm, parameters, self.residuals, terms)

    def train(
        self,
        network: nn.Module,
        algorithm: Algorithm | str,
        stop: Stop,
        every: int = 1,
        referee: Referee | None = None,
        is_eager: bool = False,
        callback: Callback | None = None,
    ) -> Training:
        """Train on every `every`-th row."""
        return self._train(
            network,
            algorithm,
            every,
            stop=stop,
            engine="eager" if is_eager else self.recipe.engine,
            tf32=self.recipe.tf32,
            referee=None if referee is None or referee.is_idle else referee.interrupts,
            callback=callback,
        )

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Around a training: this repeat's random numbers, and no pause to sweep old objects."""
        gc.freeze()
        gc.collect()
        try:
            with seeded(self._seed, self.device, self._default_dtype):
                yield
        finally:
            gc.collect()
            gc.unfreeze()

    def _measures(self, network: nn.Module, *rows: Tensor) -> dict[str, float]:
        return {
            key: as_float(locate(function, f"measures.{key}")(network, *(r.clone() for r in rows)))
            for key, function in self.recipe.measures.items()
        }


class RowTrainer(Trainer):
    """For a table's encoded rows, or for tensors."""

    def __init__(self, data: RepeatData, recipe: Recipe, device: torch.device) -> None:
        super().__init__(data.seed, recipe, device)
        self._data = data
        self.training, self.selection, self._test = (
            _tensors(part, device) for part in (data.training, data.selection, data.test)
        )
        sample = self.training[0][:2].cpu()
        self._start = starting_network(recipe, data.seed, *data.widths, sample).to(device)
        self.rows = len(self.training[0])
        self.residuals = self.rows * data.widths[1]

    def scores(self, network: nn.Module) -> Scores:
        (x, y, *_), scorer, weights = self._test, self._data.scorer, self._data.test.weights
        targets, learnt = y.cpu().numpy(), self.training[1].cpu().numpy()
        epr = scorer.epr(outputs_of(network, x), targets, weights)
        return Scores(epr, scorer.baseline(learnt, targets, weights), self._measures(network, x, y))

    def _train(self, network: nn.Module, algorithm: Any, every: int, **how: Any) -> Training:
        x, y, *weights = (part[::every] for part in self.training)
        return train(
            network,
            x,
            y,
            algorithm,
            loss=self.recipe.loss,
            sample_weight=weights[0] if weights else None,
            regularization=self.recipe.regularization,
            selection=[part[::every] for part in self.selection],
            seed=self._seed,
            objective=self.recipe.objective,
            **how,
        )


def starting_network(
    recipe: Recipe, seed: int, inputs: int, outputs: int, sample: Tensor | None = None
) -> nn.Module:
    """The network that a repeat's algorithms all start from. Lazy layers need a `sample`."""
    with seeded(seed, torch.device("cpu")):
        return build_network(recipe.model, inputs, outputs, getattr(torch, recipe.dtype), sample)


def as_float(value: Any) -> float:
    """A number that the user's function gave, perhaps as a tensor with a graph."""
    return float(value.detach() if isinstance(value, Tensor) else value)


def _tensors(part: Part, device: torch.device) -> list[Tensor]:
    arrays = part.arrays() if part.weights is None else [*part.arrays(), part.weights]
    return [torch.from_numpy(array).to(device) for array in arrays]
