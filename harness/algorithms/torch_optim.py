"""Any optimizer with the interface of `torch.optim`."""

from collections.abc import Callable, Iterator
from inspect import Parameter, signature
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor

from harness.algorithms.base import Algorithm
from harness.common.errors import InputError, unknown
from harness.objective.autograd.network import AnyModule
from harness.objective.protocol import Objective


class TorchOptimizer(Algorithm):
    """Runs `optimizer(parameters, **settings)`; a `batch_size` of None means all the rows."""

    optimizer: Callable[..., Any]
    settings: dict[str, Any]
    batch_size: PositiveInt | None

    @classmethod
    def around(cls, optimizer: Callable[..., Any], given: dict[str, Any], key: str) -> Algorithm:
        """Check the user's settings; `learning_rate` may stand for `lr`."""
        settings = {"lr" if name == "learning_rate" else name: v for name, v in given.items()}
        # Line searches and Rprop's signs would be upset by batches.
        whole = _needs_closure(optimizer) or optimizer is torch.optim.Rprop
        batch_size = settings.pop("batch_size", None if whole else 32)
        accepted = signature(optimizer).parameters
        if all(each.kind is not Parameter.VAR_KEYWORD for each in accepted.values()):
            for name in settings.keys() - accepted.keys():
                raise InputError(f"{key}: {unknown('setting', name, [*accepted, 'batch_size'])}")
        if batch_size is not None and _needs_closure(optimizer):
            raise InputError(f"{key}: this optimizer needs a closure, so it takes no batch_size")
        fields = {"optimizer": optimizer, "settings": settings, "batch_size": batch_size}
        try:
            optimizer([torch.zeros(2, 2, device="cpu", requires_grad=True)], **settings)
        except (TypeError, ValueError) as error:
            raise InputError(f"{key}: {error}") from None
        return cls.checked(fields, key)

    def default_search(self) -> dict[str, list[Any]]:
        """Learning rates around its default, so that it is tuned as much as SGD and Adam are."""
        rate = signature(self.optimizer).parameters.get("lr")
        if rate is None or "lr" in self.settings or _needs_closure(self.optimizer):
            return {}
        usual = rate.default if isinstance(rate.default, float) else 1e-3
        return {"lr": [float(f"{usual * factor:.3g}") for factor in (0.3, 1, 3, 10, 30, 100)]}

    def epochs(self, objective: Objective) -> Iterator[float]:
        network = getattr(objective, "network", None)
        assert isinstance(network, AnyModule)
        optimizer = self.optimizer(list(network.trainable.values()), **self.settings)

        # An optimizer may clear the gradients, or give the weights new tensors.
        def step(*closure: Callable[[], object]) -> None:
            optimizer.step(*closure)
            network.attach()

        def closure() -> Tensor:
            with torch.no_grad():
                network.attach()
                return objective.parameters.new_tensor(objective.evaluate())

        if self.batch_size is not None:
            while True:
                yield objective.minibatch_epoch(self.batch_size, self, step)
        elif _needs_closure(optimizer):
            before = torch.full_like(objective.parameters, torch.nan)
            while not torch.equal(before, objective.parameters):
                before.copy_(objective.parameters)
                step(closure)
                yield objective.value()
        else:
            objective.evaluate()
            while True:
                step()
                yield objective.evaluate()

    def update(self, state: Callable[[], None], parameters: Tensor, gradient: Tensor) -> None:
        """The optimizer keeps its own state, so ours is just its step."""
        state()

    def uses_batches(self) -> bool:
        return self.batch_size is not None

    def needs_autograd(self) -> bool:
        return True


def _needs_closure(optimizer: Any) -> bool:
    closure = hasattr(optimizer, "step") and signature(optimizer.step).parameters.get("closure")
    return isinstance(closure, Parameter) and closure.default is Parameter.empty
