"""Building other people's optimizers and schedulers as their authors intend."""

from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from inspect import signature
from typing import Any

import torch
from torch import Tensor, nn

from harness.common.errors import InputError
from harness.common.user_code import locate

Settings = Mapping[str, Any]
_HIDDEN = "hidden"
_BY_BATCH = (torch.optim.lr_scheduler.OneCycleLR, torch.optim.lr_scheduler.CyclicLR)


def usual_groups(optimizer: Any, settings: Settings) -> list[dict[str, Any]]:
    """Muon is for hidden matrices alone, and leaves the other parameters to AdamW."""
    if optimizer is not torch.optim.Muon:
        return []
    shared = {name: settings[name] for name in settings.keys() & {"lr", "weight_decay"}}
    return [{"match": _HIDDEN}, {"match": "*", "_target_": torch.optim.AdamW, **shared}]


def takes_model(optimizer: Callable[..., Any]) -> bool:
    """Whether it is a function that sorts the module's parameters for itself."""
    return next(iter(signature(optimizer).parameters), "") == "model"


def build_optimizers(
    optimizer: Callable[..., Any], settings: Settings, groups: Sequence[Settings], model: nn.Module
) -> list[Any]:
    """The one asked for, and another for each group with a `_target_` of its own."""
    if takes_model(optimizer):
        return [optimizer(model, **settings)]
    left = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    if not groups:
        return [optimizer(list(left.values()), **settings)]
    own, others = [], []
    for group in groups:
        options = {"lr" if name == "learning_rate" else name: v for name, v in group.items()}
        match, target = options.pop("match", "*"), options.pop("_target_", None)
        weights = [left.pop(name) for name in _matching(match, left, model)]
        if weights and target:
            others.append(locate(target, "groups")(weights, **options))
        elif weights:
            own.append({"params": weights, **options})
        elif match not in ("*", _HIDDEN):
            raise InputError(f"groups: no parameter is left that matches {match!r}")
    own += [{"params": list(left.values())}] if left else []
    return [*([optimizer(own, **settings)] if own else []), *others]


def _matching(match: str, weights: Mapping[str, Tensor], model: nn.Module) -> list[str]:
    """By a pattern for names; or the matrices other than embeddings and the output layer's."""
    if match != _HIDDEN:
        return [name for name in weights if fnmatchcase(name, match)]
    tables = {id(part.weight) for part in model.modules() if isinstance(part, nn.Embedding)}
    matrices = [weight for weight in model.parameters() if weight.ndim == 2]
    hidden = {id(weight) for weight in matrices[:-1] or matrices} - tables
    return [name for name, weight in weights.items() if id(weight) in hidden]


class Schedulers:
    """A scheduler for each optimizer, given as a function of one or as a `_target_` and settings.

    They step after each epoch, or after each batch if they are made for that or `interval` says so.
    """

    def __init__(self, given: Any, optimizers: Sequence[Any]) -> None:
        options = dict(given) if isinstance(given, Mapping) else {"_target_": given}
        interval, target = options.pop("interval", None), options.pop("_target_", None)
        if interval not in (None, "epoch", "batch"):
            raise InputError(f"scheduler.interval: should be epoch or batch, not {interval!r}")
        build = None if given is None else locate(target, "scheduler")
        self._each = [build(optimizer, **options) for optimizer in optimizers] if build else []
        is_by_batch = any(isinstance(each, _BY_BATCH) for each in self._each)
        self._interval = interval or ("batch" if is_by_batch else "epoch")

    @property
    def are_spent(self) -> bool:
        """Whether a schedule of a fixed number of steps has taken them all."""
        return any(
            each.last_epoch >= getattr(each, "total_steps", torch.inf) for each in self._each
        )

    def step(self, interval: str, loss: float) -> None:
        """At the end of a batch or an epoch."""
        for each in self._each if interval == self._interval and not self.are_spent else ():
            watches_loss = isinstance(each, torch.optim.lr_scheduler.ReduceLROnPlateau)
            each.step(loss) if watches_loss else each.step()
