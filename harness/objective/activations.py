"""The activations that have a closed form here, each with its derivative."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from harness.objective.program import Program

Step = Callable[[Program, Tensor, Tensor], None]  # (program, values, out); out may be values
aten = torch.ops.aten


@dataclass(frozen=True)
class Activation:
    """`slope` reads the activation's outputs, or its inputs if it `needs_input`."""

    apply: Step
    slope: Step
    needs_input: bool = False


def _kernel(operation: Callable[..., object], *settings: float) -> Step:
    return lambda program, values, out: program.then(partial(operation, values, *settings, out=out))


def _autograd_slope(backward: Callable[..., object], *settings: float) -> Step:
    """The slope from the kernel that autograd uses, fed a gradient of one."""

    def slope(program: Program, inputs: Tensor, out: Tensor) -> None:
        ones = inputs.new_ones(()).expand_as(inputs)
        program.then(partial(backward, ones, inputs, *settings, grad_input=out))

    return slope


def _tanh(program: Program, inputs: Tensor, out: Tensor) -> None:
    program.emit(torch.tanh, inputs, out=out)


def _tanh_slope(program: Program, outputs: Tensor, out: Tensor) -> None:
    program.emit(torch.mul, outputs, outputs, out=out)
    program.emit(torch.sub, 1.0, out, out=out)


def _sigmoid_slope(program: Program, outputs: Tensor, out: Tensor) -> None:
    program.then(partial(torch.addcmul, outputs, outputs, outputs, value=-1, out=out))


def _leaky_relu(leak: float) -> Activation:
    def slope(program: Program, outputs: Tensor, out: Tensor) -> None:
        program.emit(torch.sign, outputs, out=out)
        program.then(partial(out.clamp_min_, leak))

    return Activation(_kernel(aten.leaky_relu.out, leak), slope)


def _elu_slope(program: Program, outputs: Tensor, out: Tensor) -> None:
    program.then(partial(torch.clamp_max, outputs, 0, out=out))
    program.emit(torch.add, out, 1.0, out=out)


def _softsign(program: Program, inputs: Tensor, out: Tensor) -> None:
    program.emit(torch.abs, inputs, out=out)
    program.emit(torch.add, out, 1.0, out=out)
    program.emit(torch.div, inputs, out, out=out)


def _softsign_slope(program: Program, inputs: Tensor, out: Tensor) -> None:
    program.emit(torch.abs, inputs, out=out)
    program.emit(torch.add, out, 1.0, out=out)
    program.emit(torch.div, 1.0, out, out=out)
    program.emit(torch.mul, out, out, out=out)


def closed_form_of(module: nn.Module) -> Activation | None:
    """The closed form of an activation module, if there is one. A subclass may do anything."""
    if type(module) is nn.Tanh:
        return Activation(_tanh, _tanh_slope)
    if type(module) is nn.Sigmoid:
        return Activation(_kernel(torch.sigmoid), _sigmoid_slope)
    if type(module) is nn.ReLU:
        return Activation(_kernel(torch.clamp_min, 0), _kernel(torch.sign))
    if type(module) is nn.LeakyReLU and 0 < module.negative_slope < 1:
        return _leaky_relu(module.negative_slope)
    if type(module) is nn.ELU and module.alpha == 1:
        return Activation(_kernel(aten.elu.out), _elu_slope)
    if type(module) is nn.Softsign:
        return Activation(_softsign, _softsign_slope, needs_input=True)
    if type(module) is nn.Softplus:
        shape = module.beta, module.threshold
        slope = _autograd_slope(aten.softplus_backward.grad_input, *shape)
        return Activation(_kernel(aten.softplus.out, *shape), slope, needs_input=True)
    if type(module) is nn.SiLU:
        slope = _autograd_slope(aten.silu_backward.grad_input)
        return Activation(_kernel(aten.silu.out), slope, needs_input=True)
    if type(module) is nn.GELU and module.approximate == "none":
        slope = _autograd_slope(aten.gelu_backward.grad_input)
        return Activation(_kernel(aten.gelu.out), slope, needs_input=True)
    return None
