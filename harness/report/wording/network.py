"""A study's task and network in words."""

from collections.abc import Mapping
from typing import Any

from harness.common.user_code import plain
from harness.report.wording.phrases import counted, listed
from harness.settings.study import Settings

_LOSSES = {
    "mse": "mean squared error",
    "sse": "summed squared error",
    "nse": "normalized squared error",
    "weighted": "class-weighted squared error",
    "minkowski": "Minkowski error",
    "cross_entropy": "cross-entropy",
}


def opening_lines(settings: Settings, environment: Mapping[str, Any]) -> list[str]:
    """What is about to be compared on."""
    lines = [problem_text(settings, environment)]
    if choice := environment.get("choice"):
        count = len(choice["candidates"])
        lines.append(
            f"That network did best of {count} in cross-validation; model.hidden names your own."
        )
    return lines


def problem_text(settings: Settings, environment: Mapping[str, Any]) -> str:
    """The task, the rows and the network in one sentence."""
    data = environment["data"]
    if kind_of(environment) == "problem":
        count = data["residuals"]
        target = "a loss of its own" if count is None else counted(count, "residual")
        return f"A problem with {target}, and {network_text(settings, environment)}."
    extras = extras_of(settings.model.ramps, settings.regularization.name)
    parts = [network_text(settings, environment), *extras, loss_text(settings)]
    if kind_of(environment) == "tensors":
        shape = " x ".join(map(str, data["shapes"][0])) or "1"
        rows = f"{counted(data['rows'], 'example')} of size {shape}"
        return f"{data['task'].capitalize()} of {rows}, with {listed(parts)}."
    return (
        f"{data['task'].capitalize()} of {listed(data['targets'])} on "
        f"{counted(data['rows'], 'row')}, with {listed(parts)}."
    )


def network_text(settings: Settings, environment: Mapping[str, Any]) -> str:
    """Such as `a 10-20-1 tanh network (241 parameters)`."""
    model, network = settings.model, environment["network"]
    size = counted(network["parameters"], "parameter")
    if settings.problem:
        return f"a network of {size} in {settings.dtype}"
    shape = "-".join(map(str, [network["inputs"], *(model.hidden or ()), network["outputs"]]))
    kind = f"a {shape} {model.activation if model.hidden else 'linear'} network"
    return f"{plain(model.builder) if model.builder else kind} ({size})"


def loss_text(settings: Settings) -> str:
    """Such as `the mse loss`."""
    loss = settings.loss
    own = "a loss of your own" if loss.function is not None else f"the {_LOSSES[loss.name]} loss"
    return own + " on weighted rows" * (settings.sample_weight is not None)


def kind_of(environment: Mapping[str, Any]) -> str:
    """What a study trained on: a table, tensors or a problem."""
    return environment["data"].get("kind", "table")


def extras_of(ramps: int | None, penalty: str) -> list[str]:
    """What a network has beside its layers."""
    return ["piecewise-linear inputs"] * bool(ramps) + [f"an {penalty.upper()} penalty"] * (
        penalty != "none"
    )
