"""A trained network's weights, outputs and class probabilities, as arrays."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from harness.data.encode.heads import by_head, with_both_classes
from harness.settings.loss import LOGIT_LOSSES

_CHUNK_ROWS = 8192
SOFTMAX_TRACE = 1e-12


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    """A copy of the parameters and buffers."""
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def set_weights(network: nn.Module, weights: dict[str, np.ndarray]) -> None:
    """Load what `weights_of` gave."""
    network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})


@torch.no_grad()
def outputs_of(network: nn.Module, inputs: torch.Tensor) -> np.ndarray:
    """Rows x outputs in double precision, with the network in evaluation mode."""
    network.eval()
    device = next(network.parameters()).device
    # Copies, because a module may write to its inputs.
    parts = (part.to(device, copy=True) for part in inputs.split(_CHUNK_ROWS))
    chunks = [network(part).reshape(len(part), -1) for part in parts]
    return torch.cat(chunks).cpu().double().numpy()


def values_of(
    network: nn.Module, inputs: np.ndarray, heads: Sequence[int], loss: str
) -> np.ndarray:
    """Standardized targets, or with `heads` the class probabilities."""
    outputs = outputs_of(network, torch.from_numpy(inputs))
    return probabilities_of(outputs, heads, loss in LOGIT_LOSSES) if heads else outputs


def class_chances(outputs: np.ndarray, class_axis: int | None, are_logits: bool) -> np.ndarray:
    """With the classes on the last axis. Without a `class_axis`, each output is a choice of two."""
    if class_axis is None:
        outputs = outputs.reshape(-1, 1) if outputs.size == len(outputs) else outputs[..., None]
    outputs = np.moveaxis(outputs, class_axis or -1, -1)
    flat = outputs.reshape(-1, outputs.shape[-1])
    chances = with_both_classes(probabilities_of(flat, flat.shape[1:], are_logits))
    return chances.reshape(*outputs.shape[:-1], -1)


def probabilities_of(outputs: np.ndarray, heads: Sequence[int], are_logits: bool) -> np.ndarray:
    """Class probabilities from logits, or from outputs that were fitted to 0 and 1."""
    parts = []
    for head in map(torch.from_numpy, by_head(outputs, heads)):
        binary = head.shape[1] == 1
        chances = head.sigmoid() if binary else head.softmax(1)
        if not are_logits:
            # The trace of softmax keeps the classes' order where clipping would make ties.
            chances = head.clamp(0, 1) if binary else head.clamp_min(0) + SOFTMAX_TRACE * chances
        parts.append(chances if binary else chances / chances.sum(1, keepdim=True))
    return torch.cat(parts, dim=1).numpy()
