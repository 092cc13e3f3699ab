"""Trains on one repeat's rows, always from the same weights and the same random numbers."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import torch
from torch import Tensor, nn

from harness.algorithms.base import Algorithm
from harness.model.architecture import build_network
from harness.settings.stop import Stop
from harness.study.measure.job import Job, Part, Recipe, RepeatData, Terms
from harness.study.measure.referee import Referee
from harness.training.loop import Training
from harness.training.seeding import seeded
from harness.training.train import train


class Trainer:
    """One repeat's rows on the device, and its starting weights."""

    def __init__(self, problem: RepeatData, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device, self._seed = recipe, device, problem.seed
        self.training, self.selection, self.test = (
            _tensors(part, device) for part in (problem.training, problem.selection, problem.test)
        )
        widths = (part.shape[1] for part in self.training)
        self._start = starting_network(recipe, problem.seed, *widths).to(device)

    def network(self) -> nn.Module:
        """A new copy of the starting network."""
        return deepcopy(self._start)

    def referee(self, algorithm: Algorithm, terms: Terms) -> Referee:
        """A referee for one training on these rows."""
        parameters = sum(each.numel() for each in self._start.parameters() if each.requires_grad)
        return Referee(algorithm, parameters, self.training[1].numel(), terms)

    def train(
        self,
        network: nn.Module,
        algorithm: Algorithm,
        stop: Stop,
        every: int = 1,
        referee: Referee | None = None,
        is_eager: bool = False,
    ) -> Training:
        """Train on every `every`-th row."""
        x, y = (part[::every] for part in self.training)
        selection_x, selection_y = (part[::every] for part in self.selection)
        recipe = self.recipe
        return train(
            network,
            x,
            y,
            algorithm,
            loss=recipe.loss,
            regularization=recipe.regularization,
            stop=stop,
            selection=(selection_x, selection_y),
            seed=self._seed,
            objective=recipe.objective,
            engine="eager" if is_eager else recipe.engine,
            tf32=recipe.tf32,
            interrupt=None if referee is None or referee.is_idle else referee.interrupts,
        )

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Around a training: this repeat's random numbers, and no pause to sweep old objects."""
        gc.freeze()
        gc.collect()
        try:
            with seeded(self._seed, self.device):
                yield
        finally:
            gc.collect()
            gc.unfreeze()


@contextmanager
def trainer_for(job: Job, device: str) -> Iterator[Trainer]:
    """The job's trainer, with the process's global state as the job needs it meanwhile."""
    with seeded(job.problem.seed, torch.device(device)):
        threads = torch.get_num_threads()
        torch.set_num_threads(job.recipe.threads)
        try:
            yield Trainer(job.problem, job.recipe, torch.device(device))
        finally:
            torch.set_num_threads(threads)


def starting_network(recipe: Recipe, seed: int, inputs: int, outputs: int) -> nn.Module:
    """The network that a repeat's algorithms all start from."""
    with seeded(seed, torch.device("cpu")):
        return build_network(recipe.model, inputs, outputs).to(getattr(torch, recipe.dtype))


def _tensors(part: Part, device: torch.device) -> tuple[Tensor, Tensor]:
    x, y = part.arrays()
    return torch.from_numpy(x).to(device), torch.from_numpy(y).to(device)
