"""The model of a study of tensors or of a problem: one network, with no preprocessing."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import torch
from torch import Tensor, nn

from harness.common.errors import InputError
from harness.model.files import write_model
from harness.model.outputs import class_chances, outputs_of
from harness.settings.loss import LOGIT_LOSSES


@dataclass(frozen=True, repr=False, eq=False)
class TensorModel:
    """`network` is the user's own module, trained."""

    network: nn.Module
    origin: dict[str, Any]
    card: dict[str, Any] | None

    def __repr__(self) -> str:
        return f"<TensorModel: one network, trained by {self.origin['algorithm']}>"

    def predict(self, x: Any, probabilities: bool = False) -> Tensor:
        """The outputs; or for classes their numbers, or their chances on the last axis."""
        weight, x = next(self.network.parameters()), torch.as_tensor(x)
        x = x.to(weight.dtype) if x.is_floating_point() else x
        with torch.no_grad():
            shape = self.network.eval()(x[:1].to(weight.device, copy=True)).shape[1:]
        outputs = outputs_of(self.network, x).reshape(len(x), *shape)
        if not self.origin.get("classifies"):
            if probabilities:
                raise InputError("only classes have probabilities")
            return torch.from_numpy(outputs).to(weight.dtype)
        are_logits = self.origin["loss"] in LOGIT_LOSSES
        chances = torch.from_numpy(class_chances(outputs, self.origin["class_axis"], are_logits))
        return chances.to(weight.dtype) if probabilities else chances.argmax(-1)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model's files into `folder`, in place of a model of trainpick's only."""
        write_model(folder, self.network, self.origin, self.card, {"preprocessing": None})
