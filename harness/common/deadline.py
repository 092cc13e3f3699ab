"""A moment on the wall clock, which every process of the machine reads alike."""

from math import ceil, inf
from time import time
from typing import NamedTuple


class Deadline(NamedTuple):
    """By default it never comes."""

    moment: float = inf

    @classmethod
    def after(cls, seconds: float | None, start: float | None = None) -> "Deadline":
        """So long after `start`, a reading of `time.time`, or after now. None is never."""
        return cls((start or time()) + (seconds or inf))

    @property
    def left(self) -> float:
        """In seconds."""
        return max(0.0, self.moment - time())

    @property
    def has_passed(self) -> bool:
        return not self.left

    def part(self, share: float) -> "Deadline":
        """The moment by which that share of the time left is gone."""
        return Deadline(time() + share * self.left)

    def turn(self, tasks: int, workers: int) -> "Deadline":
        """For the next of so many tasks, so that all get equal time."""
        return self.part(1 / max(1, ceil(tasks / workers)))


NEVER = Deadline()
