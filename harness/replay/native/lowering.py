"""From recorded calls to steps: instructions where a rule applies, else torch's own call."""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from harness.replay.hazards import NotReplayableError, tensors_in
from harness.replay.native.instructions import Origin, Repeat, TorchCall
from harness.replay.native.rules import RULES
from harness.replay.native.writer import UnsupportedError, Writer
from harness.replay.recording import Call, RecordedLoop, Recording, storage_key

# The interpreter has one thread. From these sizes on, torch's threads repay waking them.
_THREADED_ELEMENTS = 2**17
_MULTIPLICATIONS_AN_ELEMENT = 32
_PRODUCTS = ("mm", "addmm", "bmm", "baddbmm")
_RESULT_KEYWORDS = ("out", "grad_input")


def suits_threads(elements: int) -> bool:
    """Whether an operation on so many elements is better left to torch."""
    return elements >= _THREADED_ELEMENTS and torch.get_num_threads() > 1


def lower(recording: Recording) -> Writer:
    """A writer that holds the recording's steps."""
    writer = Writer(recording)
    for step in recording.steps:
        start = len(writer.steps)
        for call in step.calls if isinstance(step, RecordedLoop) else [step]:
            _lower(writer, call)
        if isinstance(step, RecordedLoop):
            writer.steps[start:] = [Repeat(step.turns, writer.steps[start:])]
    if (result := recording.result) is not None:
        numbers = result.new_empty(result.shape)
        try:
            writer.copy(writer.temporary(numbers, Origin.RESULT), result.detach())
        except UnsupportedError:
            raise NotReplayableError("it returns a rare dtype") from None
    return writer


def _lower(writer: Writer, call: Call) -> None:
    if not any(each.numel() for each in tensors_in([call.results, call.written])):
        return
    start = len(writer.steps)
    try:
        _by_rule(writer, call)
    except UnsupportedError:
        del writer.steps[start:]
        try:
            writer.steps.append(_by_torch(writer, call))
        except UnsupportedError:
            raise NotReplayableError(f"it uses {call.operation} on a rare dtype") from None


def _by_rule(writer: Writer, call: Call) -> None:
    name = call.operation.overloadpacket.__name__.removesuffix("_")
    keywords = {key: each for key, each in call.keywords.items() if key not in _RESULT_KEYWORDS}
    tensors = list(tensors_in([call.results, call.arguments, list(keywords.values())]))
    is_plain = all(each.numel() and each.is_cpu and not each.is_complex() for each in tensors)
    if name not in RULES or not is_plain or suits_threads(_work(name, tensors)):
        raise UnsupportedError
    out = call.results if len(call.results) > 1 else call.results[0]
    try:
        RULES[name](writer, out, *call.arguments, **keywords)
    except TypeError:  # an overload that the rule does not know
        raise UnsupportedError from None


def _work(name: str, tensors: list[Tensor]) -> int:
    """As the elements of a sum that would take as long. The result comes first."""
    if name in (*_PRODUCTS, "linalg_cholesky_ex"):
        return tensors[0].numel() * tensors[-1].shape[-2] // _MULTIPLICATIONS_AN_ELEMENT
    if name == "tanh":
        return 0  # one thread of NumPy's is faster than several of torch's
    reads_all = name not in ("index_select", "embedding")
    return max(each.numel() for each in tensors) if reads_all else tensors[0].numel()


def _by_torch(writer: Writer, call: Call) -> TorchCall:
    arguments = _placed(writer, call.arguments)
    keywords = {name: _placed(writer, value) for name, value in call.keywords.items()}
    given = set(map(storage_key, tensors_in([call.arguments, list(call.keywords.values())])))
    results = [
        None if each is None or storage_key(each) in given else writer.view(each)
        for each in call.results
    ]
    if len(results) == 1 and results[0] and (into := _out_variant(call.operation)):
        return TorchCall(into, arguments, keywords | {"out": results[0]}, [])
    return TorchCall(call.operation, arguments, keywords, results)


def _placed(writer: Writer, value: Any) -> Any:
    if isinstance(value, Tensor):
        return writer.view(value)
    return [_placed(writer, each) for each in value] if isinstance(value, list) else value


@cache
def _out_variant(operation: OpOverload) -> OpOverload | None:
    """The form that writes straight to its result. Other kinds may resize it to use as scratch."""
    is_product = operation.overloadpacket.__name__ in _PRODUCTS
    if not is_product and torch.Tag.pointwise not in operation.tags:
        return None
    variant = getattr(operation.overloadpacket, "out", None)
    if variant is None or torch.Tag.generated in variant.tags:
        return None
    own, theirs = (
        [(each.name, str(each.type)) for each in form._schema.arguments]
        for form in (operation, variant)
    )
    return variant if theirs == [*own, ("out", "Tensor")] else None
