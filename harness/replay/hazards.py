"""What a function may do with tensors that a tape would not repeat."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch._ops import OpOverload
from torch.overrides import TorchFunctionMode

from harness.replay.autograd import nodes_of

aten = torch.ops.aten
# Arguments that an operation changes although its schema does not say so.
UNDECLARED_WRITES = {aten.native_batch_norm.default: (3, 4)}

# These reach a tensor's values or memory without an ATen call.
_HIDDEN_ACCESS = frozenset(
    [
        "tolist",
        "numpy",
        "__array__",
        "__repr__",
        "__format__",
        "__dlpack__",
        "__deepcopy__",
        "__reduce_ex__",
        "__set__",
        "data_ptr",
        "storage",
        "untyped_storage",
        "apply_",
        "map_",
        "map2_",
        "tensor_split",
        "_pad_packed_sequence",
    ]
)
# torch's older constructors call these with ATen's dispatch switched off.
_VALUE_READS = frozenset(["__float__", "__int__", "__index__", "__complex__"])
_FROM_LISTS = frozenset(
    ["tensor", "as_tensor", "asarray", "new_tensor", "new", "__getitem__", "__setitem__"]
)
_UNSAFE_OPERATIONS = (
    *("set_", "resize", "_resize", "_pack_padded", "_efficientzero", "_assert", "_linalg_check"),
    *("mkldnn", "cudnn_batch_norm", "batch_norm_update", "_foreach", "_fused"),
)
_READS_A_VALUE = "it reads a tensor's value"


class NotReplayableError(Exception):
    """Why a function stays eager, as the end of a sentence."""


class HiddenReads(TorchFunctionMode):
    """Refuses the calls that hand a tensor's values to Python unseen."""

    refusal: NotReplayableError | None = None

    def __torch_function__(
        self, function: Any, _: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        name, keywords = getattr(function, "__name__", ""), keywords or {}
        given = (*arguments, *keywords.values())
        if name == "__set__" and function.__self__.__name__ == "requires_grad":
            pass  # as harmless as `requires_grad_`
        elif function is torch.autograd.grad and _has_custom_backward(arguments[0]):
            # That function switches this mode off, so the backward's reads would go unseen.
            self.refusal = NotReplayableError("it differentiates a custom autograd.Function")
        elif name in _HIDDEN_ACCESS or (name in _FROM_LISTS and _lists_tensors(given, name)):
            self.refusal = NotReplayableError(f"it uses {name} on a tensor")
        elif name in _VALUE_READS:
            self.refusal = NotReplayableError(_READS_A_VALUE)
        if self.refusal:
            raise self.refusal
        return function(*arguments, **keywords)


def tensors_in(values: Iterable[Any]) -> Iterator[Tensor]:
    """The tensors among nested lists and tuples."""
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, tuple | list):
            yield from tensors_in(value)


def check_tensor(tensor: Tensor) -> None:
    """Refuse a tensor that is more than strided memory."""
    is_plain = type(tensor) in (Tensor, nn.Parameter) and tensor.layout is torch.strided
    is_lazy = tensor.is_conj() or tensor.is_neg() or tensor._is_zerotensor() or tensor.is_meta
    if not is_plain or is_lazy or tensor.is_nested or tensor.is_quantized:
        raise NotReplayableError("it uses a special kind of tensor")


def check_operation(operation: OpOverload, arguments: Any, keywords: Any) -> None:
    """Refuse an operation whose effect depends on more than its tensors' shapes."""
    if operation is aten.index.Tensor:
        is_safe = all(
            index.dtype in (torch.int64, torch.int32) for index in tensors_in(arguments[1])
        )
    elif operation is aten.lift_fresh.default:
        is_safe = arguments[0].untyped_storage().resizable()  # or it is a NumPy array's memory
    else:
        is_safe = _is_safe(operation) and keywords.get("generator") is None
    if not is_safe:
        reads = torch.Tag.data_dependent_output in operation.tags
        raise NotReplayableError(_READS_A_VALUE if reads else f"it uses {operation}")


@cache
def _is_safe(operation: OpOverload) -> bool:
    by_data = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    returns = [str(each.type) for each in operation._schema.returns]
    return (
        operation.namespace == "aten"
        and not by_data & set(operation.tags)
        and not operation.__name__.startswith(_UNSAFE_OPERATIONS)
        and (all("Tensor" in each for each in returns) or operation is aten.is_same_size.default)
    )


def _has_custom_backward(outputs: Iterable[Any]) -> bool:
    nodes = nodes_of(*tensors_in(outputs))
    return any(isinstance(node, torch.autograd.function.BackwardCFunction) for node in nodes)


def _lists_tensors(values: Iterable[Any], name: str) -> bool:
    """In an index, a tuple only separates the axes."""
    for value in values:
        if isinstance(value, tuple) and name.endswith("item__"):
            if _lists_tensors(value, ""):
                return True
        elif isinstance(value, tuple | list) and any(True for _ in tensors_in(value)):
            return True
    return False
