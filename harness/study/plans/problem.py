"""A study of a `Problem`: only the starting weights differ between its repeats."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import torch

from harness.common.errors import InputError
from harness.problems.problem import Problem
from harness.settings.defaults import fallback
from harness.settings.stop import Stop
from harness.settings.study import Settings
from harness.study.measure.job import ProblemRepeat
from harness.study.measure.problem_trainer import ProblemTrainer, built_problem, network_of
from harness.study.plans.base import Plan, Purpose, recipe_of, seed_of
from harness.study.resolving import contestants
from harness.training.checks import check_model
from harness.training.seeding import seeded

# So few that another processor's rounding seldom shows in them.
_DIGITS = {"float32": 4, "float64": 9}
_FIXED_START = (
    "The problem's model always has the same starting weights, so the repeats show only how the"
    " time varies, and say nothing of other starts."
)
_FOR_DATA = (
    *("table", "target", "dataset", "task", "sample_weight", "model"),
    *("data", "split", "loss", "regularization", "epr"),
)


@dataclass(frozen=True)
class ProblemPlan(Plan):
    """Each worker builds the problem for itself, on its own device."""

    problem: Problem
    start: tuple[float, float]  # the loss and the error of repeat 0's network

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Build the problem, and try each of its functions once."""
        _refuse_table_settings(settings)
        device = torch.device(settings.device if settings.cluster.name == "local" else "cpu")
        with _as_input_errors():
            settings = settings.changed(dataset=None, dtype=_dtype_of(settings, device))
            if _problem(settings, device).loss and settings.algorithms == _usual_algorithms():
                settings = settings.changed(algorithms=_usual_algorithms(without="lm"))
            algorithms = contestants(settings)
            recipe = recipe_of(settings, algorithms, None)
            trainer = ProblemTrainer(_repeat(settings, 0), recipe, device)
            for name, algorithm in algorithms.items():
                if algorithm.needs_curvature() and trainer.problem.loss:
                    raise InputError(f"{name} needs residuals, but the problem has only a loss")
            with trainer.isolated():
                loss = trainer.train(trainer.network(), "gd", Stop(max_epochs=0)).loss
                start = loss, trainer.error_of(trainer.network())
        sizes, network = (trainer.residuals, 0, 0), trainer.network().cpu()
        parts = settings, recipe, algorithms, network, (0, 1), sizes, "autograd"
        second = ProblemTrainer(_repeat(settings, 1), recipe, device).network().cpu()
        is_fixed = all(map(torch.equal, network.parameters(), second.parameters()))
        return cls(*parts, [_FIXED_START] * is_fixed, trainer.problem, start)

    def repeat(self, number: int, folder: Path | None = None) -> ProblemRepeat:
        return _repeat(self.settings, number)

    def describe(self) -> dict[str, Any]:
        # The points that the functions hold show in what they give at the start.
        start = [f"{value:.{_DIGITS[self.settings.dtype]}g}" for value in self.start]
        return {
            "kind": "problem",
            "hash": sha256(repr([self.sizes[0], start]).encode()).hexdigest(),
            "task": "problem",
            "notes": self.notes,
            "residuals": None if self.problem.loss else self.sizes[0],
        }

    @property
    def repeat_bytes(self) -> int:
        return 0

    def users_code(self) -> dict[str, Any]:
        own = {f"problem.{name}": each for name, each in self.problem.functions().items()}
        return super().users_code() | own


def _repeat(settings: Settings, number: int) -> ProblemRepeat:
    return ProblemRepeat(number, seed_of(settings, number), seed_of(settings, 0, Purpose.PROBLEM))


def _problem(settings: Settings, device: torch.device) -> Problem:
    assert settings.problem is not None
    with seeded(0, device, getattr(torch, settings.dtype)):
        return built_problem(settings.problem, device)


def _dtype_of(settings: Settings, device: torch.device) -> str:
    """The model's own, when built under the caller's default dtype or under float64 if asked."""
    assert settings.problem is not None
    is_asked = settings.dtype == "float64"
    with seeded(0, device, torch.float64 if is_asked else torch.get_default_dtype()):
        dtype = check_model(network_of(built_problem(settings.problem, device)))[0].dtype
    if is_asked and dtype is not torch.float64:
        raise InputError(f"dtype=float64, but the problem builds its model in {dtype}")
    return str(dtype).removeprefix("torch.")


def _usual_algorithms(without: str = "") -> list[str]:
    return [name for name in fallback("algorithms", "problem") if name != without]


def _refuse_table_settings(settings: Settings) -> None:
    """They would be ignored, and the user might never know."""
    usual, given = Settings.of({}).plain(), settings.plain()
    given["dataset"] = given["dataset"] or usual["dataset"]
    for key in _FOR_DATA:
        if given[key] != usual[key]:
            raise InputError(f"{key} is a setting for data, and does not apply to a problem")
    if settings.stop.selection_goal is not None:
        raise InputError("a problem has no selection rows; use stop.loss_goal")


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"the problem failed: {type(error).__name__}: {cause}") from error
