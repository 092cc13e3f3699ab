"""Keeping a tape in the cache: long vectors go a tile at a time, and dead memory is used again."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from harness.replay.native.instructions import (
    Buffer,
    Instruction,
    Operand,
    Origin,
    Repeat,
    Step,
    buffers_of,
)
from harness.replay.native.interpreter import Kind

_TILE = 1024
_LEAST_TILES = 8
_ALIGNMENT = 64


def pruned(steps: Sequence[Step]) -> list[Step]:
    """The steps without the instructions whose results nothing reads."""
    reads = Counter(buffers_of(steps)) - Counter(_results(steps))
    kept = _without(steps, {each for each in _results(steps) if not reads[each]})
    return kept if kept == list(steps) else pruned(kept)


def _results(steps: Sequence[Step]) -> Iterator[Buffer]:
    """The temporary that each instruction writes, as often as the instruction uses it."""
    for step in steps:
        if isinstance(step, Repeat):
            yield from _results(step.body)
        elif isinstance(step, Instruction) and step.kind in (Kind.KERNEL, Kind.UFUNC, Kind.MOVE):
            result = step.operands[0].buffer
            uses = (each for each in buffers_of(step) if each is result)
            yield from uses if result.origin is Origin.TEMPORARY else ()


def _without(steps: Sequence[Step], dead: set[Buffer]) -> list[Step]:
    return [
        step._replace(body=_without(step.body, dead)) if isinstance(step, Repeat) else step
        for step in steps
        if not (isinstance(step, Instruction) and step.operands[0].buffer in dead)
    ]


def tiled(steps: Sequence[Step], uses: Counter[Buffer] | None = None) -> list[Step]:
    """The steps, with each run of element-wise ones over long vectors in a loop over tiles."""
    uses = uses or Counter(buffers_of(steps))
    result: list[Step] = []
    for length, group in groupby(steps, _vector_length):
        run = list(group)
        instructions = [each for each in run if isinstance(each, Instruction)]
        if length >= _LEAST_TILES * _TILE and len(run) > 1 and _is_aligned(instructions):
            result += _in_tiles(instructions, length, uses)
        else:
            result += [
                each._replace(body=tiled(each.body, uses)) if isinstance(each, Repeat) else each
                for each in run
            ]
    return result


def _vector_length(step: Step) -> int:
    is_flat = isinstance(step, Instruction) and step.is_elementwise and step.shape[:2] == (1, 1)
    return step.shape[2] if is_flat else 0  # type: ignore[union-attr]


def _is_aligned(run: list[Instruction]) -> bool:
    """Whether no tile reads or writes what another tile writes."""
    operands = {operand for instruction in run for operand in instruction.operands}
    length = run[0].shape[2]
    for written in {instruction.operands[0] for instruction in run}:
        for other in operands - {written}:
            if other.buffer is written.buffer:
                first, second = sorted((written, other), key=lambda operand: operand.offset)
                end = first.offset + max(length * first.strides[2], 8)
                if end > second.offset or other.turn_stride or written.turn_stride:
                    return False
    return True


def _in_tiles(run: list[Instruction], length: int, uses: Counter[Buffer]) -> Iterator[Step]:
    operands = {operand for instruction in run for operand in instruction.operands}
    # A vector that lives only within the run needs no more than one tile.
    local, own = set(), Counter(buffers_of(run))
    for buffer, layouts in Counter(operand.buffer for operand in operands).items():
        if buffer.origin is Origin.TEMPORARY and layouts == 1 and own[buffer] == uses[buffer]:
            local.add(buffer)
    for operand in operands:
        if operand.buffer in local:
            operand.buffer.size = min(
                operand.buffer.size, operand.offset + max(_TILE * operand.strides[2], 8)
            )

    def tile(instruction: Instruction, start: int, size: int) -> Instruction:
        def moved(operand: Operand) -> Operand:
            stride = 0 if operand.buffer in local else operand.strides[2]
            return operand._replace(
                offset=operand.offset + start * stride, tile_stride=_TILE * stride
            )

        return instruction._replace(
            shape=(1, 1, size), operands=[*map(moved, instruction.operands)]
        )

    whole, rest = divmod(length, _TILE)
    yield Repeat(whole, [tile(instruction, 0, _TILE) for instruction in run], is_tiled=True)
    if rest:
        yield from (tile(instruction, length - rest, rest) for instruction in run)


def lay_out(steps: Sequence[Step]) -> tuple[dict[Buffer, int], int]:
    """Each temporary buffer's offset in the work space, and the size of that."""
    sequence: list[Step | None] = []
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}
    _trace_lives(steps, sequence, first, last)
    offsets: dict[Buffer, int] = {}
    live: list[Buffer] = []
    size = 0
    for buffer in sorted(first, key=first.__getitem__):
        now = first[buffer]
        live = [each for each in live if last[each] >= now]
        dying = [each for each in live if last[each] == now]
        if donor := next(
            (each for each in dying if _can_donate(each, buffer, sequence[now])), None
        ):
            offsets[buffer] = offsets[donor]
            live.remove(donor)
        else:
            offsets[buffer] = 0
            for other in sorted(live, key=offsets.__getitem__):
                if offsets[buffer] + buffer.size <= offsets[other]:
                    break
                end = -(-(offsets[other] + other.size) // _ALIGNMENT) * _ALIGNMENT
                offsets[buffer] = max(offsets[buffer], end)
        live.append(buffer)
        size = max(size, offsets[buffer] + buffer.size)
    return offsets, size


def _trace_lives(
    steps: Sequence[Step],
    sequence: list[Step | None],
    first: dict[Buffer, int],
    last: dict[Buffer, int],
) -> None:
    """Note where in the `sequence` each temporary is first and last needed."""
    for step in steps:
        start = len(sequence)
        sequence.append(None if isinstance(step, Repeat) else step)
        if not isinstance(step, Repeat):
            for buffer in buffers_of(step):
                if buffer.origin is Origin.TEMPORARY:
                    first.setdefault(buffer, start)
                    last[buffer] = start
            continue
        _trace_lives(step.body, sequence, first, last)
        # What one turn hands to the next lives throughout: older buffers, and whole vectors.
        spanning = {buffer for buffer in buffers_of(step) if first.get(buffer, start) < start}
        for instruction in step.body if step.is_tiled else ():
            assert isinstance(instruction, Instruction)
            spanning |= {each.buffer for each in instruction.operands if each.tile_stride}
        for buffer in spanning & first.keys():
            first[buffer], last[buffer] = min(first[buffer], start), len(sequence)
        sequence.append(None)


def _can_donate(dying: Buffer, new: Buffer, step: Step | None) -> bool:
    """Whether `step` can write the new buffer over the dying one, element by element."""
    if not (isinstance(step, Instruction) and step.is_elementwise and dying.size == new.size):
        return False
    out, *inputs = step.operands
    layouts = {each[1:] for each in inputs if each.buffer is dying}
    return out.buffer is new and layouts == {out[1:]} and (any(out.strides) or new.size <= 4)
