"""What a few rows tell about a module."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from harness.common.errors import InputError
from harness.objective.autograd.modes import Modes, forked_random
from harness.objective.network import Mode


class UnsuitedRowsError(InputError):
    """The module fails on the rows that it is given."""


class Traits(NamedTuple):
    """Sizes are for one row."""

    output_shape: tuple[int, ...]
    activations: int
    operations: int


def traits_of(model: nn.Module, sample: Tensor) -> Traits:
    """Run the sample's rows, and refuse a module that does not take them or return rows."""
    rows, activations, operations = len(sample), sample[0].numel(), 0

    def count(module: nn.Module, _: object, result: object) -> None:
        nonlocal activations, operations
        if isinstance(result, Tensor):
            activations += result.numel() // rows
            if isinstance(weight := getattr(module, "weight", None), Tensor) and weight.ndim:
                operations += 2 * weight[0].numel() * result.numel() // rows

    parts = [part for part in model.modules() if not isinstance(part, torch.jit.ScriptModule)]
    hooks = [part.register_forward_hook(count) for part in parts]
    modes = Modes(model)
    modes.enter(Mode.PREDICT)
    try:
        outputs = model(sample.clone())
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, IndexError) as error:
        shape, cause = tuple(sample.shape[1:]), str(error).splitlines()[0]
        raise UnsuitedRowsError(f"the model cannot take rows of shape {shape}: {cause}") from error
    finally:
        modes.restore()
        for hook in hooks:
            hook.remove()
    if not isinstance(outputs, Tensor) or (rows > 1 and outputs.shape[:1] != (rows,)):
        raise InputError("the model must return one tensor, with a row for each input row")
    shape = outputs.shape[1:] if outputs.shape[:1] == (rows,) else outputs.shape
    return Traits(tuple(shape), activations, operations)


def is_always_random(predict: Callable[[], object], device: torch.device) -> bool:
    """Whether it draws random numbers even in evaluation mode."""
    before, on_cpu = _random_state(device), torch.get_rng_state()
    predict()
    # Put back only after draws, since other threads may be drawing too.
    if torch.equal(before, _random_state(device)) and torch.equal(on_cpu, torch.get_rng_state()):
        return False
    torch.set_rng_state(on_cpu)
    if device.type == "cuda":
        torch.cuda.set_rng_state(before, device)
    return True


def self_updating_buffer(
    model: nn.Module, modes: Modes, trial: Callable[[], Tensor], device: torch.device
) -> str | None:
    """A buffer that training mode alone keeps up, and that the outputs depend on."""
    of_norms = {id(buffer) for norm in modes.norms for buffer in norm.buffers()}
    own = {name: each for name, each in model.named_buffers() if id(each) not in of_norms}
    if not own:
        return None
    saved = {name: buffer.clone() for name, buffer in own.items()}

    def outputs(mode: Mode) -> Tensor:
        modes.enter(mode)
        for norm in modes.norms:
            norm.training = False
        with forked_random(device):
            return trial()

    before, _, after = map(outputs, (Mode.PREDICT, Mode.MINI_BATCH, Mode.PREDICT))
    changed = [name for name, buffer in own.items() if not torch.equal(buffer, saved[name])]
    for name in changed:
        own[name].copy_(saved[name])
    return changed[0] if changed and not torch.equal(before, after) else None


def _random_state(device: torch.device) -> Tensor:
    return torch.cuda.get_rng_state(device) if device.type == "cuda" else torch.get_rng_state()
