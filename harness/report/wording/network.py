"""A study's task and network in words."""

from collections.abc import Mapping
from typing import Any

from harness.common.user_code import plain
from harness.report.wording.phrases import counted, listed
from harness.settings.study import Settings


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
    extras = extras_of(settings.model.ramps, settings.regularization.name)
    parts = [network_text(settings, environment), *extras, f"the {settings.loss.name} loss"]
    return (
        f"{data['task'].capitalize()} of {listed(data['targets'])} on "
        f"{counted(data['rows'], 'row')}, with {listed(parts)}."
    )


def network_text(settings: Settings, environment: Mapping[str, Any]) -> str:
    """Such as `a 10-20-1 tanh network (241 parameters)`."""
    model, network = settings.model, environment["network"]
    shape = "-".join(map(str, [network["inputs"], *(model.hidden or ()), network["outputs"]]))
    kind = f"a {shape} {model.activation if model.hidden else 'linear'} network"
    size = counted(network["parameters"], "parameter")
    return f"{plain(model.builder) if model.builder else kind} ({size})"


def extras_of(ramps: int | None, penalty: str) -> list[str]:
    """What a network has beside its layers."""
    return ["piecewise-linear inputs"] * bool(ramps) + [f"an {penalty.upper()} penalty"] * (
        penalty != "none"
    )
