"""Building a study's network, and describing one so that it can be rebuilt without its code."""

import json
from collections import OrderedDict
from collections.abc import Mapping
from inspect import Parameter, signature
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from harness.common.errors import InputError
from harness.common.user_code import instantiate, locate
from harness.settings.groups import ACTIVATIONS, ModelSettings

# The only classes that a stored model can name: their arguments are plain attributes.
_DESCRIBABLE = {
    name: getattr(nn, name)
    for name in (
        *ACTIVATIONS.values(),
        *("Linear", "Identity", "Dropout", "BatchNorm1d", "BatchNorm2d", "LayerNorm"),
        *("Flatten", "Unflatten", "Conv1d", "Conv2d", "MaxPool1d", "MaxPool2d"),
        *("AvgPool1d", "AvgPool2d", "AdaptiveAvgPool1d", "AdaptiveAvgPool2d"),
    )
}


def build_network(
    settings: ModelSettings,
    inputs: int,
    outputs: int,
    dtype: torch.dtype = torch.float32,
    sample: torch.Tensor | None = None,
) -> nn.Module:
    """A new network on the CPU, so that every device starts from the same weights."""
    with torch.device("cpu"):
        if settings.builder is None:
            return _perceptron(settings, inputs, outputs).to(dtype)
        network = call_builder(settings.builder, settings.arguments(), inputs, outputs).to(dtype)
        if any(nn.parameter.is_lazy(weight) for weight in network.parameters()):
            shape = (2, inputs) if sample is None else (2, *sample.shape[1:])
            network(torch.zeros(shape, dtype=dtype if sample is None else sample.dtype))
        return network


def call_builder(target: Any, arguments: Mapping[str, Any], inputs: int, outputs: int) -> nn.Module:
    """Call the user's function or class, with the table's widths if it asks for them."""
    builder = locate(target, "model._target_")
    parameters = [
        parameter
        for parameter in signature(builder).parameters.values()
        if parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    ]
    wanted = [each for each in parameters[:2] if each.name not in arguments]
    asks = wanted and (wanted[0].default is Parameter.empty or wanted[0].name == "inputs")
    widths = (inputs, outputs)[: len(wanted)] if asks and "_args_" not in arguments else ()
    try:
        network = instantiate({"_target_": builder, "_args_": widths, **arguments}, "model")
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"building the model failed: {type(error).__name__}: {error}") from error
    if not isinstance(network, nn.Module):
        raise InputError(f"model._target_ must give a torch.nn.Module, not {network!r}")
    return network


def describe(module: nn.Module) -> dict[str, Any] | None:
    """The module as plain data, if it is made of standard layers in sequence."""
    kind = type(module)
    if _is_customized(module):
        return None
    if kind is nn.Sequential:
        layers = {name: layer and describe(layer) for name, layer in module._modules.items()}
        is_plain = all(layers.values()) and not (module._parameters or module._buffers)
        return {"type": "Sequential", "layers": layers} if is_plain else None
    if _DESCRIBABLE.get(kind.__name__) is not kind:
        return None
    names = [name for name in signature(kind).parameters if hasattr(module, name)]
    arguments = {name: getattr(module, name) for name in names}
    if "bias" in arguments:
        arguments["bias"] = arguments["bias"] is not None
    return {"type": kind.__name__, "arguments": json.loads(json.dumps(arguments))}


def rebuild(description: Mapping[str, Any]) -> nn.Module:
    """The module that `describe` described, with new weights."""
    if description["type"] == "Sequential":
        layers = description["layers"].items()
        return nn.Sequential(OrderedDict((name, rebuild(layer)) for name, layer in layers))
    return _DESCRIBABLE[description["type"]](**description["arguments"])


def _is_customized(module: nn.Module) -> bool:
    """Whether a hook or a replaced method may make it compute other than its class does."""
    if module._forward_hooks or module._forward_pre_hooks or module._state_dict_hooks:
        return True
    return any(callable(getattr(type(module), name, None)) for name in vars(module))


def _perceptron(settings: ModelSettings, inputs: int, outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    for widths in pairwise([inputs, *(settings.hidden or ()), outputs]):
        linear = nn.Linear(*widths)
        if settings.init == "glorot":
            nn.init.xavier_uniform_(linear.weight)
        elif settings.init == "uniform":
            for weight in linear.parameters():
                nn.init.uniform_(weight, -1, 1)
        layers += [linear, getattr(nn, ACTIVATIONS[str(settings.activation)])()]
    return nn.Sequential(*layers[:-1])
