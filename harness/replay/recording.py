"""One run of a function as a list of ATen calls. Recording changes nothing outside it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from harness.replay import loops
from harness.replay.hazards import (
    UNDECLARED_WRITES,
    HiddenReads,
    NotReplayableError,
    check_operation,
    check_tensor,
    tensors_in,
)

Decompose = Callable[[OpOverload, Sequence[Any]], Callable[..., Any] | None]
_MOST_CALLS = 10_000  # which take a second to record


class Call(NamedTuple):
    """An operation, with its tensors shaped as they were then."""

    operation: OpOverload
    arguments: Sequence[Any]
    keywords: Mapping[str, Any]
    results: list[Tensor | None]
    written: list[Tensor]  # those of the arguments that it changes


class RecordedLoop(NamedTuple):
    """The calls of one turn of `each`."""

    turns: int
    calls: list[Call]


@dataclass
class Recording:
    """Tensors are told apart by their storage, so views need no record."""

    steps: list[Call | RecordedLoop] = field(default_factory=list)
    result: Tensor | None = None
    created: dict[int, Tensor] = field(default_factory=dict)  # held, so that no key comes twice
    literals: dict[int, Tensor] = field(default_factory=dict)  # as `torch.tensor` makes them
    # For the storage of a slice that `each` gave: the slice, and the stack that it moves along.
    slices: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def calls(self) -> Iterator[Call]:
        """Every call, inside loops or not."""
        for step in self.steps:
            yield from step.calls if isinstance(step, RecordedLoop) else [step]


def storage_key(tensor: Tensor) -> int:
    """The same for a tensor and all its views."""
    return tensor.untyped_storage()._cdata


def record(
    function: Callable[..., Tensor | None],
    arguments: Sequence[Any],
    decompose: Decompose = lambda *_: None,
) -> Recording:
    """Raises NotReplayableError where a tape might do something else than the function."""
    recorder, reads = _Recorder(decompose), HiddenReads()
    try:
        with loops.looping_by(recorder.loop), reads, recorder:
            recorder.recording.result = function(*arguments)
        recorder.check_random_state()
    except Exception as error:
        # A fault of the function's own comes again, as it should, when it runs eagerly.
        raise NotReplayableError(str(error)) from None
    finally:
        recorder.undo_draws()
    if refusal := recorder.refusal or reads.refusal:  # the function may have caught it
        raise refusal
    return recorder.recording


class QuickDispatchMode(TorchDispatchMode):
    """Sees every ATen call."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first call would spend a second on importing it


class _Recorder(QuickDispatchMode):
    def __init__(self, decompose: Decompose) -> None:
        super().__init__()
        self.recording, self._decompose = Recording(), decompose
        self.refusal: NotReplayableError | None = None
        self._steps: list[Any] = self.recording.steps
        self._first_random_state = self._random_state = torch.get_rng_state()
        self._has_drawn, self._calls = False, 0

    def __torch_dispatch__(
        self, operation: Any, _: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        try:
            with torch._C.DisableTorchFunction():
                return self._run(operation, arguments, keywords or {})
        except NotReplayableError as error:
            self.refusal = error
            raise

    def loop(self, stacks: Sequence[Tensor]) -> loops.Slices:
        """Go round once, on slices that have storages of their own."""
        if self._steps is not self.recording.steps:
            raise NotReplayableError("its loops are nested")
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            slices = [torch.from_dlpack(stack[0]) for stack in stacks]
            for first, stack in zip(slices, stacks, strict=True):
                self.recording.slices[storage_key(first)] = first, stack
        self._steps = []
        self.recording.steps.append(RecordedLoop(len(stacks[0]), self._steps))
        yield slices
        self._steps = self.recording.steps

    def check_random_state(self) -> None:
        """Seeding or restoring the generator is no operation, so a tape would miss it."""
        if self._has_drawn and not torch.equal(torch.get_rng_state(), self._random_state):
            raise NotReplayableError("it sets the state of the random numbers")

    def undo_draws(self) -> None:
        """Only if there were any, since other threads may be drawing too."""
        if self._has_drawn:
            torch.set_rng_state(self._first_random_state)

    def _run(self, operation: OpOverload, arguments: Any, keywords: Any) -> Any:
        given = list(tensors_in([arguments, list(keywords.values())]))
        for tensor in given:
            check_tensor(tensor)
        check_operation(operation, arguments, keywords)
        if operation is torch.ops.aten.lift_fresh.default:
            self.recording.literals[storage_key(given[0])] = given[0]
        if operation.is_view:
            return operation(*arguments, **keywords)
        if (calls := self._calls + 1) > _MOST_CALLS:
            raise NotReplayableError(f"it makes more than {_MOST_CALLS:,} calls")
        self._calls = calls
        if decomposition := self._decompose(operation, arguments):
            with self:
                return decomposition(*arguments, **keywords)

        written = _written(operation, arguments, keywords)
        outside = [each for each in written if storage_key(each) not in self.recording.created]
        is_reshaping = torch.Tag.inplace_view in operation.tags
        if outside:
            result = self._skipped(operation, written, outside, is_reshaping)
            self._check_size(operation, arguments, keywords)
        else:
            result = self._executed(operation, arguments, keywords)

        results = list(result) if isinstance(result, tuple | list) else [result]
        known, created = set(map(storage_key, given)), self.recording.created
        fresh = [each for each in tensors_in(results) if storage_key(each) not in known]
        for tensor in fresh:
            check_tensor(tensor)
            created[storage_key(tensor)] = tensor
        if (fresh or written) and not is_reshaping:
            parts = arguments, list(keywords.values()), results, written
            arguments, values, results, written = _as_they_are(parts)
            keywords = dict(zip(keywords, values, strict=True))
            self._steps.append(Call(operation, arguments, keywords, results, written))
        return result

    def _skipped(
        self, operation: OpOverload, written: list[Tensor], outside: list[Tensor], reshapes: bool
    ) -> Tensor:
        """A write to an outside tensor is left to the replay: no recorded call reads a value."""
        is_literal = any(storage_key(tensor) in self.recording.literals for tensor in outside)
        if reshapes or is_literal or len(written) > 1 or len(operation._schema.returns) != 1:
            raise NotReplayableError(f"{operation} changes a tensor in a way that is not recorded")
        return written[0]

    def _check_size(self, operation: OpOverload, arguments: Any, keywords: Any) -> None:
        """torch resizes an `out` that does not fit, which only a trial shows."""
        if (out := keywords.get("out")) is not None:
            trial = self._executed(operation, arguments, keywords | {"out": out.new_empty(0)})
            if trial.shape != out.shape:
                raise NotReplayableError(f"{operation} resizes its result")

    def _executed(self, operation: OpOverload, arguments: Any, keywords: Any) -> Any:
        if places := UNDECLARED_WRITES.get(operation):
            arguments = [
                each.clone() if place in places and each is not None else each
                for place, each in enumerate(arguments)
            ]
        if torch.Tag.nondeterministic_seeded not in operation.tags:
            return operation(*arguments, **keywords)
        self._has_drawn = True
        self.check_random_state()
        result = operation(*arguments, **keywords)
        self._random_state = torch.get_rng_state()
        return result


def _written(operation: OpOverload, arguments: Any, keywords: Any) -> list[Tensor]:
    if not operation._schema.is_mutable:
        return []
    values = [
        arguments[place] if place < len(arguments) else keywords.get(parameter.name)
        for place, parameter in enumerate(operation._schema.arguments)
        if parameter.alias_info and parameter.alias_info.is_write
    ]
    return list(tensors_in(values))


def _as_they_are(value: Any) -> Any:
    """With each tensor as a view that a later `squeeze_` or the like leaves alone."""
    if isinstance(value, Tensor):
        return value.detach()
    return [_as_they_are(each) for each in value] if isinstance(value, tuple | list) else value
