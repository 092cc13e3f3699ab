"""A study of tensors as they are, with a model of the user's own."""

from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from harness.common.errors import InputError
from harness.data.split import Split, split_rows
from harness.data.tensors import Tensors
from harness.model.last_layer import check_last_layer, ends_in_chances
from harness.objective.autograd.probe import traits_of
from harness.settings.loss import Regularization
from harness.settings.study import Settings
from harness.study.measure.job import Part, RepeatData, Stored
from harness.study.measure.scoring import TensorScorer
from harness.study.measure.trainer import starting_network
from harness.study.plans.base import Plan, recipe_of, seed_of
from harness.study.plans.trial import TRIAL_ROWS, tried_objective, with_meaning
from harness.study.resolving import contestants, with_loss


@dataclass(frozen=True)
class TensorPlan(Plan):
    """The `tensors` are in the dtypes that the network and the loss take."""

    tensors: Tensors
    scorer: TensorScorer

    @classmethod
    def of(cls, settings: Settings, source: Any) -> Self:
        """Read the tensors, and try the network on a few rows."""
        if settings.model.builder is None:
            raise InputError("tensors that are no table need model=, a function that builds yours")
        if settings.model.ramps or settings.data != Settings.of({}).data or settings.target:
            raise InputError("tensors are taken as they are, so settings for columns do not apply")
        has_own_loss = settings.loss.function is not None
        tensors = Tensors.of(source, settings.task, settings.sample_weight, has_own_loss)
        settings = with_loss(_resolved(settings, tensors), tensors.task)
        algorithms = contestants(settings)
        recipe, widths = recipe_of(settings, algorithms, None), _widths(tensors)
        x = _as_numbers(tensors.x, settings) if tensors.x.dtype.kind == "f" else tensors.x
        trial_x = torch.tensor(x[:TRIAL_ROWS])

        def network() -> nn.Module:
            return starting_network(recipe, seed_of(settings, 0), *widths, trial_x)

        scorer = _scorer(settings, tensors, traits_of(network(), trial_x).output_shape)
        y = tensors.y if scorer.class_axis else _as_numbers(tensors.y, settings)
        if tensors.task == "classification" and settings.loss.function is None:
            heads = [prod(scorer.shape)] if scorer.class_axis else [1] * y[0].size
            recipe = recipe_of(settings, algorithms, heads)
            check_last_layer(network(), trial_x, heads, recipe.loss.name)
        weights = None if tensors.weights is None else tensors.weights[:TRIAL_ROWS]
        objective = tried_objective(
            network(), recipe, trial_x, torch.tensor(y[:TRIAL_ROWS]), weights
        )
        if settings.loss.function is not None:
            loss = settings.loss
            if scorer.class_axis is None:
                trial_y = torch.tensor(y[:TRIAL_ROWS])
                loss = with_meaning(loss, network(), trial_x, trial_y, scorer.classifies)
            if scorer.classifies and ends_in_chances(network(), trial_x):
                loss = loss.model_copy(update={"takes_logits": False})
            settings = settings.changed(loss=loss)
            scorer = replace(scorer, are_logits=loss.gives_logits)
        sizes = tuple(map(len, vars(_split(settings, tensors, 0)).values()))
        parts = settings, recipe, algorithms, network(), widths, sizes, objective
        return cls(*parts, [], replace(tensors, x=x, y=y), scorer)

    def repeat(self, number: int, folder: Path | None = None) -> RepeatData:
        def stored(name: str, values: np.ndarray) -> Stored:
            if folder is None:
                return values
            np.save(path := folder / f"{number}-{name}.npy", values)
            return path

        x, y, weights = self.tensors.x, self.tensors.y, self.tensors.weights
        training, selection, test = (
            Part(stored(f"x{n}", x[rows]), stored(f"y{n}", y[rows]), Part.some(weights, rows))
            for n, rows in vars(_split(self.settings, self.tensors, number)).items()
        )
        seed = seed_of(self.settings, number)
        return RepeatData(number, seed, training, selection, test, self.scorer, self.widths)

    def describe(self) -> dict[str, Any]:
        tensors = self.tensors
        return {
            "kind": "tensors",
            "hash": tensors.digest,
            "task": tensors.task,
            "rows": tensors.rows,
            "shapes": [list(tensors.x.shape[1:]), list(tensors.y.shape[1:])],
        }

    @property
    def repeat_bytes(self) -> int:
        return self.tensors.x.nbytes + self.tensors.y.nbytes


def _resolved(settings: Settings, tensors: Tensors) -> Settings:
    split, penalty = settings.split, settings.regularization
    floats = [each.dtype for each in (tensors.x, tensors.y) if each.dtype.kind == "f"]
    return settings.changed(
        dataset=None,
        dtype="float64" if floats[:1] == [np.float64] else settings.dtype,
        split=split.model_copy(update={"method": "random"}) if split.method == "auto" else split,
        regularization=Regularization(name="none") if penalty.name == "auto" else penalty,
    )


def _split(settings: Settings, tensors: Tensors, repeat: int) -> Split:
    classes = tensors.y.astype(int) if tensors.task == "classification" else tensors.y
    return split_rows(replace(tensors, y=classes), settings.split, settings.seed, repeat)


def _as_numbers(values: np.ndarray, settings: Settings) -> np.ndarray:
    return values.astype(settings.dtype, copy=False)


def _widths(tensors: Tensors) -> tuple[int, int]:
    """For a builder that asks: as for a table, two classes take one output."""
    classes = int(tensors.y.max()) + 1 if tensors.task == "classification" else 1
    return tensors.x[0].size, classes if classes > 2 else tensors.y[0].size


def _scorer(settings: Settings, tensors: Tensors, shape: tuple[int, ...]) -> TensorScorer:
    """Find where the outputs, of this shape for each row, have their classes."""
    places, axis = tensors.y.shape[1:], None
    classes = int(tensors.y.max()) + 1 if tensors.task == "classification" else 0
    if prod(shape) != prod(places) or classes > 2:
        axis = 1 if shape[1:] == places else -1 if shape[:-1] == places else None
        if not classes or axis is None or (shape or (1,))[min(axis, 0)] < classes:
            wanted = f"{classes} classes" if classes else f"the shape {places}"
            hint = "; for numbers, give task='regression'" * bool(classes)
            raise InputError(f"the model gives {shape} for each row, but y has {wanted}{hint}")
        if places and settings.loss.function is None:
            raise InputError("with a class for each position of a row, give a loss of your own")
    return TensorScorer(settings.epr, shape, bool(classes), axis, settings.loss.gives_logits)
