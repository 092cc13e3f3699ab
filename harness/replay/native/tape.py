"""A recording as integers for the interpreter, complete but for the addresses of its memory."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from torch import UntypedStorage

from harness.replay.native.instructions import Buffer, Instruction, Origin, Repeat, Step, TorchCall
from harness.replay.native.interpreter import Kind
from harness.replay.native.intrinsics import HEADER, OPERAND
from harness.replay.native.lowering import lower
from harness.replay.native.planning import lay_out, pruned, tiled
from harness.replay.recording import Recording

# A loop with more operations goes round in Python, where Ctrl-C is heard.
_LONGEST_NATIVE_LOOP = 2**33
# Bases of addresses; the arguments' storages follow, and then the tape's own.
_BASES = {Origin.TEMPORARY: 0, Origin.CONSTANTS: 1, Origin.RESULT: 2}
FIRST_STORAGE = len(_BASES)


class Stretch(NamedTuple):
    """Instructions that the interpreter runs in one call, as a range of words."""

    start: int
    end: int


class PythonLoop(NamedTuple):
    """A loop with calls of torch in it, or a very long one."""

    turns: int
    body: list["Part"]


Part = Stretch | TorchCall | PythonLoop


class Tape:
    """Holds none of the arguments, so it serves any others that are laid out alike."""

    def __init__(self, recording: Recording, arguments: Sequence[UntypedStorage]) -> None:
        writer = lower(recording)
        steps = tiled(pruned(writer.steps))
        self._offsets, self.work_bytes = lay_out(steps)
        self.constants = np.frombuffer(writer.constants, np.uint8).copy()
        self.blank_result = None if recording.result is None else recording.result.numpy().copy()
        self.own_storages: list[UntypedStorage] = []  # of tensors that were no arguments
        self._storages = {each._cdata: place for place, each in enumerate(arguments)}
        self._words: list[int] = []
        self._relocations: list[tuple[int, int]] = []
        self._places: dict[Buffer, tuple[int, int]] = {}
        for buffer in writer.buffers():
            self._places[buffer], buffer.storage = self._find(buffer), None
        self.is_shareable = all(each._cdata in recording.literals for each in self.own_storages)
        self.parts = self._parts(steps)
        self._code = np.array(self._words, np.int64)
        self._address_words, self._address_bases = (
            np.array(self._relocations, np.intp).reshape(-1, 2).T.copy()
        )

    def place_of(self, buffer: Buffer) -> tuple[int, int]:
        """The buffer's base, and its offset from that in bytes."""
        return self._places[buffer]

    def located(self, bases: Sequence[int]) -> np.ndarray:
        """The instructions, with these addresses for the bases."""
        code = self._code.copy()
        code[self._address_words] += np.array(bases)[self._address_bases]
        return code

    def _find(self, buffer: Buffer) -> tuple[int, int]:
        if buffer.storage is None:
            return _BASES[buffer.origin], self._offsets.get(buffer, 0)
        if buffer.storage._cdata not in self._storages:
            self._storages[buffer.storage._cdata] = len(self._storages)
            self.own_storages.append(buffer.storage)
        return FIRST_STORAGE + self._storages[buffer.storage._cdata], 0

    def _parts(self, steps: Sequence[Step]) -> list[Part]:
        parts: list[Part] = []
        for step in steps:
            if isinstance(step, TorchCall):
                parts.append(step)
            elif (
                isinstance(step, Repeat)
                and not step.is_tiled
                and _work(step) > _LONGEST_NATIVE_LOOP
            ):
                parts.append(PythonLoop(step.turns, self._parts(step.body)))
            else:
                start = len(self._words)
                if parts and isinstance(latest := parts[-1], Stretch):
                    start = latest.start
                    parts.pop()
                self._encode(step)
                parts.append(Stretch(start, len(self._words)))
        return parts

    def _encode(self, step: Step) -> None:
        words = self._words
        if isinstance(step, Repeat):
            start = len(words)
            for each in step.body:
                self._encode(each)
            words += [HEADER, Kind.REPEAT, step.is_tiled, step.turns, len(words) - start, 0]
            return
        assert isinstance(step, Instruction)
        words += [HEADER + OPERAND * len(step.operands), step.kind, step.code, *step.shape]
        for operand in step.operands:
            base, offset = self._places[operand.buffer]
            self._relocations.append((len(words), base))
            words += [offset + operand.offset, *operand.strides, *operand[3:]]


def _work(step: Step) -> float:
    if isinstance(step, Repeat):
        return step.turns * sum(map(_work, step.body))
    return prod(step.shape) if isinstance(step, Instruction) else float("inf")
