"""Several networks as one."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Average(nn.Module):
    """The mean of its members' outputs: of standardized targets, or of logits."""

    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, inputs: Tensor) -> Tensor:
        # Copies, because a module may write to its inputs.
        return torch.stack([member(inputs.clone()) for member in self.members]).mean(0)


def averaged(networks: Sequence[nn.Module]) -> nn.Module:
    """One network stays what it is."""
    return (networks[0] if len(networks) == 1 else Average(networks)).eval()


def members_of(network: nn.Module) -> list[nn.Module]:
    """What `averaged` was given."""
    return list(network.members) if isinstance(network, Average) else [network]
