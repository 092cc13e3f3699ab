"""Any `torch.nn.Module` from rows to rows as a `Network`."""

import torch
from torch import Tensor, nn

from harness.objective.autograd.derivatives import Autograd
from harness.objective.autograd.jacobian import Jacobian, places_of
from harness.objective.autograd.probe import traits_of
from harness.objective.autograd.weights import ModuleWeights
from harness.objective.network import Mode, Network, SecondOrder, room_on
from harness.replay.overhead import overhead

# A module may turn out to need eager calls of some 100 us, so its chunks are larger than a
# perceptron's.
_CHUNK_ELEMENTS = 2**19
_LEAST_CHUNK_ROWS = 64
_PROBE_ROWS = 2


class AnyModule(ModuleWeights, Network):
    """Differentiated by autograd."""

    def __init__(self, model: nn.Module, x: Tensor) -> None:
        self._sample = sample = x[:_PROBE_ROWS]
        self._traits = traits_of(model, sample)
        super().__init__(model, lambda: model(sample.clone()))
        self.derivatives: Autograd = Autograd(model, self.weights, self.gradient)
        self.output_shape = self._traits.output_shape
        self.operations_per_row = max(self._traits.operations, 2 * len(self.parameters))

    def second_order(self, is_dual: bool) -> SecondOrder:
        norms = tuple(self._modes.plain_batch_norms())
        jacobian = Jacobian(self.derivatives, places_of(self.derivatives), norms)
        try:
            with overhead():
                self.in_mode(Mode.PREDICT, jacobian.outputs_and_jacobian)(self._sample)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError:
            return jacobian._replace(vectorizes=False)
        return jacobian

    def chunk_rows(self, for_matrix: bool) -> int:
        width = self._traits.activations
        if for_matrix:
            width = (width + len(self.parameters)) * self.output_count
        return max(_LEAST_CHUNK_ROWS, _CHUNK_ELEMENTS * room_on(self.parameters.device) // width)

    def matrix_operations_per_row(self) -> int:
        return 2 * self.output_count * (len(self.parameters) ** 2 + self.operations_per_row)
