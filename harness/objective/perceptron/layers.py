"""Recognizing a module as a plain perceptron."""

from collections.abc import Iterator

from torch import nn

from harness.objective.perceptron.activations import IDENTITY, Activation, closed_form_of

Layers = list[tuple[nn.Linear, Activation]]


def layers_of(model: nn.Module) -> Layers | None:
    """Each `Linear` with the activation after it; anything unusual is left to autograd."""
    weights = [weight for _, weight in model.named_parameters(remove_duplicate=False)]
    if len(set(weights)) < len(weights) or not all(weight.requires_grad for weight in weights):
        return None
    if any(_is_customized(module) for module in model.modules()):
        return None
    layers: Layers = []
    for module in _leaves(model):
        if type(module) is nn.Linear:
            layers.append((module, IDENTITY))
        elif type(module) is nn.Identity or (type(module) is nn.Dropout and module.p == 0):
            continue
        elif layers and layers[-1][1] is IDENTITY and (activation := closed_form_of(module)):
            layers[-1] = layers[-1][0], activation
        else:
            return None
    return layers or None


def _leaves(module: nn.Module) -> Iterator[nn.Module]:
    if isinstance(module, nn.Sequential) and type(module).forward is nn.Sequential.forward:
        for child in module:
            yield from _leaves(child)
    else:
        yield module


def _is_customized(module: nn.Module) -> bool:
    hooks = (
        module._forward_hooks,
        module._forward_pre_hooks,
        module._backward_hooks,
        module._backward_pre_hooks,
        *(weight._backward_hooks for weight in module.parameters(recurse=False)),
    )
    return any(hooks) or "forward" in vars(module)
