"""Any optimizer with the interface of `torch.optim`."""

from collections.abc import Callable, Iterator
from inspect import Parameter, signature
from math import nan
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor

from harness.algorithms.base import Algorithm, CompletedError
from harness.algorithms.foreign import Schedulers, build_optimizers, takes_model, usual_groups
from harness.common.errors import InputError, unknown
from harness.objective.autograd.weights import ModuleWeights
from harness.objective.protocol import Objective


class TorchOptimizer(Algorithm):
    """Runs `optimizer(parameters, **settings)`; a `batch_size` of None means all the rows."""

    optimizer: Callable[..., Any]
    settings: dict[str, Any]
    batch_size: PositiveInt | None
    groups: list[dict[str, Any]] | None = None
    scheduler: Any = None

    @classmethod
    def around(cls, optimizer: Callable[..., Any], given: dict[str, Any], key: str) -> Algorithm:
        """Check the user's settings; `learning_rate` may stand for `lr`."""
        settings = {"lr" if name == "learning_rate" else name: v for name, v in given.items()}
        # Line searches and Rprop's signs would be upset by batches.
        whole = _needs_closure(optimizer) or optimizer is torch.optim.Rprop
        fields = {"optimizer": optimizer, "batch_size": None if whole else 32}
        fields |= {name: settings.pop(name) for name in _OURS if name in settings}
        accepted = signature(optimizer).parameters
        if all(each.kind is not Parameter.VAR_KEYWORD for each in accepted.values()):
            for name in settings.keys() - accepted.keys():
                raise InputError(f"{key}: {unknown('setting', name, [*accepted, *_OURS])}")
        if fields["batch_size"] is not None and _needs_closure(optimizer):
            raise InputError(f"{key}: this optimizer needs a closure, so it takes no batch_size")
        algorithm = cls.checked(fields | {"settings": settings}, key)
        if not (algorithm.groups or takes_model(optimizer)):
            try:
                trial = optimizer([torch.zeros(2, 2, device="cpu", requires_grad=True)], **settings)
                Schedulers(algorithm.scheduler, [trial])
            except (TypeError, ValueError) as error:
                raise InputError(f"{key}: {error}") from None
        return algorithm

    def default_search(self) -> dict[str, list[Any]]:
        """Learning rates around its default, so that it is tuned as much as SGD and Adam are."""
        rate = signature(self.optimizer).parameters.get("lr")
        if rate is None or "lr" in self.settings or _needs_closure(self.optimizer):
            return {}
        usual = rate.default if isinstance(rate.default, float) else 1e-3
        return {"lr": [float(f"{usual * factor:.3g}") for factor in (0.3, 1, 3, 10, 30, 100)]}

    def epochs(self, objective: Objective) -> Iterator[float]:
        run = _Run(self, objective)
        while not run.schedulers.are_spent:
            run.switch("train")
            if (loss := run.epoch()) is None:
                return
            run.schedulers.step("epoch", loss)
            # A schedule-free optimizer is to be scored at other weights than it steps from.
            is_elsewhere = run.switch("eval")
            yield objective.value() if is_elsewhere and self.batch_size is None else loss
        raise CompletedError

    def update(self, state: "_Run", parameters: Tensor, gradient: Tensor) -> None:
        """The optimizer keeps its own state, so ours is just its step."""
        state.step()

    def uses_batches(self) -> bool:
        return self.batch_size is not None

    def needs_autograd(self) -> bool:
        return True


_OURS = ("batch_size", "groups", "scheduler")


class _Run:
    """The optimizers of one training."""

    def __init__(self, algorithm: TorchOptimizer, objective: Objective) -> None:
        network = getattr(objective, "network", None)
        assert isinstance(network, ModuleWeights)
        self._algorithm, self._objective, self._network = algorithm, objective, network
        optimizer, settings = algorithm.optimizer, algorithm.settings
        groups = algorithm.groups or usual_groups(optimizer, settings)
        self._optimizers = build_optimizers(optimizer, settings, groups, network.model)
        self._wants_closure = [_needs_closure(each) for each in self._optimizers]
        self.schedulers = Schedulers(algorithm.scheduler, self._optimizers)
        self._has_gradient = False

    def epoch(self) -> float | None:
        """The loss after it, or over its batches; None if a line search has come to rest."""
        objective, size = self._objective, self._algorithm.batch_size
        if any(self._wants_closure):
            before = objective.parameters.clone()
            self.step()
            return None if torch.equal(before, objective.parameters) else objective.value()
        if size is not None:
            return objective.minibatch_epoch(size, self._algorithm, self)
        if not self._has_gradient:
            objective.evaluate()
        self.step()
        self._has_gradient = True
        return objective.evaluate()

    def step(self) -> None:
        for optimizer, wants_closure in zip(self._optimizers, self._wants_closure, strict=True):
            optimizer.step(self._closure) if wants_closure else optimizer.step()
        self._network.attach()  # an optimizer may clear the gradients, or replace the weights
        self.schedulers.step("batch", nan)

    def switch(self, mode: str) -> bool:
        """Call `train` or `eval` on the optimizers that have them, and say whether any has."""
        switches = [getattr(each, mode) for each in self._optimizers if hasattr(each, mode)]
        for switch in switches:
            switch()
            self._network.attach()
        return bool(switches)

    @torch.no_grad()
    def _closure(self) -> Tensor:
        self._network.attach()
        return self._objective.parameters.new_tensor(self._objective.evaluate())


def _needs_closure(optimizer: Any) -> bool:
    closure = hasattr(optimizer, "step") and signature(optimizer.step).parameters.get("closure")
    return isinstance(closure, Parameter) and closure.default is Parameter.empty
