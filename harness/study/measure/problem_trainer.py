"""Trains on a `Problem`, with the model's dtype as torch's default."""

from dataclasses import replace
from inspect import signature
from math import nan
from typing import Any

import torch
from torch import nn

from harness.common.errors import InputError
from harness.common.user_code import imported, instantiate, locate
from harness.problems.problem import Problem
from harness.settings.groups import ProblemSettings
from harness.study.measure.job import ProblemRepeat, Recipe
from harness.study.measure.trainer import Scores, Trainer, as_float
from harness.training.loop import Training
from harness.training.minimize import function_of, minimize
from harness.training.seeding import seeded


class ProblemTrainer(Trainer):
    """With no rows to select on, the loss itself serves as the selection error."""

    rows = 1

    def __init__(self, repeat: ProblemRepeat, recipe: Recipe, device: torch.device) -> None:
        super().__init__(repeat.seed, recipe, device)
        assert recipe.problem is not None
        self._default_dtype = dtype = getattr(torch, recipe.dtype)
        with seeded(repeat.problem_seed, device, dtype):
            self.problem = problem = built_problem(recipe.problem, device)
        with seeded(repeat.seed, device, dtype):
            self._start = network_of(problem).to(device)
            function = function_of(self.network(), problem.loss, problem.residuals)
            self.residuals = function.residual_count()

    def scores(self, network: nn.Module) -> Scores:
        return Scores(self.error_of(network), nan, self._measures(network))

    @torch.enable_grad()
    def error_of(self, network: nn.Module) -> float:
        """The problem's error, with the network in evaluation mode."""
        given = self.problem.error(network.eval())
        try:
            error = as_float(given)
        except (TypeError, ValueError, RuntimeError):
            raise InputError("the problem's error must return one number") from None
        if error < 0:
            raise InputError(f"the problem's error must not be negative, but is {error:g}")
        return error

    def _train(self, network: nn.Module, algorithm: Any, every: int, **how: Any) -> Training:
        loss, residuals = self.problem.loss, self.problem.residuals
        done = minimize(network, algorithm, loss=loss, residuals=residuals, keep_best=True, **how)
        return replace(done, selection_error=done.loss)


def built_problem(settings: ProblemSettings, device: torch.device) -> Problem:
    """A function that has a parameter `device` is told where the problem will be trained."""
    problem, arguments = imported(settings.builder, "problem._target_"), settings.arguments()
    if not isinstance(problem, Problem):
        if "device" in signature(build := locate(problem, "problem._target_")).parameters:
            arguments = arguments | {"device": str(device)}
        problem = instantiate({"_target_": build, **arguments}, "problem")
    elif arguments:
        raise InputError(f"problem.{min(arguments)}: a Problem that is built takes no settings")
    if not isinstance(problem, Problem):
        raise InputError(f"problem._target_ must give a Problem, not {type(problem).__name__}")
    return problem


def network_of(problem: Problem) -> nn.Module:
    """A new one."""
    if not isinstance(network := problem.model(), nn.Module):
        raise InputError(f"the problem's model must give a torch.nn.Module, not {network!r}")
    return network
