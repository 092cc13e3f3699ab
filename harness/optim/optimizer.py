"""A `Stepwise` algorithm behind the interface of `torch.optim`."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from math import isfinite
from typing import Any, ClassVar

import torch
from torch import Tensor

from harness.algorithms.base import Resumable
from harness.common.errors import InputError
from harness.optim.closure import ClosureObjective
from harness.replay.hazards import tensors_in
from harness.training.capacity import require_room, state_bytes
from harness.training.checks import check_parameters

_KEY = "memory"  # beside torch's own, which would cast every tensor to the parameters' dtype


class FullBatchOptimizer(torch.optim.Optimizer):
    """`step(closure)` makes `max_iter` iterations, and returns the loss from before them.

    Between steps, the closure and the parameters may change: what was learnt of the curvature is
    kept. Within a step, the closure must be a fixed function of the parameters.
    """

    algorithm: ClassVar[type[Resumable]]
    _state: Any  # the algorithm's; None before the first step

    def __init__(self, params: Iterable[Any], max_iter: int = 1, **settings: Any) -> None:
        if not isinstance(max_iter, int) or max_iter < 1:
            raise InputError(f"max_iter: should be a whole number from 1, not {max_iter!r}")
        chosen = self.algorithm.checked(settings, type(self).__name__)
        super().__init__(params, {"max_iter": max_iter, **chosen.model_dump()})
        self._forget()

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        if self.param_groups:
            raise InputError(f"{type(self).__name__} takes one group of parameters")
        super().add_param_group(param_group)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any]) -> Tensor:  # type: ignore[override]
        """The closure is as for `torch.optim.LBFGS`: it calls `backward` and returns the loss."""
        if self._objective and self._kinds() != self._set_up_for:
            self._forget()  # what was learnt is of other parameters
        objective: Any = self._objective or self._set_up()
        objective.closure = closure
        first = self._resume(objective)
        origin = objective.parameters.clone()
        try:
            for _ in range(self.param_groups[0]["max_iter"]):
                if self._method.step(objective, self._state) is None:
                    break
        except BaseException:
            # It fell in the middle of a trial, which no state describes.
            objective.parameters.copy_(origin)
            self._state = None
            raise
        finally:
            objective.give_weights()
        self._end = objective.parameters.clone(), objective.gradient.clone()
        return objective.parameters.new_tensor(first)

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that the next step depends on, as tensors and numbers."""
        memory = self._loaded
        if self._objective and self._state is not None:
            values = {each.name: getattr(self._state, each.name) for each in fields(self._state)}
            numbers = {name: each for name, each in values.items() if isinstance(each, int | float)}
            memory = {"numbers": numbers, "tensors": [t.clone() for t in self._tensors()]}
        return super().state_dict() | {_KEY: memory}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        groups = state_dict["param_groups"]
        if _KEY not in state_dict or not self.defaults.keys() <= groups[0].keys():
            raise InputError(f"this is not a state of {type(self).__name__}")
        super().load_state_dict({"state": {}, "param_groups": groups})
        self._forget(state_dict[_KEY])

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {_KEY: self.state_dict()[_KEY]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._forget(vars(self).pop(_KEY, None))

    def _forget(self, loaded: dict[str, Any] | None = None) -> None:
        self._objective: ClosureObjective | None = None
        self._state = None
        self._loaded = loaded

    def _kinds(self) -> list[Any]:
        return [(p.requires_grad, p.dtype, p.device) for p in self.param_groups[0]["params"]]

    def _set_up(self) -> ClosureObjective:
        """At the first step, by when the parameters have their device and dtype."""
        (group,) = self.param_groups
        self._set_up_for: list[Any] = self._kinds()
        self._method = self.algorithm.checked({k: group[k] for k in self.algorithm.model_fields})
        weights = check_parameters(group["params"])
        if not self._method.needs_curvature():  # whose size depends on the residuals
            require_room(state_bytes(self._method, weights, 1), weights)
        self._objective = ClosureObjective(weights, self._method.needs_curvature())
        return self._objective

    def _resume(self, objective: Any) -> float:
        """Evaluate the closure as it is now, and bring the state up to that."""
        objective.take_weights()
        state = self._method.start(objective) if self._state is None else self._state
        loss = state.loss if self._state is None else objective.evaluate()
        if not isfinite(loss):
            raise InputError("the closure's loss is not finite at the present parameters")
        if self._state is None:
            self._state, self._end = (
                state,
                (objective.parameters.clone(), objective.gradient.clone()),
            )
            if self._loaded:
                self._restore(self._loaded)
        moved, tilted = objective.parameters - self._end[0], objective.gradient - self._end[1]
        self._method.rebase(state, loss, moved, tilted)
        return loss

    def _restore(self, memory: dict[str, Any]) -> None:
        own = self._tensors()
        if [each.shape for each in own] != [each.shape for each in memory["tensors"]]:
            self._state = None
            raise InputError("the loaded state is of other parameters, or another optimizer")
        for tensor, values in zip(own, memory["tensors"], strict=True):
            tensor.copy_(values)
        for name, number in memory["numbers"].items():
            setattr(self._state, name, number)
        self._loaded = None

    def _tensors(self) -> list[Tensor]:
        assert self._objective is not None
        values = [getattr(self._state, each.name) for each in fields(self._state)]
        return [*tensors_in(values), *self._end, self._objective.start]
